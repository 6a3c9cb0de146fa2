"""The updated model as a stage."""

from collections.abc import Iterator
from dataclasses import dataclass

from compfeat_core.compositions.stages import LEVELS
from compfeat_core.images.figures import ImageFocus, chosen_image
from compfeat_core.images.stages import IMAGES, SPLIT
from compfeat_core.job import Job
from compfeat_core.options import setting
from compfeat_core.patches.stages import MIXTURE
from compfeat_core.pipeline import RUN, Aim, Data, Kind, Request, Run, Settings, Stage, Step
from compfeat_core.sheets import Sheet
from compfeat_core.updating.figures import bits_sheet, cleaning_sheet, samples_sheet, surprise_sheet
from compfeat_core.updating.fitting import fit_updated_model
from compfeat_core.updating.model import UpdatedModel
from compfeat_core.updating.settings import UpdatingSettings


@dataclass(frozen=True, kw_only=True)
class NoiseFocus(ImageFocus):
    flip_rate: float = setting(
        0.1, "Flipped share", "The share of pixels flipped before cleaning.", low=0.001, high=0.4
    )


class Model(Stage[UpdatingSettings, UpdatedModel]):
    name, title, help = "model", "Updated model", "The hierarchy as a probability model: code, sample and clean."
    method = (
        "The hierarchy was made a probability model of whole images by adding terms level by level, in the manner of "
        "feature induction [@dellapietra1997]."
    )
    guidance = (
        "Press Run to turn the hierarchy into a probability model. With a held-out share, "
        "such as 0.2, it is tested on images that it never saw."
    )
    settings, result, needs, figure_settings = UpdatingSettings, UpdatedModel, (LEVELS,), (NoiseFocus,)
    command, switch = RUN, "fit the updated model, as --holdout does"
    step = Step(name, title, help, Aim.COMPOSE)

    def make(self, run: Run, settings: UpdatingSettings, job: Job) -> UpdatedModel:
        corpora = SPLIT.training(run), SPLIT.testing(run)
        return fit_updated_model(*corpora, MIXTURE.of(run), LEVELS.of(run), settings, job)

    def is_automatic(self, settings: Settings) -> bool:
        return bool(settings.holdout)

    def offered(self, run: Run) -> Data:
        return {"holdout": run.settings.holdout} | super().offered(run)

    def summary(self, run: Run) -> Data:
        model = self.of(run)
        tested = {"held_out": {"bits_per_pixel": list(model.held_out_bits)}} if model.held_out_bits else {}
        return {"updated_model": {"orders": model.orders, "training_bits": list(model.training_bits)}, **tested}

    def lines(self, run: Run) -> Iterator[str]:
        model = self.of(run)
        pairs = zip(model.orders, model.held_out_bits or model.training_bits, strict=True)
        yield f"\n{'Held-out' if model.held_out_bits else 'Training'} bits per pixel, by order"
        yield "  ".join(f"{order}: {value:.4f}" for order, value in pairs)

    def figures(self, run: Run) -> Iterator[Kind]:
        model, corpus = self.of(run), IMAGES.of(run)

        def cleaning(r: Request) -> Sheet:
            return cleaning_sheet(model, corpus, chosen_image(r), r.settings.flip_rate, run.settings.seed, r.job)

        yield Kind("bits", "Bits per pixel", lambda _: bits_sheet(model))
        yield Kind("samples", "Samples from each level", lambda _: samples_sheet(model))
        yield Kind("surprise", "Surprise", lambda r: surprise_sheet(model, corpus, chosen_image(r), r.job), ("image",))
        yield Kind("cleaning", "Cleaning a noisy image", cleaning, ("image", "flip_rate"))


MODEL = Model()
