"""Choosing how to describe the images, and fitting the labelled ones."""

from dataclasses import dataclass

import numpy as np

from compfeat_core.runtime.job import Job, blocks
from compfeat_core.tasks.classify.descriptions import EXAMPLES, SAMPLED, Descriptions, Mix
from compfeat_core.tasks.features.content import Content
from compfeat_core.tasks.features.describer import Describer
from compfeat_core.tasks.features.ridge import Fit, fit_ridge

BATCH, SUGGESTED = 512, 24
MANY_EXAMPLES, MANY_EACH = 300, 30
"""With more labels than this, in all and of each class, matching every example is slow and no better than pooling."""
FEW_EACH = 3
"""With fewer labels of each class, an example is also tried a little turned, and pooling adds nothing to it."""
COLOURFUL, TIE_BREAK = 0.1, 0.05
"""Colours are tried if they vary so much. In the usual mix they get a share that only decides between likes."""
MIXES: dict[Content, list[Mix]] = {
    Content.SHAPE: [{EXAMPLES: 0.9, "place": 0.1}, {"place": 1}, {"image": 1}, {"wholes": 0.7, "image": 0.3}],
    Content.CLUTTER: [{"wholes": 0.7, "image": 0.3}, {"image": 1}, {"place": 1}, {EXAMPLES: 0.9, "place": 0.1}],
    Content.SMALL: [{"wholes": 1, "place": 1, "image": 1}, {"place": 1}, {"wholes": 0.7, "image": 0.3}, {"image": 1}],
    Content.SCENE: [{"arrangements": 2, "place": 1, "image": 1, "wholes": 1}, {"arrangements": 1}, {"place": 1}],
}
"""What may win on each kind of image. The first is used unless the labels speak clearly for another."""


@dataclass(frozen=True, eq=False)
class Classifier:
    """The logits are `bias` (classes,) plus each description of `mix` times its `weights` (columns, classes)."""

    mix: dict[str, float]
    weights: dict[str, np.ndarray]
    centres: dict[str, np.ndarray]
    """(columns,) taken from a description first."""
    bias: np.ndarray
    examples: np.ndarray | None
    """The labelled images' shapes, if they are matched; there is then a column for each."""
    turn: bool

    def centred(self, name: str, described: Descriptions, images: np.ndarray, job: Job) -> np.ndarray:
        """(images, columns) what the weights of one description multiply."""
        if name == EXAMPLES and self.examples is not None:
            return described.likeness(images, self.examples, self.turn, job)
        rows = described.columns(name, images, job)
        return np.subtract(rows, self.centres[name], out=rows)

    def logits(self, described: Descriptions, job: Job) -> np.ndarray:
        """(images, classes) for all the described images."""
        logits = np.tile(self.bias, (len(described.images), 1))
        for batch in job.track("Classifying", blocks(len(logits), BATCH)):
            images = np.arange(len(logits))[batch]
            for name, weights in self.weights.items():
                logits[images] += self.centred(name, described, images, job.quiet()) @ weights
        return logits


def candidates(described: Descriptions, images: np.ndarray, each: float, job: Job) -> list[Mix]:
    """The mixes that are worth trying on the labelled `images` (m,), of which a class has `each` on average."""
    matching = len(images) <= MANY_EXAMPLES or each < MANY_EACH
    mixes = mixes_for(described.describer, matching)
    mixes = [{EXAMPLES: 1.0} if each < FEW_EACH and EXAMPLES in mix else mix for mix in mixes]
    if np.ptp(described.columns("colours", images, job), axis=0).max() > COLOURFUL:
        usual, *others = mixes
        mixes = [_shares(usual | {"colours": TIE_BREAK}), *others, _shares(usual | {"colours": 1}), {"colours": 1}]
    return mixes if each > 1 else mixes[:1]  # nothing could test another


def mixes_for(describer: Describer, matching: bool) -> list[Mix]:
    """Those of MIXES that a describer can give, with or without matching the examples."""
    usable = {EXAMPLES: matching, "wholes": describer.hierarchy.wholes is not None}
    mixes = [_shares({name: mix[name] for name in mix if usable.get(name, True)}) for mix in MIXES[describer.content]]
    return [mix for number, mix in enumerate(mixes) if mix not in mixes[:number]]


def _shares(mix: Mix) -> Mix:
    return {name: round(share / sum(mix.values()), 3) for name, share in mix.items()}


def fit_classifier(
    described: Descriptions, images: np.ndarray, labels: np.ndarray, units: np.ndarray, job: Job
) -> tuple[Classifier, Fit]:
    """Fit `labels`, from 0, of some `images`; these and `units` are (m,)."""
    each = len(images) / (labels.max() + 1)
    mixes, turn = candidates(described, images, each, job), each < FEW_EACH
    grams = {name: described.gram(name, images, images, turn, job) for name in sorted(set().union(*mixes))}
    mixed = [np.sum([share * grams[name] for name, share in mix.items()], axis=0) for mix in mixes]
    fit = fit_ridge([(each + each.T) / 2 for each in mixed], labels, units, job)
    mix, weights, centres = mixes[fit.choice], {}, {}
    for name, share in mix.items():
        weights[name] = (share * fit.weights).astype(np.float32)
        if name != EXAMPLES:
            centres[name], factor = described.scaling(name, job)
            weights[name] = factor[:, None] * (described.standardized(name, images, job).T @ weights[name])
    examples = described.columns("shapes", images, job) if EXAMPLES in mix else None
    return Classifier(mix, weights, centres, fit.bias, examples, bool(turn)), fit


def suggest(described: Descriptions, unlabelled: np.ndarray, margins: np.ndarray | None, job: Job) -> np.ndarray:
    """The images most worth labelling: among those nearest a tie, the few that best stand for the others.

    `unlabelled` (n,) is a mask. Without `margins` (n,), they are chosen from a sample.
    """
    order = described.sample if margins is None else np.argsort(margins, kind="stable")
    pool = order[unlabelled[order]][: min(SAMPLED, max(unlabelled.sum() // 4, SUGGESTED))]
    if not len(pool):
        return pool
    mix = mixes_for(described.describer, False)[0]
    alike = described.gram(max(mix, key=mix.__getitem__), pool, pool, False, job)
    lengths = np.sqrt(alike.diagonal()).clip(1e-6)
    alike, covered, chosen = alike / lengths / lengths[:, None], np.zeros(len(pool)), list[int]()
    for _ in range(min(SUGGESTED, len(pool))):
        gains = (alike - covered).clip(0).sum(axis=1)
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        covered = np.maximum(covered, alike[chosen[-1]])
    return pool[chosen]
