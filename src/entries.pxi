# Reads a histogram's occupied entries, a batch at a time.
#
# Which entries are occupied is as good as random, so these loops avoid branching on it.

cdef enum:
    BATCH = 512
    GRID_BITS = 26  # no grid has more than 2**GRID_BITS cells

cdef struct Entries:
    size_t following  # the number of the entry to look at next; zero to begin
    size_t count
    uint32_t numbers[BATCH]
    int32_t keys[BATCH]
    int32_t truth[BATCH]
    int32_t pred[BATCH]
    Amount amounts[BATCH]


cdef inline size_t entry_count(const Histogram *histogram) noexcept nogil:
    if histogram.layout == GRID:
        return histogram.size >> histogram.lane_bits
    if histogram.layout == CLASSES:
        return 3 * histogram.labels.size
    return histogram.hit_slots + histogram.hashed_cells.count


cdef inline bint is_used(const Histogram *histogram, size_t slot) noexcept nogil:
    if histogram.plan.weighted:
        return histogram.touched[slot] != 0
    return amount_in(histogram, slot).whole != 0


cdef inline size_t pick_used(
    Histogram histogram, size_t start, size_t stop, Entries *entries, int lane_bits
) noexcept nogil:
    cdef size_t at, slot, count = 0
    cdef Amount amount
    cdef bint used
    for at in range(start, stop):
        amount, used = amount_in(&histogram, at << lane_bits), is_used(&histogram, at << lane_bits)
        for slot in range((at << lane_bits) + 1, (at + 1) << lane_bits):
            add_amount(&amount, amount_in(&histogram, slot), histogram.plan.real)
            used |= is_used(&histogram, slot)
        entries.numbers[count], entries.amounts[count] = <uint32_t>at, amount
        count += used
    return count


cdef void name_grid_entries(Entries *entries, uint32_t k) noexcept nogil:
    # For numbers below 2**GRID_BITS, this multiplication and shift divide by k exactly.
    cdef int shift = GRID_BITS + bits_for(k)
    cdef uint32_t line, key, inverse = <uint32_t>((<uint64_t>1 << shift) // k + 1)
    cdef size_t i
    for i in range(entries.count):
        line = <uint32_t>(<uint64_t>entries.numbers[i] * inverse >> shift)
        key = <uint32_t>(<uint64_t>line * inverse >> shift)
        entries.keys[i], entries.truth[i] = key, line - key * k
        entries.pred[i] = entries.numbers[i] - line * k


cdef void name_other_entries(const Histogram *histogram, Entries *entries) noexcept nogil:
    cdef uint64_t at, cell, k = histogram.labels.size
    cdef int64_t key, truth, pred
    cdef size_t i
    for i in range(entries.count):
        at, key = entries.numbers[i], 0
        if at < histogram.hit_slots:
            if at >= k:
                key = <uint32_t>at // <uint32_t>k
            truth = pred = at - key * k
        elif histogram.layout == SPARSE:
            cell = histogram.hashed_cells.keys[at - histogram.hit_slots]
            truth, pred = cell // k, cell % k
            if <uint64_t>truth >= k:
                key, truth = <uint64_t>truth // k, <uint64_t>truth % k
        elif at < 2 * k:
            truth, pred = at - k, ANY
        else:
            truth, pred = ANY, at - 2 * k
        entries.keys[i] = <int32_t>key
        entries.truth[i], entries.pred[i] = <int32_t>truth, <int32_t>pred


cdef bint next_entries(const Histogram *histogram, Entries *entries) noexcept nogil:
    """Reads the next batch, which may be empty. False after the last."""
    cdef size_t start = entries.following, stop = min(start + BATCH, entry_count(histogram))
    if start == stop:
        return False
    entries.following = stop
    if histogram.lane_bits:
        entries.count = pick_used(histogram[0], start, stop, entries, histogram.lane_bits)
    else:  # the constant removes the loop over lanes
        entries.count = pick_used(histogram[0], start, stop, entries, 0)
    if histogram.layout == GRID:
        name_grid_entries(entries, <uint32_t>histogram.labels.size)
    else:
        name_other_entries(histogram, entries)
    return True


cdef struct Census:
    Occurring keys
    Occurring labels
    size_t entries


cdef void mark_by_entry(const Histogram *histogram, Census *census) noexcept nogil:
    cdef int64_t *keys = census.keys.place
    cdef int64_t *labels = census.labels.place
    cdef Entries entries
    cdef size_t i, n
    entries.following = 0
    while next_entries(histogram, &entries):
        n = entries.count
        for i in range(n):
            keys[entries.keys[i]] = labels[entries.truth[i]] = labels[entries.pred[i]] = True
        census.entries += n


cdef Status mark_by_key(Histogram grid, Census *census) noexcept nogil:
    """Lays the keys' matrices over one another, which the compiler does with vectors."""
    cdef size_t key, cell, k = grid.labels.size
    cdef uint32_t used, count
    cdef uint32_t *overlay = <uint32_t *>calloc(k * k, sizeof(uint32_t))
    if overlay == NULL:
        return NO_MEMORY
    for key in range(grid.keys.size):
        count = 0
        for cell in range(k * k):
            used = is_used(&grid, key * k * k + cell)
            overlay[cell] |= used
            count += used
        census.keys.place[key] = count
        census.entries += count
    for cell in range(k * k):
        if overlay[cell]:
            census.labels.place[cell // k] = census.labels.place[cell % k] = True
    free(overlay)
    return OK


cdef Status take_census(const Histogram *histogram, Census *census) noexcept nogil:
    """Finds the keys and labels that occur. Whatever the outcome, the caller frees the census."""
    memset(census, 0, sizeof(Census))
    if start_marking(&census.keys, &histogram.keys):
        return NO_MEMORY
    if start_marking(&census.labels, &histogram.labels):
        return NO_MEMORY
    if histogram.layout != GRID or histogram.lane_bits or histogram.keys.size <= 1:
        mark_by_entry(histogram, census)
    elif mark_by_key(histogram[0], census):
        return NO_MEMORY
    list_marked(&census.keys, &histogram.keys)
    list_marked(&census.labels, &histogram.labels)
    return OK


cdef void free_census(Census *census) noexcept nogil:
    free(census.keys.values)
    free(census.labels.values)
