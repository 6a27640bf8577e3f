"""An array that grows at its end without ever being held twice."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


class Growing:
    """A bytearray is enlarged where it lies. It cannot grow while a view of it is kept."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._bytes, self._dtype = bytearray(), np.dtype(dtype)

    def __len__(self) -> int:
        return len(self._bytes) // self._dtype.itemsize

    def extend(self, values: NDArray[Any]) -> None:
        self._bytes += np.ascontiguousarray(values, self._dtype).view(np.uint8).data

    def view(self) -> NDArray[Any]:
        return np.frombuffer(self._bytes, self._dtype)
