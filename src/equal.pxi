# Counts the rows where two arrays agree, which needs neither labels nor a table.

cdef enum:
    BYTES_WORTH_THE_GIL = 1 << 16  # fewer are read in about the time it takes to hand it over

cdef object NDARRAY = np.ndarray
# For each type whose values are equal just when their bits are, or that is bool: whether it is.
cdef dict IS_BOOL = {dtype: dtype.kind == "b" for dtype in KINDS if dtype.kind != "f"}


def count_equal(truth, pred, Py_ssize_t start=0, Py_ssize_t stop=-1):
    """How many rows from `start` to `stop` are equal. A `stop` of -1 is the end.

    Returns -1 unless both are plain, flat, contiguous arrays of one integer or bool type and of
    one length, which is not zero.
    """
    if type(truth) is not NDARRAY or type(pred) is not NDARRAY:
        return -1
    dtype, other = truth.dtype, pred.dtype
    is_bool = IS_BOOL.get(dtype)
    if is_bool is None or (dtype is not other and dtype != other):
        return -1
    cdef Py_buffer t, p
    PyObject_GetBuffer(truth, &t, PyBUF_STRIDES)
    try:
        PyObject_GetBuffer(pred, &p, PyBUF_STRIDES)
        try:
            return count_equal_in(&t, &p, is_bool, start, stop)
        finally:
            PyBuffer_Release(&p)
    finally:
        PyBuffer_Release(&t)


cdef Py_ssize_t count_equal_in(
    const Py_buffer *truth, const Py_buffer *pred, bint is_bool, Py_ssize_t start, Py_ssize_t stop
) except -2:
    cdef int width = <int>truth.itemsize
    if not (
        truth.ndim == pred.ndim == 1
        and truth.shape[0] == pred.shape[0] > 0
        and truth.strides[0] == pred.strides[0] == pred.itemsize == width
    ):
        return -1
    if stop == -1:
        stop = truth.shape[0]
    if not 0 <= start <= stop <= truth.shape[0]:
        raise ValueError("the range of rows runs backwards, or past the end of the inputs")
    cdef const char *t = <const char *>truth.buf + start * width
    cdef const char *p = <const char *>pred.buf + start * width
    if (stop - start) * width < BYTES_WORTH_THE_GIL:
        return loops.count_equal(t, p, stop - start, width, is_bool)
    cdef size_t equal
    with nogil:
        equal = loops.count_equal(t, p, stop - start, width, is_bool)
    return equal
