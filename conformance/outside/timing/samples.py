"""Compares the words that the shim samples from each buffer argument after a kernel's launches 1, 2, 4, 8 and so on."""

from pathlib import Path

import numpy as np

# Drivers may fuse differently, and their built-in functions round differently.
TOLERANCES: dict[type[np.floating], float] = {np.float64: 1e-8, np.float32: 1e-3}
Samples = dict[str, dict[tuple[str, str], bytes]]  # kernel -> (launch, argument) -> words


def read(path: Path) -> Samples:
    samples: Samples = {}
    with path.open("rb") as file:
        while header := file.readline():
            kernel, launch, argument, words = header.decode().split()
            samples.setdefault(kernel, {})[launch, argument] = file.read(int(words) * 8)
    return samples


def is_close_as(kind: type[np.floating], tolerance: float, ours: bytes, theirs: bytes) -> bool:
    a, b = np.frombuffer(ours, kind), np.frombuffer(theirs, kind)
    bits = f"u{a.itemsize}"
    # Small integers look like denormals, and get no tolerance.
    normal = abs(b[np.isfinite(b) & (abs(b) >= np.finfo(kind).tiny)])
    typical = np.quantile(normal, 0.75) if normal.size else 0
    is_near = (abs(a - b) <= tolerance * np.maximum(abs(b), typical)) & (typical > 0)
    return bool((is_near | (a.view(bits) == b.view(bits)) | (np.isnan(a) & np.isnan(b))).all())


def is_close(ours: bytes, theirs: bytes) -> bool:
    """A buffer's type is unknown, so it may pass as doubles or as floats."""
    if ours == theirs or len(ours) != len(theirs):
        return ours == theirs
    with np.errstate(all="ignore"):
        return any(is_close_as(kind, tolerance, ours, theirs) for kind, tolerance in TOLERANCES.items())


def agree(kernel: str, ours: Samples, theirs: Samples) -> bool:
    a, b = ours.get(kernel, {}), theirs.get(kernel, {})
    return a.keys() == b.keys() and all(is_close(a[key], b[key]) for key in a)
