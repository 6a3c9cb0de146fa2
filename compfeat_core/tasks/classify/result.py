"""The result of the stage: a class for every image, and how far to trust it."""

from dataclasses import dataclass

import numpy as np

from compfeat_core.tasks.classify.classifier import Classifier
from compfeat_core.tasks.features.describer import Describer
from compfeat_core.tasks.features.ridge import Evaluation, is_finding


@dataclass(frozen=True, eq=False)
class Classes:
    """The classes of n images. With under two classes there is no classifier, and nothing is guessed."""

    describer: Describer
    names: tuple[str, ...]
    labels: np.ndarray
    """(n,) indices into `names`, or −1 for an image that is unlabelled or new."""
    probabilities: np.ndarray
    """(n, classes) float32. A labelled image's are from a fit that it had no part in, or zeros if there was none."""
    suggested: np.ndarray
    """The images most worth labelling next, best first."""
    classifier: Classifier | None = None
    evaluation: Evaluation | None = None
    """Of the labelled images that the classifier was learned from. The next two are for the same folds."""
    by_pixels: Evaluation | None = None
    by_size: Evaluation | None = None
    notices: tuple[str, ...] = ()

    @property
    def guesses(self) -> np.ndarray:
        """(n,) the likeliest class, or −1."""
        return np.column_stack([np.zeros(len(self.labels)), self.probabilities]).argmax(axis=1) - 1

    @property
    def confidences(self) -> np.ndarray:
        """(n,) the probability that the guess is right."""
        return self.probabilities.max(axis=1, initial=0)

    @property
    def mistakes(self) -> np.ndarray:
        """The labelled images that were taken for another class when held out, the most confident first."""
        wrong = np.flatnonzero((self.labels >= 0) & (self.guesses >= 0) & (self.guesses != self.labels))
        return wrong[np.argsort(-self.confidences[wrong], kind="stable")]

    @property
    def beats_chance(self) -> bool | None:
        """Whether the accuracy is shown to beat chance, and the images' size does not explain it; None if untested."""
        return is_finding(self.evaluation, self.by_size) if self.evaluation else None
