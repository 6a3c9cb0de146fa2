"""How the updated model is shown: its JSON, text and figures."""

from collections.abc import Iterator

import numpy as np

from compfeat_core.compositions.model.denoise import clean, flip_pixels
from compfeat_core.compositions.model.inference import surprise
from compfeat_core.compositions.model.result import UpdatedModel
from compfeat_core.compositions.model.stage import MODEL
from compfeat_core.figures.sheets import ColourScale, Picture, Plot, Series, Sheet
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.figures import ImageFocus, chosen_image
from compfeat_core.pipeline import Data, Run, setting
from compfeat_core.presentation import Aim, FigureSpec, Presenter, Request, Step
from compfeat_core.runtime.job import Job

SURPRISE_SCALE = ColourScale("bits", 0, 6, "magma")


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


def bits_sheet(model: UpdatedModel) -> Sheet:
    """The bits per pixel under each level's model."""
    curves = {"training sample": model.training_bits}
    if model.held_out_bits is not None:
        curves["held-out images"] = model.held_out_bits
    name, bits = list(curves.items())[-1]
    caption = f"On the {name}, independent patches take {bits[0]:.4f} bits per pixel"
    if model.levels:
        caption += f" and level {model.orders[-1]} takes {bits[-1]:.4f}, a saving of {1 - bits[-1] / bits[0]:.1%}"
    caption += "."
    if model.neighbours is not None:
        caption += " Level 2 brings in each pixel's neighbours too; every later step is due to compositions alone."

    def plot(title: str, label: str, first: int, values: list[np.ndarray]) -> Plot:
        orders = np.array(model.orders[first:])
        series: list[Series] = []
        for colour, (name, y) in enumerate(zip(curves, values, strict=True)):
            series += [Series(name, orders, y, "line", colour), Series("", orders, y, "points", colour)]
        return Plot(title, "level", label, tuple(series))

    arrays = [np.array(curve) for curve in curves.values()]
    panes = [plot("Code length", "bits per pixel", 0, arrays)]
    if len(model.levels) > 1:
        panes.append(plot("Above level 2", "% of level 2's bits", 1, [100 * each[1:] / each[1] for each in arrays]))
    return Sheet("Bits per pixel, level by level", caption, tuple(panes))


def samples_sheet(model: UpdatedModel) -> Sheet:
    """An image drawn from each level's model."""
    white = model.format.gray_levels - 1
    panes = tuple(
        Picture("Independent patches" if order == 1 else f"Level {order}", pixels.astype(np.float32) / white)
        for order, pixels in zip(model.orders, model.samples, strict=True)
    )
    caption = (
        "An image drawn from each level's model. All use the same random numbers, so they start alike and drift apart."
    )
    return Sheet("Samples from the updated model", caption, panes, columns=min(len(panes), 4))


def surprise_sheet(model: UpdatedModel, corpus: Corpus, image: int, job: Job) -> Sheet:
    """An image beside the bits that each pixel costs, under the lowest and the highest model."""
    panes = [Picture(corpus.names[image], corpus.shades(image))]
    for order in sorted({1, model.orders[-1]}):
        bits = surprise(model, corpus.pixels(image), job, order)
        name = "Independent patches" if order == 1 else f"Level {order}"
        panes.append(Picture(f"{name}: {bits.mean(dtype=np.float64):.3f} bits per pixel", bits, SURPRISE_SCALE))
    caption = "The bits that each pixel costs, given all that comes before it. Bright pixels surprise the model."
    return Sheet("Surprise", caption, tuple(panes))


def cleaning_sheet(model: UpdatedModel, corpus: Corpus, image: int, flip_rate: float, seed: int, job: Job) -> Sheet:
    """An image with pixels flipped, and then cleaned by a median filter and by the model."""
    from scipy.ndimage import median_filter

    original = corpus.pixels(image)
    noisy = flip_pixels(original, flip_rate, seed)
    cleaned = clean(model, noisy, flip_rate, job, seed)
    versions = {"Flipped": noisy, "3×3 median": median_filter(noisy, 3, mode="nearest"), "Cleaned": cleaned}
    panes = [Picture(corpus.names[image], corpus.shades(image))]
    for name, pixels in versions.items():
        panes.append(Picture(f"{name}: {np.mean(pixels != original):.2%} wrong", pixels.astype(np.float32)))
    caption = (
        f"Each pixel was flipped with a chance of {100 * flip_rate:g}%. "
        "Cleaning gives it the value that the model finds likelier, given the noisy pixels around it."
    )
    return Sheet("Cleaning", caption, tuple(panes), columns=2)
