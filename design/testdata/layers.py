"""Writes layers.mat, with SciPy: the layers of import_test.go, as MATLAB's users keep them."""

import numpy as np
from scipy.io import savemat

phases = (np.arange(32.0).reshape(2, 4, 4) * 7 % 32) / 32 * 2 * np.pi
cells = np.empty(2, dtype=object)
cells[:] = [np.exp(1j * phases[0]), np.exp(1j * phases[1])]
savemat("layers.mat", {"pages": phases.transpose(1, 2, 0), "masks": cells, "lambda": 0.75}, do_compression=True)
