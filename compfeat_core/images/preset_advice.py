"""Whether images that were loaded as photographs are pages of text, which want another preset."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.loader.load import load_corpus
from compfeat_core.images.loader.sources import find_sources
from compfeat_core.images.originals import read_finer_gray
from compfeat_core.images.readers.file_kinds import named_as_image
from compfeat_core.images.settings import ImageSettings
from compfeat_core.runtime.job import Job

IMAGES_TRIED = 9
MIN_PAGE_SIDE = 500


def look_like_pages(corpus: Corpus, settings: ImageSettings, job: Job) -> bool:
    """Whether most of a few evenly spaced images are large, and are dark marks on even paper."""
    from compfeat_core.images.corrections.text_pages import is_page  # imports SciPy

    tried = np.unique(np.linspace(0, len(corpus) - 1, IMAGES_TRIED).astype(int))
    large = [image for image in tried.tolist() if corpus.boxes[image, 2:].max() >= MIN_PAGE_SIDE]
    return 2 * sum(job.map(lambda image: is_page(read_finer_gray(corpus, image, settings, 2)), large)) > len(tried)


def files_look_like_pages(paths: Sequence[str], settings: ImageSettings, job: Job) -> bool:
    """Whether a folder of many pictures is plainly of pages, told from a few of them without loading the rest."""
    files = [source.location.path for source in find_sources(paths, job) if named_as_image(source.name)]
    if len(files) < IMAGES_TRIED:
        return False
    few, plain = [files[len(files) * quarter // 4] for quarter in (1, 2, 3)], settings.changed(groups="", labels=())
    with suppress(CompfeatError):  # these few are unusable or left out; loading all will tell
        return look_like_pages(load_corpus(few, plain, job.quiet()), plain, job)
    return False
