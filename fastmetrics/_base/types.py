"""Type names shared by the package."""

from typing import Any, Literal, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]
# Containers are recognised by what they can do, so that no library has to be imported.
ArrayLike: TypeAlias = Any
Label: TypeAlias = Any

Average: TypeAlias = Literal["binary", "micro", "macro", "weighted", "samples"]
ZeroDivision: TypeAlias = Literal["warn"] | float
Normalize: TypeAlias = Literal["true", "pred", "all"] | None
KappaWeights: TypeAlias = Literal["linear", "quadratic"] | None
MaxBins: TypeAlias = int | Literal["auto"] | None
