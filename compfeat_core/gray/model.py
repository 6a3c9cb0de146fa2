"""What every gray-level model reads, gives back and can show."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.gray.settings import GraySettings
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.settings import ImageSettings
from compfeat_core.job import Job
from compfeat_core.sheets import Sheet


class GrayImages:
    """A corpus's images before quantizing, read from their sources on demand."""

    def __init__(self, corpus: Corpus, image_settings: ImageSettings) -> None:
        self.corpus = corpus
        self.image_settings = image_settings

    def __len__(self) -> int:
        return len(self.corpus)

    def name(self, image: int) -> str:
        return self.corpus.names[image]

    @property
    def shapes(self) -> np.ndarray:
        """(n, 2) height and width."""
        return self.corpus.shapes

    def gray(self, image: int) -> np.ndarray:
        """(height, width) float32; the logarithm of a linear photograph."""
        from compfeat_core.images.originals import read_log_gray

        return read_log_gray(self.corpus, image, self.image_settings)


class ArrayImages(GrayImages):
    """Gray images (height, width) that are in memory already."""

    def __init__(self, arrays: Sequence[np.ndarray]) -> None:
        self.arrays = [np.asarray(array, np.float32) for array in arrays]
        if not all(array.ndim == 2 and array.size and np.isfinite(array).all() for array in self.arrays):
            raise CompfeatError("A gray image must be a two-dimensional array of finite numbers.")
        super().__init__(Corpus.from_arrays([array > array.mean() for array in self.arrays]), ImageSettings())

    def gray(self, image: int) -> np.ndarray:
        return self.arrays[image]


@dataclass(frozen=True, eq=False)
class GrayFit:
    """The result of any model, finished or on its way."""

    model: str
    """A key of `registry.MODELS`."""
    arrays: dict[str, np.ndarray]
    """What was learned; each model's docstring lists its arrays."""
    measures: dict[str, float] = field(default_factory=dict)
    """Held-out figures and their controls; empty until the fit is finished."""
    history: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """(steps,) the objective after each step."""
    finished: bool = True

    def summary(self) -> dict[str, Any]:
        """The fit as JSON: its measures, and its filters and pools if it has them."""
        summary: dict[str, Any] = {"model": self.model, "measures": dict(self.measures)}
        if "filters" in self.arrays:
            filters = self.arrays["filters"]
            summary["filters"] = filters.reshape(len(filters), -1).tolist()
        if "pools" in self.arrays:
            summary["pools"] = self.arrays["pools"].tolist()
        return summary


class GrayModel(ABC):
    """A model and its pictures. Every method that takes a fit also takes a partial one."""

    name: ClassVar[str]
    title: ClassVar[str]
    blurb: ClassVar[str]
    """One sentence on what the model shows."""
    settings: ClassVar[tuple[str, ...]]
    """The names of the settings that its result depends on."""
    measure_labels: ClassVar[dict[str, str]]

    @abstractmethod
    def fit(self, images: GrayImages, settings: GraySettings, job: Job) -> GrayFit:
        """Learn from the images, handing over partial fits a few times a second."""

    @abstractmethod
    def units(self, fit: GrayFit) -> list[str]:
        """A name for each unit that can be selected: a band, a filter, a group or a higher unit."""

    @abstractmethod
    def sheets(self, fit: GrayFit) -> dict[str, Sheet]:
        """The overview figures by slug, quick to make. The first holds Tiles whose items are units."""

    @abstractmethod
    def unit_sheet(self, fit: GrayFit, unit: int, images: GrayImages, image: int, job: Job) -> Sheet:
        """One unit, its response on `image`, and its strongest patches in the corpus."""

    @abstractmethod
    def pair_sheet(self, fit: GrayFit, first: int, second: int, images: GrayImages, job: Job) -> Sheet:
        """How two units' responses depend on each other: marginals, bow-tie and correlations."""

    def describe_measure(self, name: str) -> str:
        """A key of `GrayFit.measures`, in plain words."""
        return self.measure_labels.get(name, name)
