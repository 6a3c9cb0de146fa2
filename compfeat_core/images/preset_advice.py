"""Whether images that were loaded as photographs are pages of text, which want another preset."""

from contextlib import suppress

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.loader.load import load_corpus
from compfeat_core.images.loader.sources import Exclusions, find_sources
from compfeat_core.images.originals import read_finer_gray
from compfeat_core.images.readers.file_kinds import named_as_image
from compfeat_core.images.settings import ImageSettings
from compfeat_core.pipeline import Run
from compfeat_core.runtime.job import Job

IMAGES_TRIED, FILES_TRIED = 9, 4
MIN_PAGE_SIDE = 500


def look_like_pages(corpus: Corpus, settings: ImageSettings, job: Job) -> bool:
    """Whether most of a few evenly spaced images are large, and are dark marks on even paper."""
    from compfeat_core.images.corrections.text_pages import is_page  # imports SciPy

    tried = np.unique(np.linspace(0, len(corpus) - 1, IMAGES_TRIED).astype(int))
    large = [image for image in tried.tolist() if corpus.boxes[image, 2:].max() >= MIN_PAGE_SIDE]
    return 2 * sum(job.map(lambda image: is_page(read_finer_gray(corpus, image, settings, 2)), large)) > len(tried)


def holds_pages(run: Run, job: Job) -> bool:
    """Whether any of a few of a new run's files or arrays is of pages, told without loading the rest."""
    plain = run.settings.only(ImageSettings).changed(groups="", labels=(), max_frames=1)
    sources, left_out = find_sources(run.paths, job) if run.paths else [], Exclusions(plain.exclude)
    files = [each.location.path for each in sources if each.name not in left_out]
    files = list(filter(named_as_image, files)) or files
    count = len(files) or len(run.arrays)
    for at in range(0, count, count // FILES_TRIED or 1):
        with suppress(CompfeatError):  # it is unusable, which loading them all will report
            corpus = load_corpus(files[at : at + 1], plain, job.quiet(), run.arrays[at : at + 1])
            if look_like_pages(corpus, plain, job):
                return True
    return False
