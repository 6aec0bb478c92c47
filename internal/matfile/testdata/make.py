"""Writes the .mat files beside it, with SciPy."""

import numpy as np
from scipy.io import savemat
from scipy.sparse import eye

m = np.arange(6).reshape(2, 3)
cells = np.empty(2, dtype=object)
cells[:] = [m * 1.0, m * 1.0]
content: dict[str, object] = {t: m.astype(t) for t in "u1 u2 u4 u8 i1 i2 i4 i8 f4 f8".split()}
content |= {"complex": m + 2j * m, "cube": np.arange(24.0).reshape(2, 3, 4), "cells": cells, "sparse": eye(3), "empty": []}
content |= {"scan": {"inner": {"m": m}, "unit": "5 \u00b5m"}}
savemat("v6.mat", content)
savemat("v7.mat", content, do_compression=True)
