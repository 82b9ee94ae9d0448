# The amounts of (key, truth, prediction) cells, by code, in one of three layouts.
#
# With k codes for labels, cell (g, t, p) has the number (g*k + t)*k + p. Rows without keys all
# have the key code 0.

cdef enum Layout:
    GRID     # a slot for every cell
    CLASSES  # per class: hits, misses as the truth, misses as the prediction
    SPARSE   # hits per key and class, if there is room; then a slot for each other cell seen

cdef struct Plan:
    bint cells     # whether each cell is wanted, or only sums per class
    bint keyed
    bint weighted  # a weight may be zero, so slots record that they were touched
    bint real
    bint in_stretches  # whether a key stands for many adjacent rows
    uint64_t rows  # how many are coming: a histogram should not cost more to clear than to fill

cdef struct Histogram:
    Plan plan
    Layout layout
    Axis keys
    Axis labels
    int lane_bits     # a cell of a grid has 2**lane_bits slots
    size_t hit_slots  # those that come before the hashed cells
    Interner hashed_cells
    bint narrow  # whether a slot is a uint32, which takes half the cache, or an Amount
    void *slots
    uint8_t *touched
    size_t size


cdef void free_histogram(Histogram *histogram) noexcept nogil:
    free_interner(&histogram.keys.values)
    free_interner(&histogram.labels.values)
    free_interner(&histogram.hashed_cells)
    free(histogram.slots)
    free(histogram.touched)


cdef Status resize_slots(Histogram *histogram, size_t size) noexcept nogil:
    cdef size_t width = sizeof(uint32_t) if histogram.narrow else sizeof(Amount)
    if size > UINT32_MAX:  # slots have 32-bit numbers
        return NO_MEMORY
    cdef void *slots = calloc(max(size, <size_t>1), width)
    cdef uint8_t *touched = <uint8_t *>calloc(size + 1 if histogram.plan.weighted else 1, 1)
    if slots == NULL or touched == NULL:
        free(slots)
        free(touched)
        return NO_MEMORY
    if histogram.size:
        memcpy(slots, histogram.slots, histogram.size * width)
        memcpy(touched, histogram.touched, histogram.size if histogram.plan.weighted else 1)
    free(histogram.slots)
    free(histogram.touched)
    histogram.slots, histogram.touched, histogram.size = slots, touched, size
    return OK


cdef Status reserve_cells(Histogram *histogram, size_t more) noexcept nogil:
    cdef size_t count = histogram.hashed_cells.count, needed = histogram.hit_slots + count + more
    if reserve(&histogram.hashed_cells, more):
        return NO_MEMORY
    return OK if needed <= histogram.size else resize_slots(histogram, needed + count)


cdef inline Amount amount_in(const Histogram *histogram, size_t slot) noexcept nogil:
    cdef Amount amount
    if histogram.narrow:
        amount.whole = (<const uint32_t *>histogram.slots)[slot]
        return amount
    return (<const Amount *>histogram.slots)[slot]


cdef inline void add_to_slot(Histogram *histogram, size_t slot, Amount amount) noexcept nogil:
    if histogram.narrow:
        (<uint32_t *>histogram.slots)[slot] += <uint32_t>amount.whole
        return
    add_amount(<Amount *>histogram.slots + slot, amount, histogram.plan.real)
    if histogram.plan.weighted:
        histogram.touched[slot] = True


cdef inline void add_entry(
    Histogram *histogram, int64_t key, int64_t truth, int64_t pred, Amount amount
) noexcept nogil:
    cdef uint64_t k = histogram.labels.size, line = key * k + truth
    cdef size_t number
    if histogram.layout == GRID:
        add_to_slot(histogram, (line * k + pred) << histogram.lane_bits, amount)
    elif truth == pred and histogram.hit_slots:
        add_to_slot(histogram, line, amount)
    elif histogram.layout == SPARSE:
        number = intern_key(&histogram.hashed_cells, line * k + pred)
        add_to_slot(histogram, histogram.hit_slots + number, amount)
    else:
        if truth != ANY:
            add_to_slot(histogram, k + truth, amount)
        if pred != ANY:
            add_to_slot(histogram, 2 * k + pred, amount)
