"""Labels given by hand, and what follows from them and the images' groups."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple

import numpy as np

from compfeat_core.images.anchors import NAME, PIXELS, SOURCE, find_pages, page_keys
from compfeat_core.images.corpus import UNLABELLED, Corpus


@dataclass(frozen=True, eq=False)
class Label:
    """That some images, known by their content, are of one class; or of none, if `name` is empty."""

    pages: np.ndarray
    """(n, 5) as `page_keys` gives them."""
    name: str
    by_whole: bool = False
    """Whether they are those that a whole wins. Such a label gives way to any that is of the image itself."""

    @cached_property
    def identity(self) -> str:
        """A digest of all that it says."""
        return sha256(f"{self.by_whole} {self.name}\0".encode() + self.pages[:, [SOURCE, NAME]].tobytes()).hexdigest()


class Labelling(NamedTuple):
    names: tuple[str, ...]
    labels: np.ndarray
    """(images,) indices into `names`, or −1."""
    batches: np.ndarray
    """(images,) equal for the images that were labelled by naming one whole; otherwise −1."""
    lost: int
    """How many labelled images are not in the corpus."""


def replay(corpus: Corpus, statements: tuple[Label, ...]) -> Labelling:
    """The groups, overridden by the statements. A single group that holds every image is no class."""
    given = np.array(corpus.groups if len(set(corpus.groups)) > 1 else [UNLABELLED] * len(corpus), object)
    batches, rows = np.full(len(corpus), -1), [each.pages for each in statements]
    pages, places = np.unique(np.concatenate([np.zeros((0, 5), np.int64), *rows]), axis=0, return_inverse=True)
    found = _find(pages, corpus) if statements else np.zeros(0, int)
    ends = np.cumsum([len(each) for each in rows], dtype=int)
    for number, (each, images) in enumerate(zip(statements, np.split(found[places.ravel()], ends), strict=False)):
        images = images[images >= 0]
        if each.by_whole:
            images = images[(given[images] == UNLABELLED) | (batches[images] >= 0)]
        given[images], batches[images] = each.name, number if each.by_whole and each.name else -1
    names = tuple(sorted(set(given) - {UNLABELLED}, key=lambda name: (len(name) * name.isdecimal(), name)))
    numbers = {name: number for number, name in enumerate(names)}
    return Labelling(names, np.array([numbers.get(name, -1) for name in given]), batches, int((found < 0).sum()))


def _find(pages: np.ndarray, corpus: Corpus) -> np.ndarray:
    """(n,) the image that each page is, or −1. Of copies, the one with its name; and a page may come more than once."""
    named = {tuple(key): image for image, key in enumerate(page_keys(corpus)[:, [SOURCE, NAME]].tolist())}
    found = np.array([named.get(tuple(key), -1) for key in pages[:, [SOURCE, NAME]].tolist()], int)
    moved, places = np.unique(pages[found < 0, : PIXELS + 1], axis=0, return_inverse=True)
    found[found < 0] = find_pages(moved, corpus)[places.ravel()]
    return found
