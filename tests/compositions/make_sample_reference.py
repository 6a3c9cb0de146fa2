"""Remake sample_reference.json: python -m tests.compositions.make_sample_reference

It follows docs/compositions.md in plain float64, from the files to level 5, and imports nothing of Compfeat's.
"""

import json
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from tests.compositions import brute_force

FOLDER = Path(__file__).parents[2] / "resources/compfeat_resources/samples/natural"
FILES = ("brick.png", "camera.png", "grass.png", "gravel.png")
"""Gray and lossless. Taken at full size, they owe nothing to a decoder, a gray conversion or a resize filter."""
REFERENCE = Path(__file__).with_name("sample_reference.json")
MAX_ORDER = 5
PIXELS = np.array([[int(bit) for bit in f"{code:09b}"] for code in range(512)])


def window_codes(file):
    gray = np.asarray(Image.open(FOLDER / file))
    return np.einsum(
        "rcij,ij->rc", sliding_window_view(gray > np.median(gray), (3, 3)), 2 ** np.r_[8:-1:-1].reshape(3, 3)
    )


def frequencies(codes):
    counts = sum(np.bincount(each.ravel(), minlength=512) for each in codes)
    return counts / counts.sum()


def representatives(windows):
    """None of the conditions for a small corpus matters here."""
    shares = frequencies(windows)
    suspicious = [code for code in range(512) if shares[code] > 1 / 512]
    return len(suspicious), [
        code for code in suspicious if all(shares[code] > shares[code ^ 1 << bit] for bit in range(9))
    ]


def mixture(shares, codes):
    """The parameters, and the posterior (512, states + 1)."""
    changed, white = (PIXELS[:, None] != PIXELS[codes]).sum(axis=2), PIXELS.sum(axis=1)
    p, alpha, beta = np.append(shares[codes], 1 - shares[codes].sum()), 0.1, 0.5
    for _ in range(500):
        given = np.column_stack(
            [alpha**changed * (1 - alpha) ** (9 - changed), beta**white * (1 - beta) ** (9 - white)]
        )
        posterior = p * given / (given @ p)[:, None]
        weights = shares[:, None] * posterior
        p = weights.sum(axis=0)
        alpha, beta = (weights[:, :-1] * changed).sum() / (9 * p[:-1].sum()), weights[:, -1] @ white / (9 * p[-1])
    return {"p": p[:-1].tolist(), "p0": p[-1], "alpha": alpha, "beta": beta}, posterior


def levels(grids, codes):
    parts = [((0, 0, state),) for state in range(len(codes))]
    rule = PIXELS[codes], Fraction(1, 2), False
    for order in range(2, MAX_ORDER + 1):
        tried = brute_force.candidates(grids, parts, order)
        scores = {cells: p * math.log2(p / chance) for cells, (p, chance) in tried.items() if p > chance}
        ranked = sorted(scores, key=lambda cells: (-scores[cells], cells))
        kept = [
            cells
            for rank, cells in enumerate(ranked)
            if all(brute_force.distance(cells, better, *rule) >= Fraction(1, 3) for better in ranked[:rank])
        ]
        parts += kept
        yield {
            "order": order,
            "candidates": len(tried),
            "suspicious": len(ranked),
            "kept": [
                {
                    "cells": [[r, c, codes[s]] for r, c, s in cells],
                    "probability": tried[cells][0],
                    "score": scores[cells],
                }
                for cells in kept
            ],
        }


def main():
    windows = [window_codes(file) for file in FILES]
    suspicious, codes = representatives(windows)
    patches = [each[::3, ::3] for each in windows]
    parameters, posterior = mixture(frequencies(patches), codes)
    result = {
        "patches": {"suspicious": suspicious, "representatives": codes},
        "mixture": parameters,
        "levels": list(levels([posterior.T[:, each] for each in patches], codes)),
    }
    REFERENCE.write_text(json.dumps(result) + "\n")


if __name__ == "__main__":
    main()
