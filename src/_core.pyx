# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False, auto_pickle=False, freethreading_compatible=True
"""Buffers in, counts out. No formula and no policy lives here.

Another thread may change an input at any moment, so whatever is used as an index is read once,
into a variable or a buffer of ours, and checked there.
"""

cimport cython
from cpython.buffer cimport (
    PyBUF_C_CONTIGUOUS, PyBUF_STRIDES, PyBUF_WRITABLE, PyBuffer_FillInfo, PyBuffer_Release,
    PyObject_GetBuffer,
)
from cpython.object cimport PyObject
from libc.math cimport fabs, frexp, ldexp
from libc.stdint cimport (
    INT32_MAX, INT64_MAX, INT64_MIN, UINT32_MAX, UINT64_MAX, int8_t, int16_t, int32_t, int64_t,
    uint8_t, uint16_t, uint32_t, uint64_t, uintptr_t,
)
from libc.stdlib cimport calloc, free, malloc, realloc
from libc.string cimport memcmp, memcpy, memmove, memset

import numpy as np

include "loops.pxi"
include "buffers.pxi"
include "interner.pxi"
include "axis.pxi"
include "histogram.pxi"
include "entries.pxi"
include "rebuild.pxi"
include "scatter.pxi"
include "two_valued.pxi"
include "few_classes.pxi"
include "equal.pxi"
include "results.pxi"
include "running.pxi"
include "argmax.pxi"
include "counter.pxi"
include "small.pxi"
include "multilabel.pxi"
include "multilabel_dense.pxi"
include "multilabel_sparse.pxi"
include "text.pxi"
include "spans.pxi"
include "arrow.pxi"
include "ids.pxi"
include "records.pxi"
include "ranking.pxi"
include "bins.pxi"
include "pivots.pxi"
include "ranker.pxi"
include "losses.pxi"
include "combinations.pxi"
