"""The gray images that models learn from, and white noise like them."""

from functools import cached_property

import numpy as np

from compfeat_core.images.corpus import Corpus
from compfeat_core.images.originals import read_log_gray
from compfeat_core.images.settings import ImageSettings

TONE_IMAGES, TONES = 16, 4096


class GrayImages:
    """A corpus's images before quantizing, read from their sources on demand."""

    def __init__(self, corpus: Corpus, image_settings: ImageSettings) -> None:
        self.corpus = corpus
        self.image_settings = image_settings

    def __len__(self) -> int:
        return len(self.corpus)

    def name(self, image: int) -> str:
        """An image's name, for labels."""
        return self.corpus.names[image]

    @property
    def shapes(self) -> np.ndarray:
        """(n, 2) height and width."""
        return self.corpus.shapes

    def gray(self, image: int) -> np.ndarray:
        """(height, width) float32; the logarithm of a linear photograph."""
        return read_log_gray(self.corpus, image, self.image_settings)


class WhiteNoise(GrayImages):
    """The control: as many images, of the same sizes and tones, whose pixels are independent."""

    def __init__(self, images: GrayImages, seed: int) -> None:
        super().__init__(images.corpus, images.image_settings)
        self._images, self._seed = images, seed

    @cached_property
    def _tones(self) -> np.ndarray:
        """With the extremes, so that the noise of nearly blank pages is not blank."""
        random = np.random.default_rng(self._seed)
        grays = map(self._images.gray, random.permutation(len(self))[:TONE_IMAGES].tolist())
        return np.concatenate([[gray.min(), gray.max(), *random.choice(gray.ravel(), TONES)] for gray in grays])

    def gray(self, image: int) -> np.ndarray:
        return np.random.default_rng([self._seed, 1, image]).choice(self._tones, self.shapes[image])
