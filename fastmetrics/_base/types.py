"""Type names shared by the package."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]
# Containers are recognised by what they can do, so that no library has to be imported.
ArrayLike: TypeAlias = Any
Label: TypeAlias = Any
