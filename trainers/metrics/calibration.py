"""The expected calibration error of the top label (Guo et al. 2017, equation 3)."""

import numpy as np

BINS = 15


def calibration_error(confidences: np.ndarray, are_right: np.ndarray) -> float:
    """In percent. One entry per image; the bins are equally wide, and include their upper edge."""
    bins = np.ceil(confidences * BINS).astype(int)
    gaps = np.bincount(bins, weights=are_right - confidences)
    return 100 * float(np.abs(gaps).sum()) / len(confidences)
