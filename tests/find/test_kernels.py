import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from compfeat_core.parts.detection import OVERLAP, non_overlapping
from compfeat_core.tasks.find import whitening
from compfeat_core.tasks.find.kernels import correlate_pieces, find_peaks, summed_squares
from compfeat_core.tasks.find.whitening import HALF, STEP, TILE


def random_edges(*shape):
    return np.random.default_rng(shape).integers(0, 256, (*shape, 8), np.uint8)


def pooled_tile(edges, top, left):
    rim = whitening.OVERLAP
    padded = np.pad(edges / 255, ((rim + 1, TILE), (rim + 1, TILE), (0, 0)), "edge")
    pooled = ndimage.gaussian_filter(padded, whitening.POOLING, radius=1, axes=(0, 1))[1:, 1:]
    return pooled[top : top + TILE, left : left + TILE] ** 0.75


def test_the_cross_spectrum_is_the_mean_periodogram():
    edges, taper = random_edges(STEP, 2 * STEP), np.outer(np.hanning(TILE), np.hanning(TILE))
    spectra = [np.fft.rfftn(pooled_tile(edges, 0, left) * taper[..., None], axes=(1, 0)) for left in (0, STEP)]
    expected = np.mean([each[..., None] * each[..., None, :].conj() for each in spectra], axis=0) / (taper**2).sum()
    assert whitening.cross_spectrum(edges) == pytest.approx(expected, rel=1e-3, abs=1e-5)


@pytest.mark.parametrize("shape", [(1, 1), (STEP, STEP + 1), (3 * STEP + 5, 4 * STEP - 3)])
def test_whitening_is_filtering_by_the_fft(shape):
    edges = random_edges(*shape)
    real = whitening.whitening_for(whitening.cross_spectrum(random_edges(90, 90)))
    assert real.shape == (HALF, TILE, 16, 16)
    matrices, found = real[..., :8, :8] + 1j * real[..., 8:, :8], whitening.whiten(edges, real)
    for top, left in STEP * np.array(list(np.ndindex(*-(-np.array(shape) // STEP)))):
        spectrum = matrices @ np.fft.rfftn(pooled_tile(edges, top, left), axes=(1, 0))[..., None]
        tile = np.fft.irfftn(spectrum[..., 0], (TILE, TILE), (1, 0))
        energy = ndimage.uniform_filter(np.square(tile).sum(axis=2), 3) + whitening.SATURATION
        cells = (whitening.LEVELS_PER_UNIT * tile / np.sqrt(energy)[..., None]).clip(-127, 127)
        part = found[top : top + STEP, left : left + STEP]
        assert part == pytest.approx(
            cells[whitening.OVERLAP :, whitening.OVERLAP :][: len(part), : part.shape[1]], abs=0.51
        )


def test_the_scan_correlates_as_numpy_does():
    random = np.random.default_rng(0)
    flat, taps = random.integers(-50, 50, 5100, np.int16), random.integers(-40, 40, (3, 16), np.int16)
    offsets, found = random.integers(0, 100, (3, 16), np.uint64), np.zeros(5000, np.float32)
    correlate_pieces(flat, offsets, taps, found)
    first, middle, last = np.einsum("pt,ptx->px", taps.astype(int), sliding_window_view(flat, 5000)[offsets])
    assert (found == middle + ndimage.maximum_filter(first, 3) + ndimage.maximum_filter(last, 3))[1:-1].all()


def test_peaks_are_local_maxima_that_are_high_for_their_windows():
    random, (height, width) = np.random.default_rng(0), (4, 6)
    cells, products = random.integers(-50, 50, (8, 30, 40), np.int16), random.random((30 - height, 40), np.float32)
    inside, heights = np.pad(random.random((20, 28)) < 0.8, ((4, 6), (6, 6))), np.zeros_like(products)
    for y, x in np.argwhere(inside) - (height // 2, width // 2):
        if products[y, x] == max(products[y - 1 : y + 2, x - 1 : x + 2].max(), *products[y, x - 2 : x + 3]):
            heights[y, x] = products[y, x] / np.sqrt(np.square(cells[:, y : y + height, x : x + width]).sum() + 9)
    for least in (0.0, float(heights[heights > 0].mean())):
        found = find_peaks(products.ravel(), inside, summed_squares(cells), height, width, 9.0, least)
        assert found.any() and (found == (heights > least).ravel()).all()


def test_boxes_are_kept_as_by_counting_their_pixels():
    random, kept = np.random.default_rng(0), []
    images, boxes = random.integers(0, 3, 200), random.integers((0, 0, 1, 1), (30, 30, 12, 12), (200, 4))
    pixels = [
        {(image, y + at[0], x + at[1]) for at in np.ndindex(*size)}
        for image, (y, x, *size) in zip(images, boxes, strict=True)
    ]
    for row, own in enumerate(pixels):
        if row < 40 or all(len(own & pixels[each]) < OVERLAP * min(len(own), len(pixels[each])) for each in kept):
            kept.append(row)
    assert non_overlapping(images, boxes, 40).tolist() == kept
