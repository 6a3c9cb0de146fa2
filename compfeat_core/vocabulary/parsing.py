"""Explain ink by shapes, each pixel once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from compfeat_core.job import Job
from compfeat_core.vocabulary import kernels
from compfeat_core.vocabulary.kernels import PAD
from compfeat_core.vocabulary.shapes import FINE, Shape
from compfeat_core.vocabulary.templates import RIVAL_LEVEL, pack


class Parser:
    def __init__(self, shapes: Sequence[Shape]) -> None:
        self.templates = [template for shape in shapes for template in shape.templates]
        self.shape_of = np.repeat(np.arange(len(shapes)), [len(shape.templates) for shape in shapes])
        self.packed = pack(self.templates)
        self._phases = np.array([template.phase for template in self.templates])
        self._order = np.argsort(-self.packed.limits[:, 0], kind="stable")

    def parse(self, ink: np.ndarray, allowed: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """For ink (h, w): (m, 3) shape, top and left in fine cells; and (h, w) each pixel's match, or −1.

        `allowed` (shapes,) bool limits the shapes that are tried.
        """
        matches, owners = self.match(padded(ink), allowed)
        return self.located(matches), owners[PAD:-PAD, PAD:-PAD]

    def match(self, padded_ink: np.ndarray, allowed: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """As `parse`, but in templates and in the pixels of the padded image."""
        order = self._order if allowed is None else self._order[allowed[self.shape_of[self._order]]]
        return kernels.parse(padded_ink, tuple(self.packed), order, RIVAL_LEVEL)

    def located(self, matches: np.ndarray) -> np.ndarray:
        templates = matches[:, 0]
        return np.column_stack([self.shape_of[templates], FINE * (matches[:, 1:3] - PAD) - self._phases[templates]])


def padded(ink: np.ndarray) -> np.ndarray:
    return np.pad(np.ascontiguousarray(ink, np.uint8), PAD)


@dataclass(frozen=True, eq=False)
class Survey:
    """The parse of some bands, and the statistics that learning needs from it."""

    found: np.ndarray
    """(m, 3) shape, top and left, in the fine cells of each match's own band."""
    bands: np.ndarray
    """(m,) the band of each match."""
    contacts: np.ndarray
    """(k, 2) the pairs of matches that touch."""
    counts: np.ndarray
    """(shapes,)"""
    sums: list[np.ndarray]
    """For each shape, (3, H, W) how often each cell held its own or nobody's ink, held another's, and was seen."""
    ink: int
    explained: int


def survey(shapes: Sequence[Shape], inks: Sequence[np.ndarray], drop: int, job: Job) -> Survey:
    """Parse bands of ink (h, w). Matches up to `drop` pixels apart in a column count as touching."""
    parser = job.call(lambda: Parser(shapes))
    frames = parser.packed.frames
    starts = np.cumsum([0, *(frames[:, 0] * frames[:, 1])])

    def survey_band(band: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
        ink = padded(band)
        matches, owners = parser.match(ink)
        pairs = np.unique(kernels.contacts(owners, drop).view(np.int64)).view(np.int32).reshape(-1, 2)
        return matches, pairs, kernels.tally(ink, owners, matches, frames, starts), int(np.count_nonzero(owners >= 0))

    by_band, contacts, explained, matched = [], [], 0, 0
    tallies = np.zeros((2, starts[-1]), np.int32)
    for matches, pairs, band_tallies, band_explained in job.map(survey_band, inks):
        by_band.append(matches)
        contacts.append(pairs + matched)
        matched += len(matches)
        tallies += band_tallies
        explained += band_explained
    matches = np.concatenate(by_band)

    sums = [np.zeros((3, *shape.chances.shape), np.float32) for shape in shapes]
    uses = np.bincount(matches[:, 0], minlength=len(frames))
    for number, template in enumerate(parser.templates):
        cells = sums[parser.shape_of[number]][:, template.phase[0] :: FINE, template.phase[1] :: FINE]
        cells[:2] = tallies[:, starts[number] : starts[number + 1]].reshape(2, *template.chances.shape)
        cells[2] = uses[number]
    found = parser.located(matches)
    return Survey(
        found=found,
        bands=np.repeat(np.arange(len(inks)), [len(one) for one in by_band]),
        contacts=np.concatenate(contacts),
        counts=np.bincount(found[:, 0], minlength=len(shapes)),
        sums=sums,
        ink=sum(int(np.count_nonzero(ink)) for ink in inks),
        explained=explained,
    )
