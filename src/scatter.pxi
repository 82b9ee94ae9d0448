# Adds a block of rows to a histogram: first each row's slot, then the additions.

cdef enum Input:
    TRUTH, PRED, KEYS, WEIGHTS

cdef struct Block:
    const int64_t *truth
    const int64_t *pred
    const int64_t *keys    # NULL if the rows have none
    const Amount *amounts  # NULL if each row counts once
    size_t n

cdef struct Workspace:
    int64_t labels[2 * BLOCK]  # the truth, then the predictions
    int64_t keys[BLOCK]
    int64_t codes[3 * BLOCK]  # in the order of `Input`
    int64_t cells[BLOCK]
    uint32_t by_truth[BLOCK]
    uint32_t by_pred[BLOCK]
    Amount amounts[BLOCK]
    uint32_t picks[BLOCK]
    # Where the next block of each input starts, and the bytes between two of its rows.
    uintptr_t ahead[4]
    Py_ssize_t step[4]


cdef inline void add_row(
    Histogram *histogram, const Workspace *work, const Amount *amounts, size_t row, bint twice
) noexcept nogil:
    cdef Amount amount
    amount.whole = 1 if amounts == NULL else amounts[row].whole
    add_to_slot(histogram, work.by_truth[row], amount)
    if twice:
        add_to_slot(histogram, work.by_pred[row], amount)


cdef inline void scatter_as(
    const Histogram *histogram, const Workspace *work, const Amount *amounts, size_t n, bint twice,
    bint narrow, bint weighted, bint real,
) noexcept nogil:
    """Adds to the slots. This loop leaves memory idle, so it also fetches the next block."""
    cdef size_t i, start = 0
    cdef bint keyed = work.step[<int>KEYS] != 0
    cdef Histogram local
    local.slots, local.touched = histogram.slots, histogram.touched
    local.narrow, local.plan.weighted, local.plan.real = narrow, weighted, real
    while start + 8 <= n:
        fetch_ahead(work, TRUTH, start)
        fetch_ahead(work, PRED, start)
        if keyed:
            fetch_ahead(work, KEYS, start)
        if weighted:
            fetch_ahead(work, WEIGHTS, start)
        for i in range(8):
            add_row(&local, work, amounts, start + i, twice)
        start += 8
    for i in range(start, n):
        add_row(&local, work, amounts, i, twice)


cdef inline void fetch_ahead(const Workspace *work, int side, size_t row) noexcept nogil:
    fm_prefetch(work.ahead[side] + row * work.step[side])


cdef void scatter(
    const Histogram *histogram, const Workspace *work, const Amount *amounts, size_t n
) noexcept nogil:
    """Constants give the common cases copies of the loop that have no branches."""
    cdef bint twice = histogram.layout == CLASSES, narrow = histogram.narrow
    cdef const Plan *plan = &histogram.plan
    if narrow and amounts == NULL and twice:
        scatter_as(histogram, work, NULL, n, True, True, False, False)
    elif narrow and amounts == NULL:
        scatter_as(histogram, work, NULL, n, False, True, False, False)
    elif plan.real and amounts != NULL and not twice:
        scatter_as(histogram, work, amounts, n, False, False, True, True)
    elif plan.weighted and amounts != NULL:
        scatter_as(histogram, work, amounts, n, twice, False, True, plan.real)
    else:
        scatter_as(histogram, work, amounts, n, twice, narrow, False, False)


cdef bint find_sparse_slots(
    const Histogram *histogram, Block block, Workspace *work, size_t *hashed
) noexcept nogil:
    """Gives hits their slots, and lists the other rows with the numbers of their cells."""
    cdef uint64_t t, p, g = 0, k = histogram.labels.size, keys = histogram.keys.size
    cdef uint64_t low = histogram.labels.low, key_low = histogram.keys.low
    cdef bint hash_hits = histogram.hit_slots == 0
    cdef size_t i, listed = 0
    for i in range(block.n):
        t, p = block.truth[i] - low, block.pred[i] - low
        if block.keys != NULL:
            g = block.keys[i] - key_low
        if t >= k or p >= k or g >= keys:
            return False
        work.by_truth[i] = <uint32_t>(g * k + t)
        work.picks[listed], work.cells[listed] = <uint32_t>i, (g * k + t) * k + p
        listed += (t != p) | hash_hits
    hashed[0] = listed
    return True


cdef bint find_slots(
    const Histogram *histogram, Block block, Workspace *work, size_t *hashed
) noexcept nogil:
    """False if a key or a label has no code."""
    cdef fm_window labels = fm_window(histogram.labels.low, <uint32_t>histogram.labels.size)
    cdef fm_window keys = fm_window(histogram.keys.low, <uint32_t>histogram.keys.size)
    if histogram.slots == NULL:
        return False
    if histogram.layout == GRID:
        return loops.grid_slots(
            block.keys, block.truth, block.pred, block.n, keys, labels, histogram.lane_bits,
            work.by_truth,
        )
    if histogram.layout == CLASSES:
        return loops.class_slots(
            block.truth, block.pred, block.n, labels, work.by_truth, work.by_pred
        )
    return find_sparse_slots(histogram, block, work, hashed)


cdef Status hash_cells(Histogram *histogram, Workspace *work, size_t n) noexcept nogil:
    cdef size_t i
    if reserve_cells(histogram, n):
        return NO_MEMORY
    if intern_all(&histogram.hashed_cells, work.cells, n, work.cells):
        return NO_MEMORY
    for i in range(n):
        work.by_truth[work.picks[i]] = <uint32_t>(histogram.hit_slots + work.cells[i])
    return OK


cdef inline Status hash_values(
    Axis *axis, const int64_t **values, size_t n, int64_t *codes
) noexcept nogil:
    """If the axis is hashed, points `values` at their codes."""
    if not axis.hashed:
        return OK
    cdef Status status = intern_all(&axis.values, values[0], n, codes)
    values[0] = codes
    return status


cdef Status add_block(Histogram *histogram, Block block, Workspace *work) noexcept nogil:
    cdef Block coded
    cdef Status status
    cdef size_t hashed = 0, n = block.n
    while True:
        coded = block
        if (
            hash_values(&histogram.labels, &coded.truth, n, work.codes)
            or hash_values(&histogram.labels, &coded.pred, n, work.codes + BLOCK)
            or hash_values(&histogram.keys, &coded.keys, n, work.codes + 2 * BLOCK)
        ):
            return NO_MEMORY
        if find_slots(histogram, coded, work, &hashed):
            break
        # From here on the values are a copy, so the next attempt sees what was made room for.
        memcpy(work.codes, block.truth, n * sizeof(int64_t))
        memcpy(work.codes + n, block.pred, n * sizeof(int64_t))
        memcpy(work.labels, work.codes, 2 * n * sizeof(int64_t))
        block.truth, block.pred = work.labels, work.labels + n
        if block.keys != NULL:
            block.keys = <const int64_t *>memmove(work.keys, block.keys, n * sizeof(int64_t))
        status = rebuild(histogram, Values(block.keys, n), Values(block.truth, 2 * n), False)
        if status:
            return status
    if histogram.layout == SPARSE and hash_cells(histogram, work, hashed):
        return NO_MEMORY
    scatter(histogram, work, block.amounts, n)
    return OK


cdef inline bint lies_ready(const ArrayView *side) noexcept nogil:
    """Whether the labels themselves are in memory: adjacent, aligned and in native order."""
    return (
        side.lookup == NULL and not side.swapped and side.stride == side.width
        and <uintptr_t>side.data & (side.width - 1) == 0
    )


cdef Py_ssize_t add_at_own_width(
    Histogram *histogram, const ArrayView *sides, Py_ssize_t start, Py_ssize_t n
) noexcept nogil:
    """Adds narrow labels to a small grid without widening them. Returns how many rows it took."""
    if (
        histogram.slots == NULL or histogram.layout != GRID or histogram.size > FM_SMALL_GRID
        or not histogram.narrow or histogram.plan.keyed or histogram.labels.hashed
        or sides[0].kind != sides[1].kind or not (lies_ready(&sides[0]) and lies_ready(&sides[1]))
    ):
        return 0
    return loops.add_to_small_grid(
        sides[0].kind, sides[0].data + start * sides[0].width, sides[1].data + start * sides[1].width,
        n, fm_window(histogram.labels.low, <uint32_t>histogram.labels.size), histogram.lane_bits,
        <uint32_t *>histogram.slots,
    )
