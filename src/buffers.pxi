# Reads a NumPy array of any numeric type and layout, a cache-sized block at a time.

cdef enum:
    BLOCK = 1024  # rows; a block's working buffers stay in the first two levels of cache
    STRETCH = 8 * BLOCK  # rows offered to a shortcut at a time

cdef enum Status:
    OK, UNREADABLE, NO_MEMORY, TOO_MANY_CELLS, UNDECIDED


class Unreadable(ValueError):
    """An input holds a value that the kernel cannot take. The caller finds which, and says why."""


class Undecided(Exception):
    """A row's scores hold a NaN. The caller knows whether that row counts."""


cdef int check(Status status) except -1:
    if status == UNREADABLE:
        raise Unreadable("an input holds an invalid value, or changed while it was being read")
    if status == UNDECIDED:
        raise Undecided
    if status == NO_MEMORY:
        raise MemoryError("not enough memory for the table of counts")
    if status == TOO_MANY_CELLS:
        raise ValueError(
            "there are too many slices and labels to count together, as slices times labels "
            "squared must stay well below 2**64; count fewer slices at a time"
        )
    return 0


ctypedef union Amount:
    uint64_t whole  # two's complement; unsigned so that overflow, which callers rule out, is defined
    double real


cdef inline void add_amount(Amount *to, Amount amount, bint real) noexcept nogil:
    if real:
        to.real += amount.real
    else:
        to.whole += amount.whole


cdef struct ArrayView:
    const char *data
    Py_ssize_t length
    Py_ssize_t stride
    int width
    fm_kind kind
    bint swapped
    const int64_t *lookup  # if not NULL, the values are positions in it
    uint64_t lookup_length


cdef dict KINDS = {
    np.dtype(code).newbyteorder(order): (kind, not np.dtype(code).newbyteorder(order).isnative)
    for kind, code in enumerate("? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8".split())
    for order in "<>"
}


@cython.final
@cython.internal
cdef class PinnedBuffer:
    """Keeps an array's memory in place for as long as a kernel points into it."""
    cdef Py_buffer buffer

    def __dealloc__(self):
        PyBuffer_Release(&self.buffer)


cdef PinnedBuffer pin(array, int flags):
    cdef PinnedBuffer pinned = PinnedBuffer.__new__(PinnedBuffer)
    PyObject_GetBuffer(array, &pinned.buffer, flags)
    return pinned


cdef PinnedBuffer open_view(ArrayView *view, array, int ndim=1):
    """Describes the last axis of `array`. The view is valid while the result lives."""
    cdef PinnedBuffer pinned = pin(array, PyBUF_STRIDES)
    if pinned.buffer.ndim != ndim:
        raise ValueError(f"expected {ndim} dimensions, not {pinned.buffer.ndim}")
    # A number with named fields laid over its bytes is still that number.
    view.kind, view.swapped = KINDS.get(array.dtype) or KINDS[np.dtype(array.dtype.str)]
    view.data = <const char *>pinned.buffer.buf
    view.length = pinned.buffer.shape[ndim - 1]
    view.stride = pinned.buffer.strides[ndim - 1]
    view.width = <int>pinned.buffer.itemsize
    view.lookup, view.lookup_length = NULL, 0
    return pinned


cdef void *address(array) except? NULL:
    """The memory of an array that this module has just made, and that no one else can reach."""
    return pin(array, PyBUF_C_CONTIGUOUS | PyBUF_WRITABLE).buffer.buf


cdef inline void gather(
    const char *first, Py_ssize_t stride, const uint32_t *picks, size_t n, size_t width, char *out
) noexcept nogil:
    cdef size_t i
    if picks != NULL:
        for i in range(n):
            memcpy(out + i * width, first + <Py_ssize_t>picks[i] * stride, width)
    else:
        for i in range(n):
            memcpy(out + i * width, first + <Py_ssize_t>i * stride, width)


cdef void swap_bytes(char *values, size_t n, int width) noexcept nogil:
    """Works on whole 64-bit words, so the buffer must reach to the end of the last."""
    cdef uint64_t *words = <uint64_t *>values
    cdef uint64_t word, bytes_mask = 0x00FF00FF00FF00FFULL, pairs_mask = 0x0000FFFF0000FFFFULL
    cdef size_t i
    for i in range((n * width + 7) // 8):
        word = (words[i] & bytes_mask) << 8 | (words[i] >> 8 & bytes_mask)
        if width >= 4:
            word = (word & pairs_mask) << 16 | (word >> 16 & pairs_mask)
        words[i] = word << 32 | word >> 32 if width == 8 else word


cdef const void *native_block(
    const ArrayView *view, Py_ssize_t start, const uint32_t *picks, size_t n, int64_t *spare
) noexcept nogil:
    """`n` values, from `start` on or at `start + picks`: adjacent, aligned, in native order."""
    cdef const char *first = view.data + start * view.stride
    if picks == NULL and view.stride == view.width:
        if not view.swapped and <uintptr_t>first & (view.width - 1) == 0:
            return first
        memcpy(spare, first, n * view.width)
    # A constant width turns each memcpy into one move.
    elif view.width == 1:
        gather(first, view.stride, picks, n, 1, <char *>spare)
    elif view.width == 2:
        gather(first, view.stride, picks, n, 2, <char *>spare)
    elif view.width == 4:
        gather(first, view.stride, picks, n, 4, <char *>spare)
    else:
        gather(first, view.stride, picks, n, 8, <char *>spare)
    if view.swapped:
        swap_bytes(<char *>spare, n, view.width)
    return spare


cdef inline bint look_up(const ArrayView *view, int64_t *values, size_t n) noexcept nogil:
    """Applies the view's lookup, if it has one. False at a value that lies outside it."""
    cdef const int64_t *lookup = view.lookup
    cdef uint64_t code, lookup_length = view.lookup_length
    cdef size_t i
    for i in range(n if lookup != NULL else 0):
        code = values[i]
        if code >= lookup_length:
            return False
        values[i] = lookup[code]
    return True


cdef const int64_t *read_integers(
    const ArrayView *view, Py_ssize_t start, const uint32_t *picks, size_t n, int64_t *out
) noexcept nogil:
    """Up to BLOCK values, where they lie if they can be and otherwise in `out`. NULL if invalid."""
    if view.lookup == NULL and view.kind in (FM_I64, FM_U64):
        return <const int64_t *>native_block(view, start, picks, n, out)
    cdef int64_t spare[BLOCK]
    cdef const void *values = native_block(view, start, picks, n, spare)
    return out if loops.to_integers(view.kind, values, n, out) and look_up(view, out, n) else NULL


cdef const Amount *read_amounts(
    const ArrayView *view, Py_ssize_t start, size_t n, bint real, Amount *out
) noexcept nogil:
    cdef int64_t spare[BLOCK]
    if not real:
        return <const Amount *>read_integers(view, start, NULL, n, <int64_t *>out)
    if view.kind == FM_F64:
        return <const Amount *>native_block(view, start, NULL, n, <int64_t *>out)
    loops.to_reals(view.kind, native_block(view, start, NULL, n, spare), n, <double *>out)
    return out


ctypedef fused index_t:
    int32_t
    int64_t


cdef inline bint bounds_of_row(
    const index_t *starts, Py_ssize_t row, Py_ssize_t entries, int64_t *begin, int64_t *end
) noexcept nogil:
    begin[0], end[0] = starts[row], starts[row + 1]
    return 0 <= begin[0] <= end[0] <= entries
