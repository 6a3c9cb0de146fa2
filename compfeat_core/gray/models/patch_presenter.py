"""The unit and pair sheets of any model that can answer a window of an image."""

from abc import abstractmethod
from functools import partial
from typing import ClassVar, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from compfeat_core.figures.sheets import MAX_DRAWN_PIXELS, Pane, Picture, Sheet, Tiles
from compfeat_core.gray.figures import pictures
from compfeat_core.gray.inputs import sampling
from compfeat_core.gray.inputs.images import GrayImages
from compfeat_core.gray.presenter import GrayPresenter, GrayRequest
from compfeat_core.gray.result import GrayFit, PatchFit
from compfeat_core.gray.stage import with_progress
from compfeat_core.runtime.job import Job, blocks

MIDDLE_SIDE = 1500
"""So much of a very large image is shown with a unit's response."""
MAX_PROBED_IMAGES = 250
STRONGEST = 12
BLOCK = 256
MAX_INFERRED_POSITIONS = 4000
"""The most windows in a map whose responses must be inferred one by one."""


Fit = TypeVar("Fit", bound=PatchFit)


_probes: WeakKeyDictionary[GrayFit, tuple[object, np.ndarray, np.ndarray]] = WeakKeyDictionary()
"""Kept as long as its fit, so that only the first click on a unit reads the corpus."""


class PatchUnitPresenter(GrayPresenter[Fit]):
    probe_size: ClassVar[int] = 30_000
    response_title: ClassVar[str] = "Its response"

    @abstractmethod
    def unit_panes(self, fit: Fit, unit: int) -> tuple[str, tuple[Pane, ...]]:
        """A caption for one unit, and pictures of the unit itself."""

    def observe(self, fit: Fit, gray: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """What the model needs of each window, as a `sampling.Observer`."""
        return sampling.cut_patches(fit.side, gray, rows, columns)

    def respond(self, fit: Fit, seen: np.ndarray) -> np.ndarray:
        """(n, k) responses to what was observed; by default, that itself."""
        return seen

    def strength(self, fit: Fit, unit: int, responses: np.ndarray) -> np.ndarray:
        """(n,) one unit's share of `respond`'s result."""
        return responses[:, unit]

    def response_panes(self, fit: Fit, unit: int, gray: np.ndarray, job: Job) -> tuple[Picture, ...]:
        """One unit's response on an image: by default, from windows on a grid as fine as a short wait allows."""
        stride = int(np.ceil((gray.size / MAX_INFERRED_POSITIONS) ** 0.5))
        rows, columns = np.mgrid[: len(gray) : stride, : gray.shape[1] : stride] + stride // 2
        padded = _pad(gray, fit.side, stride)
        responses = self._respond_all(fit, self.observe(fit, padded, rows.ravel(), columns.ravel()), job)
        coarse = self.strength(fit, unit, responses).reshape(rows.shape)
        fine = coarse.repeat(stride, axis=0).repeat(stride, axis=1)[: len(gray), : gray.shape[1]]
        return (pictures.response_picture(self.response_title, fine),)

    def unit_sheet(self, fit: Fit, request: GrayRequest) -> Sheet:
        unit, images, image, job = request.unit, request.images, request.image, request.job
        caption, own = self.unit_panes(fit, unit)
        gray, title = job.call(lambda: images.gray(image)), images.name(image)
        if gray.size > MAX_DRAWN_PIXELS:
            gray, title = pictures.middle(gray, title, MIDDLE_SIDE)
        panes = (
            *own,
            Picture(title, pictures.stretch_contrast(gray)),
            *self.response_panes(fit, unit, gray, job),
            self._strongest(fit, unit, images, job),
        )
        return Sheet(
            self.units(fit)[unit], caption, panes, 2 if len(own) == 2 else 3
        )  # the image stays by its response

    def pair_sheet(self, fit: Fit, request: GrayRequest) -> Sheet:
        return pictures.pair_sheet(*self.pair_responses(fit, request))

    def pair_responses(self, fit: Fit, request: GrayRequest) -> tuple[list[str], np.ndarray]:
        """The two units' names, and their responses (n, 2) all over the corpus."""
        pair = [request.unit, request.second_unit]
        return [self.units(fit)[unit] for unit in pair], self.probe(fit, request.images, request.job)[1][:, pair]

    def probe(self, fit: Fit, images: GrayImages, job: Job) -> tuple[np.ndarray, np.ndarray]:
        """Sites (n, 3) all over the corpus, and the fit's responses (n, k) there. They are found once."""
        source = images.corpus, images.image_settings
        if fit not in _probes or _probes[fit][0] != source:
            rng, side = np.random.default_rng(0), fit.side
            regions = sampling.whole_regions(images, side, MAX_PROBED_IMAGES, rng)
            sites = sampling.draw_sites(regions, side, self.probe_size, rng)
            seen = sampling.observe_sites(images, sites, partial(self.observe, fit), job)
            _probes[fit] = source, sites, self._respond_all(fit, seen, job)
        return _probes[fit][1:]

    def _respond_all(self, fit: Fit, seen: np.ndarray, job: Job) -> np.ndarray:
        parts = [seen[block] for block in blocks(len(seen), BLOCK)]
        return np.vstack(
            with_progress("Finding responses", job.map(partial(self.respond, fit), parts), len(parts), job)
        )

    def _strongest(self, fit: Fit, unit: int, images: GrayImages, job: Job) -> Tiles:
        (sites, responses), side = self.probe(fit, images, job), fit.side
        strengths = self.strength(fit, unit, responses)
        left, chosen = np.abs(strengths), list[int]()
        while len(chosen) < STRONGEST and left.any():
            chosen.append(int(left.argmax()))
            distances = np.abs(sites - sites[chosen[-1]])
            left[(distances[:, 0] == 0) & (distances.max(axis=1) < side)] = 0  # the same spot, shifted

        def cut(site: np.ndarray) -> np.ndarray:
            image, top, start = site.tolist()
            return pictures.stretch_contrast(images.gray(image)[top : top + side, start : start + side])

        labels = tuple(f"{strengths[k]:.3g}\n{images.name(int(sites[k, 0]))}" for k in chosen)
        title = f"Its strongest of {len(strengths):,} patches"
        return Tiles(title, tuple(job.map(cut, sites[chosen])), labels)


def filter_image(gray: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """(..., height, width) responses of zero-sum `filters` (..., side, side), centred on each pixel."""
    padded = _pad(gray - gray.mean(), filters.shape[-1])
    spectrum = np.fft.rfft2(padded) * np.fft.rfft2(filters, padded.shape).conj()
    return np.fft.irfft2(spectrum, padded.shape)[..., : len(gray), : gray.shape[1]]


def _pad(gray: np.ndarray, side: int, extra: int = 0) -> np.ndarray:
    return np.pad(gray, (side // 2, side // 2 + extra), "symmetric")
