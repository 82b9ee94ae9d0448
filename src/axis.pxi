# Gives the values along one axis, labels or keys, small codes to index a histogram with.
#
# A value's code is its distance from `low`, or its number in a hash table if values lie far apart.
# Codes are below `size`. A hashed axis has `low` at zero, so one subtraction serves both kinds.

cdef enum:
    ANY = -1  # in place of a code, a side that was not kept
    SPREAD = 256  # values further apart than this on average are hashed

cdef enum Growth:
    POWER_OF_TWO  # lets one OR prove the range of a block
    DOUBLING
    SNUG  # for the labels of a grid with keys, where spare codes cost their square in every slice

cdef struct Axis:
    bint hashed
    int64_t low
    uint64_t size
    Interner values

cdef struct Values:
    const int64_t *first
    size_t count

cdef struct Occurring:
    int64_t *values  # those that some row had, in the order of their codes
    int64_t *place   # by code, the position in `values`
    size_t count


cdef inline bint covers(const Axis *axis, int64_t value) noexcept nogil:
    if axis.hashed:
        return find_bucket(&axis.values, value).successor - 1 < axis.size
    return <uint64_t>value - <uint64_t>axis.low < axis.size


cdef bint covers_all(const Axis *axis, const Occurring *occurring) noexcept nogil:
    cdef size_t i
    for i in range(occurring.count):
        if not covers(axis, occurring.values[i]):
            return False
    return True


cdef inline bint same_window(const Axis *one, const Axis *other) noexcept nogil:
    return not (one.hashed or other.hashed) and one.low == other.low and one.size == other.size


cdef uint64_t size_for(uint64_t needed, uint64_t outgrown, Growth growth) noexcept nogil:
    """A size that is a fixed share above the outgrown one, so that rebuilds stay few."""
    cdef int share = 3 if growth == SNUG and needed <= 128 else 0
    cdef uint64_t size = max(needed, outgrown + (outgrown >> share))
    if growth == POWER_OF_TWO:
        return <uint64_t>1 << bits_for(size)
    return max(size, needed + needed // 16)  # a first block seldom shows the very ends of a range


cdef Status fit_axis(
    Axis *axis, const Axis *old, const Occurring *held, Values coming, uint64_t rows,
    uint64_t spread, Growth growth,
) noexcept nogil:
    """Makes an axis with codes for the held values and the coming ones."""
    cdef int64_t value, least = INT64_MAX, most = INT64_MIN
    cdef size_t i, n = held.count + coming.count
    free_interner(&axis.values)
    for i in range(n):
        value = held.values[i] if i < held.count else coming.first[i - held.count]
        least, most = min(least, value), max(most, value)
    cdef uint64_t count, reach = <uint64_t>most - <uint64_t>least
    # Keeping clear of the ends of int64 means that no `low + code` can overflow.
    axis.hashed = (
        reach >= max(<uint64_t>SPREAD, min(2 * rows, <uint64_t>1 << 28))
        or least < INT64_MIN // 2
        or most > INT64_MAX // 2
    )
    if axis.hashed or reach >= spread * max(held.count, <size_t>1):
        if reserve(&axis.values, n):
            return NO_MEMORY
        for i in range(n):
            value = held.values[i] if i < held.count else coming.first[i - held.count]
            intern_key(&axis.values, value)
        axis.hashed |= reach >= spread * axis.values.count
    if axis.hashed:
        count = axis.values.count
        axis.low, axis.size = 0, size_for(count, 0 if growth == POWER_OF_TWO else count, growth)
        return OK if axis.size <= 1 << 30 else NO_MEMORY
    free_interner(&axis.values)
    if not old.hashed and covers(old, least) and covers(old, most):
        axis.low, axis.size = old.low, old.size
        return OK
    # A window that only slid, and did not grow, could be rebuilt for every block.
    axis.size = size_for(reach + 1, 0 if old.hashed else min(old.size, 2 * (reach + 1)), growth)
    axis.low = 0
    if least < 0 or <uint64_t>most >= axis.size:
        axis.low = least - <int64_t>(axis.size - 1 - reach) // 2
    return OK


cdef Status start_marking(Occurring *occurring, const Axis *axis) noexcept nogil:
    """Makes room to mark codes in `place`. The caller frees `values`."""
    occurring.values = <int64_t *>calloc(2 * axis.size + 1, sizeof(int64_t))
    if occurring.values == NULL:
        return NO_MEMORY
    occurring.place = occurring.values + axis.size + 1  # leaves a place for ANY
    return OK


cdef void list_marked(Occurring *occurring, const Axis *axis) noexcept nogil:
    cdef size_t code, count = 0
    for code in range(axis.size):
        if occurring.place[code]:
            occurring.place[code] = count
            occurring.values[count] = (
                <int64_t>axis.values.keys[code] if axis.hashed else axis.low + <int64_t>code
            )
            count += 1
    occurring.place[ANY], occurring.count = ANY, count


cdef Status recode(Occurring *occurring, Axis *axis) noexcept nogil:
    """Replaces the values with their codes on an axis that covers them."""
    cdef size_t i
    if axis.hashed:
        return intern_all(&axis.values, occurring.values, occurring.count, occurring.values)
    for i in range(occurring.count):
        occurring.values[i] -= axis.low
    return OK


cdef inline int64_t recoded(const Occurring *occurring, int64_t code) noexcept nogil:
    return ANY if code == ANY else occurring.values[occurring.place[code]]
