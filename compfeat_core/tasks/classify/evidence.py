"""Why an image has its class: the places, the parts and the examples that speak for it."""

from itertools import product
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached

from compfeat_core.parts.detection import detect_wholes
from compfeat_core.parts.glyphs import square_around
from compfeat_core.parts.ink import INKED, ground_of, ink_of
from compfeat_core.parts.occurrences import originals
from compfeat_core.parts.result import PartHierarchy
from compfeat_core.parts.sample import all_of
from compfeat_core.pipeline import Run
from compfeat_core.runtime.caches import releasable
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.classify.descriptions import Descriptions
from compfeat_core.tasks.classify.result import Classes
from compfeat_core.tasks.features.content import Content

STEPS = 12
"""A window is two steps wide, and moves by one."""
MOST_COMPARED = 1000


def hide(found: Classes, image: np.ndarray, place: np.ndarray | tuple[slice, ...]) -> np.ndarray:
    """A copy of the image with the pixels at an index set to its ground, or to its mean if it has none."""
    hidden, plain = image.copy(), found.describer.content in (Content.SHAPE, Content.CLUTTER)
    hidden[place] = ground_of(image)[place] if plain else image.mean(axis=(0, 1))
    return hidden


def log_odds(found: Classes, images: list[np.ndarray], of: int, job: Job) -> np.ndarray:
    """(images,) of one class against all the others, in nats."""
    assert found.classifier
    logits = found.classifier.logits(Descriptions(found.describer, images), job)
    return logits[:, of] - np.logaddexp.reduce(np.delete(logits, of, axis=1), axis=1)


def evidence_map(found: Classes, image: np.ndarray, of: int, job: Job) -> np.ndarray:
    """(height, width) how far the log odds of a class fall when a window over each pixel is hidden."""
    box = np.array([0, 0, *image.shape[:2]])
    if found.describer.content == Content.SHAPE and len(inked := np.argwhere(ink_of(image) > INKED)):
        box = square_around(np.r_[inked.min(axis=0), np.ptp(inked, axis=0) + 1], 1.4)  # it may be small in its image
    limits = np.linspace(box[:2], box[:2] + box[2:], STEPS + 1).round().astype(int).clip(0).T
    windows = list(product(*(list(map(slice, each[:-2], each[2:])) for each in limits)))
    windows = [each for each in windows if (hide(found, image, each)[each] != image[each]).any()]
    odds = log_odds(found, [image, *(hide(found, image, each) for each in windows)], of, job)
    evidence = np.zeros(image.shape[:2])
    for window, fall in zip(windows, odds[0] - odds[1:], strict=True):
        evidence[window] += fall / 4  # so many windows cover a pixel
    return evidence


def part_votes(found: Classes, described: Descriptions, image: int, of: int, job: Job) -> np.ndarray:
    """(parts,) by id: what each adds to a class's logit, over the classes' mean, by responding more than usual."""
    classifier = found.classifier
    assert classifier
    hierarchy = found.describer.hierarchy
    pairs, wholes = np.zeros(hierarchy.first_whole), np.zeros(len(hierarchy.wholes.counts) if hierarchy.wholes else 0)
    for name in sorted(classifier.mix.keys() & {"place", "image", "wholes"}):
        weights, excess = classifier.weights[name], classifier.centred(name, described, np.array([image]), job)[0]
        votes = excess.clip(0) * (weights[:, of] - weights.mean(axis=1))
        if name == "wholes":
            wholes += votes
        else:
            pairs += votes.reshape(len(pairs), -1).sum(axis=1) if name == "place" else votes.reshape(2, -1).sum(axis=0)
    return np.concatenate([pairs, wholes])


def nearest_examples(found: Classes, described: Descriptions, image: int, job: Job) -> np.ndarray:
    """The other labelled images, the most like this one first, by the descriptions that the classifier uses."""
    classifier = found.classifier
    assert classifier
    others = np.setdiff1d(np.flatnonzero(found.labels >= 0), [image])
    others = others[:: len(others) // MOST_COMPARED + 1]
    alike = np.zeros(len(others))
    for name, share in classifier.mix.items() if len(others) else ():
        alike += share * described.gram(name, np.array([image]), others, classifier.turn, job)[0]
    return others[np.argsort(-alike, kind="stable")]


def hierarchy_with_wholes(run: Run) -> PartHierarchy | None:
    """That of the run's parts or else of its classes, if either has wholes."""
    learned = [run.parts.hierarchy] if run.coherent("parts") and run.results["parts"].complete else []
    learned += [run.classes.describer.hierarchy] if run.coherent("classes") else []
    return next((each for each in learned if each.wholes), None)


@releasable
@cached(LRUCache(1), key=lambda run, hierarchy, job: (run.corpus, hierarchy), lock=Lock())
def winning_wholes(run: Run, hierarchy: PartHierarchy, job: Job) -> np.ndarray:
    """(images,) the id of the whole that fits each best, or −1 if none is found. The last answer is kept."""
    found = detect_wholes(hierarchy, all_of(originals(run)), job)
    return np.array([each.ids[0] if len(each) else -1 for each in found])
