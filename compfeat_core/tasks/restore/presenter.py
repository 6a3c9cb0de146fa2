"""How restoring is shown: the noise that was found, an image before and after, and methods ranked on added noise."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image

from compfeat_core.figures.sheets import Cells, Picture, Sheet, Table
from compfeat_core.gray.table.models import denoise_image
from compfeat_core.images.figures import ImageFocus, chosen_image
from compfeat_core.images.originals import read_stored
from compfeat_core.images.raster import Raster, Shape
from compfeat_core.pipeline import Data, Run, named, setting
from compfeat_core.presentation import Aim, FigureSpec, Presenter, Request, Step
from compfeat_core.runtime.files import SAMPLE_FOLDER
from compfeat_core.runtime.job import Job, serial_blas
from compfeat_core.tasks.restore.files import stored_samples
from compfeat_core.tasks.restore.filters import MixtureFilter
from compfeat_core.tasks.restore.patches import Tile
from compfeat_core.tasks.restore.restoration import restore
from compfeat_core.tasks.restore.settings import RestoreSettings
from compfeat_core.tasks.restore.stage import RESTORE, chosen_mixture, restore_region
from compfeat_core.text import format_count

PREVIEW_SIDE, DAMAGED_SIDE = 400, 192
"""A figure shows at most so much of an image, so that it takes seconds."""
REMOVED_GAIN = 2
MAX_OWN_NOISE = 1 / 3
"""As a share of the added noise. An image with more cannot serve as the truth, and CLEAN_PHOTOGRAPH does."""
CLEAN_PHOTOGRAPH = SAMPLE_FOLDER / "natural" / "chelsea.png"


class RestoreFocus(ImageFocus):
    """Which part of an image to show, and how much to damage it."""

    across: float = setting(0.5, "Across", "Which part of a large image to show: 0 is its left.", high=1, slider=True)
    down: float = setting(0.5, "Down", "Which part of a large image to show: 0 is its top.", high=1, slider=True)
    damage: int = setting(25, "Noise to add", "Its standard deviation, in gray levels of 255.", low=1, high=100)


@dataclass(frozen=True, eq=False)
class BeforeAfter:
    """Part of an image, as three pictures (height, width, 3) of uint8."""

    before: np.ndarray
    after: np.ndarray
    removed: np.ndarray
    corner: tuple[int, int]
    """The part's top and left in the source."""
    caption: str

    def wiped(self, share: float) -> np.ndarray:
        """The picture before, to the left of a white line at that share of the width, and after, to its right."""
        column, picture = round(share * self.before.shape[1]), self.after.copy()
        picture[:, :column], picture[:, column : column + 1] = self.before[:, :column], 255
        return picture


def before_and_after(request: Request) -> BeforeAfter:
    """The chosen part of the chosen image, restored under the run's present settings."""
    run, image = request.run, chosen_image(request)
    stored = read_stored(run.corpus, image, run.image_settings)
    region = _region(stored.shape, PREVIEW_SIDE, request)
    source, made = stored_samples(stored)[region], restore_region(run, image, stored, region, request.job)
    white = source.max() if source.dtype == np.uint16 else 0
    both = Raster.of(np.concatenate([source, made.image]), white, stored.model)
    before, after = np.split(np.broadcast_to(both.colours(), (*both.shape, 3)), 2)
    found = f"Noise of σ = {made.sigma:.3g} was removed." if made.sigma else "No noise was found."
    part = f" This is {before.shape[1]}×{len(before)} of its {stored.shape[1]:,}×{stored.shape[0]:,} pixels."
    caption = f"{run.corpus.names[image]}: {found}" + part * (before.shape[:2] != stored.shape)
    pictures = np.array([before, after, 0.5 + REMOVED_GAIN * (before - after)])
    before, after, removed = np.rint(255 * pictures.clip(0, 1)).astype(np.uint8)
    return BeforeAfter(before, after, removed, (region[0].start, region[1].start), caption)


def restored_sheet(request: Request) -> Sheet:
    """Before, after, and their difference."""
    made = before_and_after(request)
    panes = (
        Picture("Before", made.before),
        Picture("After", made.after),
        Picture("Removed, at twice the contrast", made.removed),
    )
    caption = f"{made.caption} What was removed should look like noise, and not like the image."
    return Sheet("Restored", caption, panes, 3)


@serial_blas()
def damage_sheet(request: Request) -> Sheet:
    """Noise is added to the gray values of part of the chosen image, and each method's result is scored by its PSNR."""
    run, sigma = request.run, request.settings.damage
    clean = _gray_part(read_stored(run.corpus, chosen_image(request), run.image_settings), request)
    # A method would be marked down for removing noise that the photograph has, and a blur would win.
    if replaced := restore(clean.astype(np.uint8), request.job).sigma > MAX_OWN_NOISE * sigma:
        with Image.open(CLEAN_PHOTOGRAPH) as sample:
            clean = _gray_part(Raster.of(np.asarray(sample.convert("L"))), request)
    noisy = np.random.default_rng(0).normal(clean, sigma).round().clip(0, 255)

    def psnr(result: np.ndarray) -> float:
        return float(10 * np.log10(255**2 / max(np.mean((result.clip(0, 255) - clean) ** 2), 1e-6)))

    results = {"Compfeat, not told the noise": restore(noisy.astype(np.uint8), request.job).image.astype(float)}
    results |= _models(run, noisy, sigma, request.job) | _peers(noisy, sigma, psnr) | {"Nothing done": noisy}
    rows = sorted(((name, psnr(result)) for name, result in results.items()), key=lambda row: -row[1])
    best, peer = rows[0][0], next(name for name, _ in rows if name.startswith("Peer"))
    shown = {"The photograph": clean, f"With noise of σ = {sigma}": noisy, best: results[best], peer: results[peer]}
    pictures = (Picture(title, pixels.clip(0, 255) / 255) for title, pixels in shown.items())
    table = Cells("", ("Method", "PSNR, dB"), tuple((name, f"{value:.2f}") for name, value in rows))
    more = "Each peer has its best width." + " The lecture's models are not fitted." * (not run.coherent("gray-table"))
    instead = "This image has noise already, so a clean sample stands in for it. " * replaced
    caption = f"{instead}A higher PSNR is nearer to the photograph. {more}"
    return Sheet("Damage my photograph", caption, (*pictures, table), 4, table=Table(("method", "psnr"), rows))


def _gray_part(stored: Raster, request: Request) -> np.ndarray:
    return np.rint(255 * stored.rearrange(lambda each: each[_region(stored.shape, DAMAGED_SIDE, request)]).gray())


def _models(run: Run, noisy: np.ndarray, sigma: float, job: Job) -> dict[str, np.ndarray]:
    mixture = chosen_mixture(run.settings.only(RestoreSettings), job)
    padded = np.pad(noisy / sigma, (0, 8), "symmetric").astype(np.float32)
    alone = sigma * MixtureFilter(mixture, sigma)(padded[None], 2, job)[0, :-8, :-8]
    densities = run.gray_table.densities if run.coherent("gray-table") else {}
    learned = {named(f"gray-{name}").title: denoise_image(each, noisy, sigma, job) for name, each in densities.items()}
    return {"Compfeat's mixture alone": alone} | learned


def _peers(noisy: np.ndarray, sigma: float, psnr: Callable[[np.ndarray], float]) -> dict[str, np.ndarray]:
    from scipy import ndimage, signal

    with np.errstate(all="ignore"):  # the Wiener filter divides by the variance of flat places, and then discards that
        tried = {
            "Peer: Gaussian blur": [ndimage.gaussian_filter(noisy, width) for width in (0.4, 0.6, 0.8, 1, 1.4, 2, 3)],
            "Peer: median filter": [ndimage.median_filter(noisy, side) for side in (3, 5, 7)],
            "Peer: local Wiener filter": [signal.wiener(noisy, side, sigma**2) for side in (3, 5, 7)],
        }
    return {name: max(results, key=psnr) for name, results in tried.items()}


def _region(shape: Shape, side: int, request: Request) -> Tile:
    shares = request.settings.down, request.settings.across
    top, left = (round(share * max(length - side, 0)) for share, length in zip(shares, shape, strict=True))
    return slice(top, top + side), slice(left, left + side)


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
    guidance = "Press Run to measure the noise, and to see each image before and after."
    figure_settings = (RestoreFocus,)
    command = "restore"
    step = Step("restore", stage.title, help, Aim.RESTORE)

    def finding(self, run: Run) -> str:
        count = len(run.noise.sigmas)
        return describe_noise(run.noise.sigmas, "the first " * (count < len(run.corpus)) + format_count(count, "image"))

    def summary(self, run: Run) -> Data:
        return {self.name: run.noise.sigmas.tolist()}

    def methods_text(self, run: Run) -> str:
        settings = run.settings.only(RestoreSettings)
        level = "estimated from the flattest blocks" if settings.sigma is None else f"taken as σ = {settings.noise}"
        noise = (
            f"Noise was {level}, and removed by a mixture of Gaussians over patches [@zoran2011] and then by Wiener "
            "filters on groups of similar patches."
        )
        filling = (
            "Pixels that were marked by a mask or by hand were filled in by a mixture of Gaussians over patches, at "
            "falling noise levels [@zoran2011]."
        )
        return " ".join([noise] * (settings.sigma != 0) + [filling] * bool(settings.mask or settings.stroke))

    def figures(self, run: Run) -> Iterator[FigureSpec]:
        yield FigureSpec("restored", "Before and after", restored_sheet, ("image", "across", "down"))
        yield FigureSpec("damage", "Damage my photograph", damage_sheet, ("image", "damage", "across", "down"))
