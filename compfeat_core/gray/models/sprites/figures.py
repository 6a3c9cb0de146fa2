"""Pictures of layers: each alone, a frame rebuilt from them, and one dragged."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from compfeat_core.figures.sheets import Animation, Pane, Picture, Plot, Point, Series, Sheet, Tiles
from compfeat_core.gray.figures import pictures
from compfeat_core.gray.models.sprites.fit import SpriteFit
from compfeat_core.gray.models.sprites.layers import rebuilt
from compfeat_core.gray.presenter import Overview
from compfeat_core.pipeline.options import setting
from compfeat_core.presentation import Focus

FARTHEST = 100
RIGID = 0.7
"""Sprites that explain less than this share are said not to suit the film."""


@dataclass(frozen=True, kw_only=True)
class SpriteFocus(Focus):
    sprite_right: int = setting(
        0, "Right", "How far to move the sprite, in percent of the frame.", low=-FARTHEST, high=FARTHEST, slider=True
    )
    sprite_down: int = setting(0, "Down", "Likewise, downward.", low=-FARTHEST, high=FARTHEST, slider=True)


def overviews(fit: SpriteFit) -> dict[str, Overview]:
    def layers() -> list[Pane]:
        places = tuple(range(len(fit.sprites)))
        labels = tuple(f"sprite {place + 1}" for place in places)
        shown = tuple(sprite.picture for sprite in fit.sprites)
        return [
            Tiles("From the front to the back", shown, labels, places, max(len(places), 2)),
            Picture("The background", fit.background),
        ]

    def frame(at: int) -> tuple[Pane, ...]:
        seen = fit.clip[at] / 255
        return (
            Picture("A held-out frame", seen),
            Picture("From the layers", rebuilt(fit.background, fit.sprites, fit.clip_frames[[at]])[0]),
            Picture("From a linear model", fit.linear(seen).clip(0, 1)),
        )

    def paths() -> list[Plot]:
        middles = [(each.corners + np.divide(each.mask.shape, 2)) * fit.reduction for each in fit.sprites]
        frames = np.arange(len(middles[0])) + 1

        def series(axis: int) -> tuple[Series, ...]:
            return tuple(
                Series(f"sprite {at + 1}", frames, each[:, axis], colour=at) for at, each in enumerate(middles)
            )

        return [Plot("", "frame", "pixels from the left", series(1)), Plot("", "frame", "pixels down", series(0))]

    error = "The background first, then each sprite, and then each again among the others."
    found = {"layers": Overview("Layers", _verdict(fit), layers, 1)}
    if fit.finished:
        ghosts = "A linear model adds up frames that it has seen, and so leaves ghosts. Layers hide each other instead."
        moving = partial(Animation, len(fit.clip), frame, 6)
        found["frames"] = Overview("Frames rebuilt", ghosts, lambda: frame(0), 3, animation=moving)
        found["paths"] = Overview("Paths", "The middle of each sprite. A jump means that it was lost.", paths, 2)
    return found | {"learning": pictures.history_overview(fit.history, "root mean square error", error)}


def _verdict(fit: SpriteFit) -> str:
    caption = "Look for each thing whole, and for a background with nothing in front of it. Blue is outside a mask."
    if not fit.finished:
        return caption
    share, linear = fit.measures["explained"], fit.measures["explained_linear"]
    caption += f" On held-out frames the sprites explain {share:z.0%} of what the background leaves"
    caption += f", and a linear model {linear:z.0%}."
    if share < RIGID:
        caption += " Rigid layers do not suit this film: they cannot bend, turn or grow, and the camera must be still."
    if len(fit.sprites) > 1 and fit.measures["in_order"] <= 0.75 * fit.measures["overlaps"]:
        caption += " The held-out frames do not confirm the order in depth."
    return caption


def sprite_sheet(fit: SpriteFit, unit: int, image: int, frame: np.ndarray, name: str) -> Sheet:
    others = fit.sprites[:unit] + fit.sprites[unit + 1 :]
    panes = (
        Picture(name, frame),
        Picture("From the layers", rebuilt(fit.background, fit.sprites, [image])[0]),
        Picture("Without this sprite", rebuilt(fit.background, others, [image])[0]),
        Picture("From a linear model", fit.linear(frame).clip(0, 1)),
    )
    caption = (
        "Take the sprite away, and what it hid is there: other frames showed it. A linear model has no part to take "
        "away, only ghosts of the frames that it learned from."
    )
    return Sheet(f"Sprite {unit + 1}", caption, panes, columns=2)


def drag_sheet(fit: SpriteFit, unit: int, image: int, tried: SpriteFocus) -> Sheet:
    shape, sprite = fit.background.shape, fit.sprites[unit]
    step = np.rint(np.multiply(shape, (tried.sprite_down, tried.sprite_right)) / 100).astype(int)
    moved = list(fit.sprites)
    moved[unit] = replace(sprite, corners=sprite.corners + step)

    def dragged(start: Point, now: Point) -> dict[str, Any]:
        row, column = np.clip(start[::-1], 0, np.subtract(shape, 1)).astype(int)
        under = (at for at, each in enumerate(moved) if not np.isnan(each.placed(shape, [image])[0, row, column]))
        taken = next(under, unit)
        away = np.subtract(now, start)[::-1] + step * (taken == unit)
        down, right = np.rint(100 * away / shape).clip(-FARTHEST, FARTHEST).astype(int).tolist()
        return {"unit": taken + 1, "sprite_down": down, "sprite_right": right}

    added = sum(np.nan_to_num(each.placed(shape, [image])[0] - each.grays[each.mask].mean()) for each in moved)
    panes = (
        Picture("Layers hide each other", rebuilt(fit.background, moved, [image])[0], dragged=dragged),
        Picture("A sum shows through", (fit.background + added).clip(0, 1), dragged=dragged),
    )
    caption = "Drag a sprite, in either picture. Put it on another, and see which is in front."
    return Sheet(f"Sprite {unit + 1}, moved", caption, panes, columns=2)
