"""Reads any container, sharing its memory where it can. No container's library is imported."""

import sys
from collections.abc import Mapping, Sequence, Set
from typing import Any

import numpy as np

from .. import _core
from .._base.errors import InvalidParameterError, listed, shown
from .._base.types import Array, ArrayLike
from .arrow import read_arrow
from .column import (
    Column,
    as_labels,
    check_values,
    end_to_end,
    factorised,
    first_position,
    refuse_nulls,
)
from .labels import is_null, refuse_value, union, values_of

_STRING_BLOCK = 8192
_TORCH_FLOATS = ("torch.float16", "torch.float32", "torch.float64")  # those that NumPy has
_TORCH_NUMBERS = {*_TORCH_FLOATS, "torch.int64", "torch.int32", "torch.uint8", "torch.bool"}


def _library(source: Any) -> str:
    return type(source).__module__.partition(".")[0]


def _has(source: Any, attribute: str) -> bool:
    """Asks the type: a pandas Series would search its whole index for the name."""
    return hasattr(type(source), attribute)


def is_tensor(source: Any) -> bool:
    return _has(source, "requires_grad") and _has(source, "detach")


def is_on_device(source: Any) -> bool:
    """Whether it is a tensor of PyTorch or JAX that lies outside main memory."""
    if is_tensor(source):
        return str(getattr(source, "device", "cpu")) != "cpu"
    return _has(source, "devices") and any(each.platform != "cpu" for each in source.devices())


def bfloat16_bits(source: Any) -> Array | None:
    """The memory of a bfloat16 array, which `read_numbers` would widen. None for anything else."""
    dtype: Any = getattr(source, "dtype", None) if _has(source, "dtype") else None
    if is_tensor(source) and str(dtype) == "torch.bfloat16":
        source = source.detach().cpu().resolve_neg().view(sys.modules["torch"].int16)
    elif not (isinstance(dtype, np.dtype) and dtype.type.__name__ == "bfloat16"):
        return None
    return np.asarray(source).view(np.uint16) if source.ndim else None


def _innermost(source: Any) -> Any:
    """The first thing inside nested lists."""
    while isinstance(source, list | tuple) and source and source[0] is not source:
        source = source[0]
    return source


def _from_tensors(source: Any) -> Any:
    """A tensor, or nested lists of them, in a form that NumPy reads."""
    if isinstance(source, list | tuple):
        return list(map(_from_tensors, source))
    if not is_tensor(source):
        return source
    source = source.detach().cpu()
    if source.is_floating_point() and str(source.dtype) not in _TORCH_FLOATS:
        return source.float()  # bfloat16 and the 8-bit floats
    return source


def coarseness(source: ArrayLike) -> float:
    """The gap above 1 in a float type that NumPy lacks, which reading widens; otherwise 0."""
    first = _innermost(source)
    dtype: Any = getattr(first, "dtype", None)
    if is_tensor(first) and first.is_floating_point() and str(dtype) not in _TORCH_FLOATS:
        return float(sys.modules["torch"].finfo(dtype).eps)
    if isinstance(dtype, np.dtype) and dtype.type.__module__ == "ml_dtypes":
        return float(sys.modules["ml_dtypes"].finfo(dtype).eps) if "float" in dtype.name else 0.0
    return 0.0


def _read_exported(source: Any, name: str) -> Column | None:
    """Through Arrow's interface. None for what is left to NumPy."""
    if _library(source) != "polars" or not _has(source, "dtype"):
        return read_arrow(source, name)
    kind = str(source.dtype.base_type())
    if kind == "Object":  # polars 1.9 aborts on exporting these
        return _read_objects(source.to_list(), name)
    try:
        return read_arrow(source, name)
    except OSError:  # polars 1.9 exports only the types that are stored as they are
        return read_arrow(source.cast(str), name) if kind in ("Categorical", "Enum") else None


def is_sparse(source: Any) -> bool:
    return hasattr(type(source), "tocsr") and hasattr(source, "nnz")


def unwrapped(source: ArrayLike) -> ArrayLike:
    """The array inside a pandas Series of plain numbers. Anything else comes back as it is."""
    if type(source).__name__ == "Series" and _library(source) == "pandas":
        dtype = source.dtype
        if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
            return source.to_numpy()
    return source


def read_column(source: ArrayLike, name: str) -> Column:
    """Labels of any shape. The values of plain numbers are left for the kernel to check."""
    source = unwrapped(source)
    if type(source) is np.ndarray and source.dtype.kind in "biu" and source.ndim:
        return Column(name, source)
    return as_labels(read_entries(source, name))


def read_entries(source: ArrayLike, name: str) -> Column:
    """Values of any shape and type, nulls included."""
    if isinstance(source, list | tuple) and source and np.isscalar(source[0]):
        return _read_objects(source if isinstance(source, list) else list(source), name)
    column = _read_dataframe_column(source, name)
    return column or _read_array(_to_numpy(source, name, labels=True), name)


def read_numbers(source: ArrayLike, name: str) -> Array:
    """Weights or scores of any shape, as a type that the kernels read."""
    is_plain_tensor = type(source) is getattr(sys.modules.get("torch"), "Tensor", None)
    if is_plain_tensor and str(source.dtype) in _TORCH_NUMBERS and source.ndim:
        return source.numpy(force=True)  # a small batch would notice the checks below
    source = unwrapped(source)
    if _library(source) != "pandas" and hasattr(source, "__arrow_c_stream__"):
        column = _read_exported(source, name)
        if column is not None and column.dictionary is None:
            return column.values
        if column is not None and column.absent is not None:
            refuse_nulls(name, column.absent)
    array = _to_numpy(source, name)
    if array.dtype.kind == "O":
        refuse_nulls(name, np.frompyfunc(is_null, 1, 1)(array).astype(bool))
        array = np.array(array.tolist())
    if array.dtype.kind in "biuf" and array.itemsize <= 8:
        return array
    if array.dtype.kind in "fO":  # long doubles, decimals, fractions, integers past 64 bits
        try:
            return array.astype(np.float64)
        except (TypeError, ValueError, OverflowError):
            pass
    found = shown(array.flat[0]) if array.size else array.dtype
    raise ValueError(f"{name} must hold real numbers, not values such as {found}")


def read_label_list(source: ArrayLike, name: str = "labels") -> Array:
    """A caller's list of classes, in its order."""
    column = read_column(source, name)
    if column.values.ndim != 1 or not column.values.size:
        raise ValueError(
            f"{name} must be a flat list of at least one class, but has shape {column.values.shape}"
        )
    check_values(column)
    if (
        column.dictionary is None
        and column.values.dtype.kind in "iu"
        and column.values.itemsize < 8
    ):
        column = column.with_values(column.values.astype(np.int64))
    labels = (
        column.values if column.values.dtype == np.int64 and column.dictionary is None else None
    )
    labels = factorised(column).decoded() if labels is None else labels.copy()
    distinct, (indices,) = union([labels])
    if distinct.size < labels.size:
        repeated = distinct[np.bincount(indices) > 1]
        raise ValueError(f"{name} repeats {listed(repeated)}; list each class once")
    return labels


def _to_numpy(source: ArrayLike, name: str, *, labels: bool = False) -> Array:
    if type(source) is np.ndarray and source.ndim and source.dtype.kind != "V":
        return source
    if isinstance(source, np.matrix):
        raise TypeError(f"{name} is an np.matrix; convert it with np.asarray")
    if is_sparse(source):
        raise TypeError(f"{name} cannot be sparse here; convert it with .toarray()")
    if (
        np.isscalar(source)
        or isinstance(source, Mapping | Set)
        or not (hasattr(source, "__len__") or hasattr(source, "__array__"))
    ):
        raise InvalidParameterError(f"{name} must be an array or a list, not {shown(source)}")
    if _has(source, "mask") and isinstance(source, np.ma.MaskedArray):
        refuse_nulls(name, np.ma.getmaskarray(source))
    if is_tensor(_innermost(source)):
        source = _from_tensors(source)
    try:
        array = np.asarray(source)
    except ValueError:
        advice = (
            "for sets of labels, pass a 0/1 matrix with a column for each label"
            if labels
            else "pass numbers of one shape, such as the logits alone of a model's several outputs"
        )
        raise ValueError(f"the rows of {name} differ in length; {advice}") from None
    if labels and isinstance(source, Sequence) and array.dtype.kind in "USf":
        array = np.array(source, object)  # NumPy would turn 1 into '1', and round large integers
    if array.dtype.type.__module__ == "ml_dtypes":  # JAX's bfloat16, 8-bit floats, 4-bit integers
        array = array.astype(np.float32)
    if not array.ndim:
        raise InvalidParameterError(f"{name} must be an array or a list, not {shown(array[()])}")
    return array


def _read_array(array: Array, name: str) -> Column:
    kind = array.dtype.kind
    if kind in "biufmM" and array.itemsize <= 8:
        return Column(name, array)
    if not array.size:
        return Column(name, np.empty(array.shape, np.int64))
    if kind == "f":
        check_values(Column(name, array))
        return Column(name, array.astype(np.int64))
    if kind == "O" or hasattr(array.dtype, "na_object"):
        return _read_objects(array.astype(object, copy=False), name)
    if kind in "UT":
        column = (_read_fixed if kind == "U" else _read_variable)(array.reshape(-1), name)
        return column.with_values(column.values.reshape(array.shape))
    raise refuse_value(name, array.flat[0].item())


def _read_objects(objects: list[Any] | Array, name: str) -> Column:
    flat = objects if isinstance(objects, list) else objects.reshape(-1)
    try:
        codes, entries = _core.encode_objects(flat)
    except TypeError:  # something has no hash, or is pandas' NA and has met an equal hash
        codes, entries = np.arange(len(flat)), list(flat)
    shape = (len(flat),) if isinstance(objects, list) else objects.shape
    return Column.of_entries(name, codes.reshape(shape), entries)


def _read_fixed(strings: Array, name: str) -> Column:
    if not strings.itemsize:
        return Column.filled(name, strings.size, "")
    encoder, codes = _core.TextEncoder(), np.empty(strings.size, np.uint32)
    encoder.encode_fixed(strings, codes)
    words = np.frombuffer(b"".join(encoder.words()), strings.dtype)
    return Column.of_entries(name, codes, words.tolist())


def _read_variable(strings: Array, name: str) -> Column:
    """NumPy's StringDType exports no buffer, so it is read as objects, a block at a time."""
    starts = range(0, strings.size, _STRING_BLOCK)
    return end_to_end(
        [_read_objects(strings[at : at + _STRING_BLOCK].tolist(), name) for at in starts]
    )


def _read_dataframe_column(source: Any, name: str) -> Column | None:
    """None for what NumPy converts as well as we could."""
    if _has(source, "columns") and getattr(source, "shape", (0, 0))[1:] == (1,):
        one = source.iloc[:, 0] if hasattr(source, "iloc") else source.columns[0]
        column = _read_dataframe_column(source[one] if isinstance(one, str) else one, name)
        return column and column.with_values(column.values[:, None])
    if _has(source, "columns"):
        return None
    if hasattr(source, "isna") and hasattr(source, "dtype"):
        return _read_pandas(getattr(source, "array", source), name)
    if hasattr(source, "__arrow_c_array__") or hasattr(source, "__arrow_c_stream__"):
        if getattr(getattr(source, "type", None), "extension_name", None) == "arrow.uuid":
            return _read_objects(source.to_pylist(), name)  # NumPy would get its bytes
        return _read_exported(source, name)
    return None


def _read_pandas(array: Any, name: str) -> Column | None:
    if hasattr(array, "categories"):
        codes, categories = array.codes, array.categories
        if len(categories) > codes.size:  # a small batch should not pay for a large dictionary
            used, codes = np.unique(codes, return_inverse=True)
            categories, codes = categories.take(used[used >= 0]), codes - (used[:1] < 0)
        entries = values_of(categories.to_numpy())
        if codes.size and codes.min() < 0:
            codes, entries = codes + 1, [None, *entries]
        return Column.of_entries(name, codes, entries)
    column = None
    if type(array).__name__.startswith("Arrow"):
        column = read_arrow(array.__arrow_array__(), name)
    elif type(array).__name__ in ("IntegerArray", "FloatingArray", "BooleanArray"):
        if array.isna().any():
            return _read_objects(array.to_numpy(object, na_value=None), name)
        column = Column(name, array.to_numpy(array.dtype.numpy_dtype))
    if column is not None and column.dictionary is None:
        column.reported_as_float = True
    return column


def check_finite(array: Array, name: str) -> None:
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        bad = ~np.isfinite(array)
        raise ValueError(
            f"{name} must be finite, but has {array[bad][0]} at {first_position(bad)} "
            f"({np.count_nonzero(bad):,} such in all)"
        )
