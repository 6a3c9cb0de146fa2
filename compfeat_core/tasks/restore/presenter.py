"""How restoring is shown: the noise that was found, and two figures."""

from collections.abc import Iterator

import numpy as np

from compfeat_core.pipeline import Data, Run
from compfeat_core.presentation import Aim, FigureSpec, Presenter, Step
from compfeat_core.tasks.restore.figures import RestoreFocus, damage_sheet, restored_sheet
from compfeat_core.tasks.restore.stage import RESTORE
from compfeat_core.text import format_count


def describe_noise(sigmas: np.ndarray, which: str) -> str:
    """A sentence on the noise levels (n,) of some images. `which` says what they are, as in "3 images"."""
    if not len(noisy := sigmas[sigmas > 0]):
        return f"No noise stands out from the detail of {which}. If you see some, give its strength as the noise."
    levels = " to ".join(dict.fromkeys(f"{each:.3g}" for each in (noisy.min(), noisy.max())))
    share = f"{len(noisy):,} of " * (len(noisy) < len(sigmas))
    return f"There is noise of σ = {levels} in {share}{which}, where a clean picture has 0."


class RestorePresenter(Presenter):
    stage = RESTORE
    help = "Remove noise, and fill in what you paint over, with no clean examples."
    method = (
        "Noise was estimated from the flattest blocks, and removed by a mixture of Gaussians over patches "
        "[@zoran2011] and then by Wiener filters on groups of similar patches."
    )
    guidance = "Press Run to measure the noise, and to see each image before and after."
    figure_settings = (RestoreFocus,)
    command = "restore"
    step = Step("restore", stage.title, help, Aim.RESTORE)

    def finding(self, run: Run) -> str:
        count = len(run.noise.sigmas)
        return describe_noise(run.noise.sigmas, "the first " * (count < len(run.corpus)) + format_count(count, "image"))

    def summary(self, run: Run) -> Data:
        return {self.name: run.noise.sigmas.tolist()}

    def figures(self, run: Run) -> Iterator[FigureSpec]:
        yield FigureSpec("restored", "Before and after", restored_sheet, ("image", "across", "down"))
        yield FigureSpec("damage", "Damage my photograph", damage_sheet, ("image", "damage", "across", "down"))
