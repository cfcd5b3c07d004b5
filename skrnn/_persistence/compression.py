"""Save an array through zlib. It loads as the array that it was, though never memory-mapped."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Compressed:
    """What a part saves in place of an array whose values repeat."""

    array: NDArray
    is_sorted: bool = False
    """Whether it is sorted whole numbers, whose gaps are then saved."""


def compress(value: Compressed) -> dict[str, Any]:
    array = value.array
    if value.is_sorted:
        array = np.diff(array, prepend=np.zeros(1, array.dtype))
    # Every value's first byte, then every second byte and so on: bytes in one place are alike.
    planes = array.ravel().view(np.uint8).reshape(-1, array.itemsize).T
    coder = zlib.compressobj(strategy=zlib.Z_RLE)  # which suits them best, and is the fastest
    data = np.frombuffer(coder.compress(planes.tobytes()) + coder.flush(), np.uint8)
    return {"zlib": data, "dtype": array.dtype.str, "shape": array.shape, "gaps": value.is_sorted}


def decompress(dtype: str, shape: tuple[int, ...], gaps: bool, **saved: NDArray) -> NDArray:
    data = np.frombuffer(zlib.decompress(saved["zlib"].data), np.uint8)
    values = data.reshape(np.dtype(dtype).itemsize, -1).T.copy().view(dtype).reshape(shape)
    return np.cumsum(values, dtype=values.dtype) if gaps else values
