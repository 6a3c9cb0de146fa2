"""Whether images that were loaded as photographs are pages of text, which want another preset."""

import numpy as np

from compfeat_core.images.corpus import Corpus
from compfeat_core.images.originals import read_gray
from compfeat_core.images.settings import ImageSettings
from compfeat_core.runtime.job import Job

IMAGES_TRIED = 9
CENTRE = 0.15  # the margin that is ignored: a scanner's border is no ink
PAPER_EVENNESS = 0.3
MIN_PAGE_SIDE = 500


def look_like_pages(corpus: Corpus, settings: ImageSettings, job: Job) -> bool:
    """Most of a page is even paper, and the little that differs from it is dark and all over the page."""

    def is_page(image: int) -> bool:
        gray = read_gray(corpus, image, settings)
        rows, columns = (int(CENTRE * size) for size in gray.shape)
        middle = gray[rows : len(gray) - rows, columns : gray.shape[1] - columns]
        ink, paper, brightest = np.percentile(middle, [2, 60, 98])
        crossings = np.count_nonzero(np.diff(middle < (ink + paper) / 2, axis=0), axis=0)
        return bool(brightest - paper < PAPER_EVENNESS * (paper - ink) and np.median(crossings) >= 6)

    tried = np.unique(np.linspace(0, len(corpus) - 1, IMAGES_TRIED).astype(int))
    large = [image for image in tried.tolist() if corpus.boxes[image, 2:].max() >= MIN_PAGE_SIDE]
    return 2 * sum(job.map(is_page, large)) > len(tried)
