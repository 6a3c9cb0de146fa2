"""What is due to the images: every model is also fitted to white noise, and its effect must beat that."""

from dataclasses import replace

from compfeat_core.figures.sheets import Sheet
from compfeat_core.gray.model import Fit, GrayFit, GrayImages, GrayModel, Overview, Settings, WhiteNoise
from compfeat_core.runtime.job import Job
from compfeat_core.runtime.threads import serial_blas

NOTHING = "Nothing here is shown to be due to the images"


@serial_blas()
def with_control(model: GrayModel[Settings, Fit], fit: Fit, images: GrayImages, settings: Settings, job: Job) -> Fit:
    """The fit with each measure for white noise too, under the suffix `_noise`, unless the model took them itself."""
    if f"{model.effect.measure}_noise" in fit.measures:
        return fit
    job.report("The control: white noise")
    noise = model.on_noise(WhiteNoise(images, settings.as_dict()["seed"]), settings, job.with_partials_to())
    measures = {}
    for name, value in fit.measures.items():
        measures[name] = value
        if name in (model.effect.measure, *model.effect.others):
            measures[f"{name}_noise"] = noise[name]
    return replace(fit, measures=measures)


def has_finding(model: GrayModel, fit: GrayFit) -> bool:
    """Whether the model's effect beats that in white noise by its margin."""
    effect, noise = model.effect, fit.measures.get(f"{model.effect.measure}_noise")
    if noise is None:
        return False
    excess = (fit.measures[effect.measure] - noise) / effect.margin
    return bool(excess > (noise if effect.relative else 1))


def verdict(model: GrayModel, fit: GrayFit) -> str:
    """A sentence on what the control says; empty until the fit is finished."""
    name = model.effect.measure
    if f"{name}_noise" not in fit.measures:
        return f"{NOTHING}: it was fitted without its control, so fit it again." * fit.finished
    own, noise = fit.measures[name], fit.measures[f"{name}_noise"]
    figures = f"{name.replace('_', ' ')}: {own:z.3f}, and {noise:z.3f} for white noise"
    return (
        f"Due to the images: {model.effect.claim} ({figures})."
        if has_finding(model, fit)
        else f"{NOTHING} ({figures})."
    )


def judged_overviews(model: GrayModel, fit: GrayFit) -> dict[str, Overview]:
    """The model's overviews. The first gives the verdict; with no finding, that stands in place of every caption."""
    overviews, said = model.overviews(fit), verdict(model, fit)
    if said and not has_finding(model, fit):
        return {slug: replace(each, caption=said) for slug, each in overviews.items()}
    slug, first = next(iter(overviews.items()))
    return overviews | {slug: replace(first, caption=f"{first.caption} {said}".strip())}


def judged_sheet(model: GrayModel, fit: GrayFit, sheet: Sheet) -> Sheet:
    """A sheet of a unit, a pair or a trial. With no finding, the verdict stands in place of its caption."""
    return sheet if has_finding(model, fit) or not fit.finished else replace(sheet, caption=verdict(model, fit))
