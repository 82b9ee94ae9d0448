"""Type names shared by the package."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from numpy.typing import NDArray

Array: TypeAlias = "NDArray[Any]"
# Containers are recognised by what they can do, so that no library has to be imported.
ArrayLike: TypeAlias = Any
Label: TypeAlias = Any
