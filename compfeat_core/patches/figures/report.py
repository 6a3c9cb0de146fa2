"""The first layer's part of a report, beside the numbers of Harrison (2005)."""

from dataclasses import replace

import numpy as np

from compfeat_core.figures.sheets import Sheet
from compfeat_core.images.binarize.thresholds import binarize
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.originals import read_gray
from compfeat_core.images.raster import Gray
from compfeat_core.patches.figures.patch_sheets import representatives_sheet
from compfeat_core.patches.mixture import Mixture
from compfeat_core.patches.representatives import find_patches
from compfeat_core.patches.settings import PatchSettings
from compfeat_core.pipeline import Run
from compfeat_core.presentation import Note
from compfeat_core.runtime.job import Job
from compfeat_core.text import format_count

VARIANT_IMAGES = 100
"""The thesis counted its patches in its first so many images."""


def parameters_note(mixture: Mixture) -> Note:
    figures = (
        ("noise α", mixture.alpha, 0.0403),
        ("background white β", mixture.beta, 0.5046),
        ("background's probability", mixture.p0, 0.2133),
        ("data entropy (bits per patch)", mixture.data_entropy, 4.6505),
        ("model entropy (bits per patch)", mixture.model_entropy, 5.5033),
        ("divergence (bits per patch)", mixture.divergence, 0.1935),
    )
    rows = (("", "this run", "the thesis"), *((name, f"{ours:.4f}", f"{theirs:.4f}") for name, ours, theirs in figures))
    states = ", ".join(f"{code}:\xa0{p:.4f}" for code, p in zip(mixture.representatives, mixture.p, strict=True))
    remarks = (f"Each patch's code and probability: {states}.", *["EM has not converged."] * (not mixture.converged))
    return Note("Fitted parameters", remarks, rows=rows)


def variant_sheet(run: Run, side: int, gray_levels: int, job: Job) -> Sheet:
    """The representatives that the run's first images give for another kind of patch."""
    corpus = run.corpus.subset(np.arange(min(len(run.corpus), VARIANT_IMAGES)))
    if gray_levels != corpus.gray_levels:
        settings = replace(run.image_settings, gray_levels=gray_levels)

        def cut(image: int) -> np.ndarray:
            values = read_gray(corpus, image, settings)
            return binarize(Gray(values, two_valued=bool(np.isin(values, (0, 1)).all())), settings)

        images = []
        for pixels in job.map(cut, range(len(corpus))):
            images.append(pixels)
            job.report("Reading gray pixels for the report", len(images), len(corpus))
        corpus = Corpus.from_arrays(images, gray_levels)
    settings_for_patches = PatchSettings(patch_size=side, min_occurrences=run.settings.min_occurrences, max_patches=128)
    sheet = representatives_sheet(find_patches(corpus, settings_for_patches, job))
    return replace(
        sheet, caption=f"Codes and frequencies in the first {format_count(len(corpus), 'image')}; 128 at most."
    )
