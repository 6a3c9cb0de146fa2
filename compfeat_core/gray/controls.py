"""What is due to the images: every model is also fitted to white noise, and its effect must beat that."""

from compfeat_core.gray.model import Effect, GrayFit

NOTHING = "Nothing here is shown to be due to the images"


def has_finding(effect: Effect, fit: GrayFit) -> bool:
    """Whether the model's effect beats that in white noise by its margin."""
    noise = fit.measures.get(f"{effect.measure}_noise")
    if noise is None:
        return False
    excess = (fit.measures[effect.measure] - noise) / effect.margin
    return bool(excess > (noise if effect.relative else 1))


def verdict(effect: Effect, fit: GrayFit) -> str:
    """A sentence on what the control says; empty until the fit is finished."""
    name = effect.measure
    if f"{name}_noise" not in fit.measures:
        return f"{NOTHING}: it was fitted without its control, so fit it again." * fit.finished
    own, noise = fit.measures[name], fit.measures[f"{name}_noise"]
    figures = f"{name.replace('_', ' ')}: {own:z.3f}, and {noise:z.3f} for white noise"
    return f"Due to the images: {effect.claim} ({figures})." if has_finding(effect, fit) else f"{NOTHING} ({figures})."
