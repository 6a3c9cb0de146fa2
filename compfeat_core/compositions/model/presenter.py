"""How the results of this folder are shown: their JSON, text, figures and methods."""

from collections.abc import Iterator

from compfeat_core.compositions.model.figures import bits_sheet, cleaning_sheet, samples_sheet, surprise_sheet
from compfeat_core.compositions.model.stage import MODEL
from compfeat_core.figures.sheets import Sheet
from compfeat_core.images.figures import ImageFocus, chosen_image
from compfeat_core.pipeline import Data, Run, setting
from compfeat_core.presentation import Aim, FigureSpec, Presenter, Request, Step


class NoiseFocus(ImageFocus):
    """How much noise the figure of cleaning adds."""

    flip_rate: float = setting(
        0.1, "Flipped share", "The share of pixels flipped before cleaning.", low=0.001, high=0.4
    )


class ModelPresenter(Presenter):
    stage = MODEL
    help = "The hierarchy as a probability model: code, sample and clean."
    method = (
        "The hierarchy was made a probability model of whole images by adding terms level by level, in the manner of "
        "feature induction [@dellapietra1997]."
    )
    guidance = (
        "Press Run to turn the hierarchy into a probability model. With a held-out share, "
        "such as 0.2, it is tested on images that it never saw."
    )
    figure_settings = (NoiseFocus,)
    command = "run"
    switch = "--model"
    step = Step(stage.name, stage.title, help, Aim.THESIS)

    def form_settings(self, run: Run) -> Data:
        return {"holdout": run.settings.holdout} | super().form_settings(run)

    def finding(self, run: Run) -> str:
        bits = run.model.held_out_bits or run.model.training_bits
        images = "images that it never saw" if run.model.held_out_bits else "the images that it learned from"
        return (
            f"The model describes {images} in {bits[-1]:.3f} bits per pixel. "
            f"Patches alone, each without its surroundings, need {bits[0]:.3f}."
        )

    def summary(self, run: Run) -> Data:
        model = run.model
        tested = {"held_out": {"bits_per_pixel": list(model.held_out_bits)}} if model.held_out_bits else {}
        return {"updated_model": {"orders": model.orders, "training_bits": list(model.training_bits)}, **tested}

    def lines(self, run: Run) -> Iterator[str]:
        model = run.model
        pairs = zip(model.orders, model.held_out_bits or model.training_bits, strict=True)
        yield f"\n{'Held-out' if model.held_out_bits else 'Training'} bits per pixel, by level"
        yield "  ".join(f"{order}: {value:.4f}" for order, value in pairs)

    def figures(self, run: Run) -> Iterator[FigureSpec]:
        model, corpus = run.model, run.corpus

        def cleaning(r: Request) -> Sheet:
            return cleaning_sheet(model, corpus, chosen_image(r), r.settings.flip_rate, run.settings.seed, r.job)

        yield FigureSpec("bits", "Bits per pixel", lambda _: bits_sheet(model))
        yield FigureSpec("samples", "Samples from each level", lambda _: samples_sheet(model))
        yield FigureSpec(
            "surprise", "Surprise", lambda r: surprise_sheet(model, corpus, chosen_image(r), r.job), ("image",)
        )
        yield FigureSpec("cleaning", "Cleaning a noisy image", cleaning, ("image", "flip_rate"))
