"""The inputs of three overlapping modules in a row, cut from a whitened image."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from compfeat_core.gray.inputs.sampling import cut_patches

MODULES, MARGIN, CUTOFF = 3, 4, 0.4
"""The whitening filter reaches MARGIN pixels, and rolls off at CUTOFF cycles a pixel."""


@dataclass(frozen=True)
class ModuleLayout:
    height: int
    """The side of one module."""

    @property
    def shift(self) -> int:
        """From one module to the next: 5 for 16, as in the paper."""
        return round(self.height * 5 / 16)

    @property
    def width(self) -> int:
        return self.height + (MODULES - 1) * self.shift

    @property
    def side(self) -> int:
        """Of the square window whose middle they see."""
        return self.width + 2 * MARGIN

    @property
    def pixels(self) -> np.ndarray:
        """(modules × height²) for each input, its place in the flat field (height, width)."""
        field = np.arange(self.height * self.width).reshape(self.height, self.width)
        return np.concatenate([field[:, k * self.shift :][:, : self.height].ravel() for k in range(MODULES)])

    def field(self, windows: np.ndarray) -> np.ndarray:
        """(n, height × width) whitened, for windows (n, side²) or (n, side, side)."""
        return windows.reshape(len(windows), -1).astype(np.float32) @ _whitening(self)

    def observe(self, gray: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.field(cut_patches(self.side, gray, rows, columns))

    def join(self, inputs: np.ndarray) -> np.ndarray:
        """(n, height, width) fields from inputs (n, modules × height²): the mean, where modules overlap."""
        placing = np.eye(self.height * self.width)[self.pixels]
        return (inputs @ placing / placing.sum(axis=0)).reshape(-1, self.height, self.width)


@cache
def _whitening(modules: ModuleLayout) -> np.ndarray:
    """(side², height × width) Olshausen and Field's filter, f·exp(−(f/f₀)⁴), at each pixel of the field."""
    reach, side = 2 * MARGIN + 1, modules.side
    frequencies = np.hypot(np.fft.fftfreq(64)[:, None], np.fft.fftfreq(64))
    kernel = np.fft.ifft2(frequencies * np.exp(-((frequencies / CUTOFF) ** 4))).real
    kernel = np.roll(kernel, MARGIN, (0, 1))[:reach, :reach].ravel()
    top = (modules.width - modules.height) // 2
    under = sliding_window_view(np.arange(side**2).reshape(side, side), (reach, reach))[top : top + modules.height]
    matrix = np.zeros((modules.height * modules.width, side**2), np.float32)
    np.put_along_axis(matrix, under.reshape(len(matrix), -1), kernel - kernel.mean(), axis=1)
    return matrix.T
