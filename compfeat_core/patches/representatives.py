"""Suspicious patches, and the few that represent them (Harrison 2005, section 3.2.1)."""

from dataclasses import dataclass

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import Corpus
from compfeat_core.patches.codes import PatchFormat, code_histogram
from compfeat_core.patches.settings import PatchSettings
from compfeat_core.patches.symmetry import average_over_poses, posed_codes
from compfeat_core.runtime.job import Job

THESIS_PATCHES = (0, 7, 63, 73, 219, 292, 438, 448, 504, 511)


@dataclass(frozen=True, eq=False)
class Patches:
    format: PatchFormat
    counts: np.ndarray
    """(codes,) occurrences of each code among the overlapping windows."""
    representatives: np.ndarray
    """(states,) codes, ascending."""
    symmetry: tuple[str, ...] = ()
    """Under it, each representative turns into a representative."""

    @property
    def frequencies(self) -> np.ndarray:
        return self.counts / self.counts.sum()

    @property
    def suspicious(self) -> np.ndarray:
        """The codes that are more frequent than chance, the most frequent first."""
        return _suspicious(self.counts)


def find_patches(corpus: Corpus, settings: PatchSettings, job: Job, codes_to_use: np.ndarray | None = None) -> Patches:
    """Count the corpus's patches and choose the representatives, unless `codes_to_use` gives them."""
    format = PatchFormat(settings.patch_size, corpus.gray_levels)
    check_format(format, settings)
    sample = corpus.subset(np.arange(len(corpus))[: settings.patch_images or None])
    counts = code_histogram(sample, format, job, overlapping=True)
    if codes_to_use is not None:
        return Patches(format, counts, codes_to_use)
    if settings.patches == "thesis":
        return Patches(format, counts, np.array(THESIS_PATCHES), settings.symmetry)
    posed = posed_codes(format, settings.symmetry)
    even = average_over_poses(counts, posed)
    peaks = _local_maxima(even, format)
    chosen = peaks[even[peaks] >= settings.min_occurrences][: settings.max_patches]
    whole = np.isin(posed[:, chosen], chosen).all(axis=0)  # the limit may have cut a family
    chosen = chosen[whole] if whole.any() else np.unique(posed[:, chosen[:1]])
    if not len(chosen):
        raise CompfeatError(
            f"No patch is more frequent than both chance and its neighbours and occurs {settings.min_occurrences} "
            "times: add images, or take the thesis's ten patches."
        )
    return Patches(format, counts, np.sort(chosen), settings.symmetry)


def check_format(format: PatchFormat, settings: PatchSettings) -> None:
    """Refuse the thesis's ten patches in any format but theirs."""
    if settings.patches == "thesis" and format != PatchFormat(3, 2):
        raise CompfeatError("The thesis's ten patches are binary and 3×3: learn the patches to use another kind.")


def _suspicious(counts: np.ndarray) -> np.ndarray:
    codes = np.flatnonzero(counts * len(counts) > counts.sum())
    return codes[np.argsort(-counts[codes], kind="stable")]


def _local_maxima(counts: np.ndarray, format: PatchFormat) -> np.ndarray:
    """The suspicious codes that beat each of their one-pixel changes, the most frequent first."""
    codes = _suspicious(counts)
    digits = format.digits(codes).astype(np.int64)
    peak = np.ones(len(codes), bool)
    for change in range(1, format.gray_levels):
        neighbours = codes[:, None] + ((digits + change) % format.gray_levels - digits) * format.place_values
        peak &= counts[codes] > counts[neighbours].max(axis=1)
    return codes[peak]
