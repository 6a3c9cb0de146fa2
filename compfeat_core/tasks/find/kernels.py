"""The inner loop of the scan, with unsigned indices, which Numba turns into vector instructions."""

import numpy as np

from compfeat_core.runtime.jit import kernel

RUN = 2048
"""Places that are correlated at once: few enough to stay in the cache."""


@kernel()
def correlate_pieces(flat: np.ndarray, offsets: np.ndarray, taps: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` (places,) with the correlation of a flat int16 map and a chain of pieces.

    `offsets` and `taps` are (pieces, a multiple of 8), and a piece's sum must fit in int16. A piece may lie one place
    from where its neighbour puts it.
    """
    pieces, one = len(taps), np.uint64(1)
    fit, fits = np.empty(RUN, np.int16), np.empty((pieces, RUN), np.int32)
    reach = pieces // 2
    for first in range(0, len(out) - 2 * reach, RUN - 2 * reach):
        start, length = np.uint64(first), min(RUN, len(out) - first)
        for piece in range(pieces):
            fit[:] = 0
            for tap in range(0, taps.shape[1], 8):
                w, o = taps[piece, tap:], offsets[piece, tap:]
                a, b, c, d, e, f, g, h = w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7]
                p, q, r, s, t, u, v, z = o[0], o[1], o[2], o[3], o[4], o[5], o[6], o[7]
                for x in range(np.uint64(length)):
                    at = start + x
                    fit[x] += (a * flat[p + at] + b * flat[q + at] + c * flat[r + at] + d * flat[s + at]) + (
                        e * flat[t + at] + f * flat[u + at] + g * flat[v + at] + h * flat[z + at]
                    )
            for x in range(np.uint64(length)):
                fits[piece, x] = fit[x]
        for end, inward in ((0, 1), (pieces - 1, -1)):
            for piece in range(end, reach, inward):
                outer, inner = fits[piece], fits[piece + inward]
                for x in range(np.uint64(length - 2)):
                    inner[x + one] += max(outer[x], outer[x + one], outer[x + one + one])
        for x in range(np.uint64(reach), np.uint64(length - reach)):
            out[start + x] = fits[reach, x]
