"""Names for the kinds of array that the package passes around."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Bytes = NDArray[np.uint8]
Ids = NDArray[np.uint32]
Flags = NDArray[np.bool_]

# With their number of dimensions. A kernel is built ahead of time for the types that it names.
Floats1 = Annotated[Floats, 1]
Floats2 = Annotated[Floats, 2]
Floats3 = Annotated[Floats, 3]
Singles1 = Annotated[Singles, 1]
Singles2 = Annotated[Singles, 2]
Singles3 = Annotated[Singles, 3]
Ints1 = Annotated[Ints, 1]
Ints2 = Annotated[Ints, 2]
Ints3 = Annotated[Ints, 3]
Bytes1 = Annotated[Bytes, 1]
Bytes2 = Annotated[Bytes, 2]
Ids1 = Annotated[Ids, 1]
Ids2 = Annotated[Ids, 2]
Flags1 = Annotated[Flags, 1]
