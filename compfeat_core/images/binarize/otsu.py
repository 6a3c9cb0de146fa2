"""The cut between two tones."""

import numpy as np


def otsu_threshold(values: np.ndarray) -> float:
    """The highest value of the darker class, for the split with most variance between classes (Otsu 1979)."""
    tones, counts = np.unique(values, return_counts=True)
    if len(tones) == 1:
        return float(tones[0])
    dark = counts.cumsum()[:-1]
    dark_excess = (counts * (tones - values.mean(dtype=np.float64))).cumsum()[:-1]
    return float(tones[np.argmax(dark_excess**2 / (dark * (values.size - dark)))])
