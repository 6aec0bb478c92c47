"""Imports and resamples a scan as a NumPy user would, for BenchmarkImportBesideNumPy.

    import_peer.py import SCAN.csv|SCAN.npy GRID.npz
    import_peer.py resample GRID.npz OUT.npz PIXELS PIXEL_MM

Each prints the seconds of its work, without Python's start and imports.
"""

import sys
import time

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def import_scan(source: str, out: str) -> float:
    """Puts a list of x, y and power, in any order, on its grid."""
    start = time.perf_counter()
    points = np.load(source) if source.endswith(".npy") else np.loadtxt(source, delimiter=",", skiprows=1)
    x, y = np.unique(points[:, 0]), np.unique(points[:, 1])
    power = np.full((len(y), len(x)), np.nan)
    power[np.searchsorted(y, points[:, 1]), np.searchsorted(x, points[:, 0])] = points[:, 2]
    np.savez(out, x_mm=x, y_mm=y, power=power)
    return time.perf_counter() - start


def resample(source: str, out: str, pixels: int, pixel_mm: float) -> float:
    """Adds the mean of the linear interpolant over each design pixel."""
    from scipy.interpolate import make_interp_spline  # here, so that importing a scan does not wait for SciPy

    edges = (np.arange(pixels + 1) - pixels / 2) * pixel_mm

    def pixel_means(axis: Floats, rows: Floats) -> Floats:
        integral = make_interp_spline(axis, rows, k=1).antiderivative()
        return np.diff(integral(edges), axis=0) / pixel_mm

    start = time.perf_counter()
    grid = dict(np.load(source))
    image = pixel_means(grid["x_mm"], pixel_means(grid["y_mm"], grid["power"]).T).T
    np.savez(out, image=image, **grid)
    return time.perf_counter() - start


if __name__ == "__main__":
    job, source, out, *grid = sys.argv[1:]
    print(import_scan(source, out) if job == "import" else resample(source, out, int(grid[0]), float(grid[1])))
