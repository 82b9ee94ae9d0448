# Turns a histogram into NumPy arrays, and cells into each label's outcomes.

cdef enum:
    CELLS_WORTH_A_THREAD = 1 << 18


cdef tuple export(const Histogram *histogram, run):
    """`run` is like `map`, and may use threads."""
    cdef Census census
    cdef Listing listing
    dtype = np.float64 if histogram.plan.real else np.int64
    try:
        check(take_census(histogram, &census))
        labels = values_of(&census.labels)
        if not histogram.plan.cells:
            sums = np.zeros((3, census.labels.count), dtype)
            sum_by_class(histogram, &census.labels, <Amount *>address(sums))
            return labels, sums[0], sums[1], sums[2]
        amounts = np.empty(census.entries, dtype)
        if not histogram.plan.keyed:
            places = np.empty((2, census.entries), np.int64)
            list_cells(
                histogram, &census, 0, entry_count(histogram), <int64_t *>address(places),
                <Amount *>address(amounts),
            )
            return labels, places[0], places[1], amounts
        places = np.empty((3, census.entries), np.int32)
        listing = Listing.__new__(Listing)
        listing.histogram, listing.census = histogram, &census
        listing.places, listing.amounts = <int32_t *>address(places), <Amount *>address(amounts)
        list(run(listing.fill, listing.parts()))
        return labels, values_of(&census.keys), places[2], places[0], places[1], amounts
    finally:
        free_census(&census)


@cython.final
@cython.internal
cdef class Listing:
    """Lists the cells of a large grid in two halves, which threads can take."""
    cdef const Histogram *histogram
    cdef const Census *census
    cdef int32_t *places
    cdef Amount *amounts

    cdef list parts(self):
        """For each part, its range of entries and the number of cells before it."""
        cdef Histogram grid = self.histogram[0]
        cdef size_t slot, before = 0, count = entry_count(&grid), middle = count // (2 * BATCH) * BATCH
        if grid.lane_bits or count < CELLS_WORTH_A_THREAD:
            return [(0, count, 0)]
        for slot in range(middle):
            before += is_used(&grid, slot)
        return [(0, middle, 0), (middle, count, before)]

    def fill(self, part):
        cdef size_t start, stop, before
        start, stop, before = part
        with nogil:
            list_cells(
                self.histogram, self.census, start, stop, self.places + before, self.amounts + before
            )


cdef values_of(const Occurring *occurring):
    values = np.empty(occurring.count, np.int64)
    memcpy(address(values), occurring.values, occurring.count * sizeof(int64_t))
    return values


cdef void list_cells(
    const Histogram *histogram, const Census *census, size_t start, size_t stop, index_t *places,
    Amount *amounts,
) noexcept nogil:
    """`places` has a row for the truth, one for the prediction, and one for any key."""
    cdef size_t i, cell = 0, n = census.entries
    cdef const int64_t *labels = census.labels.place
    cdef const int64_t *keys = census.keys.place
    cdef Entries entries
    entries.following = start
    while entries.following < stop and next_entries(histogram, &entries):
        for i in range(entries.count):
            places[cell + i] = <index_t>labels[entries.truth[i]]
            places[n + cell + i] = <index_t>labels[entries.pred[i]]
        for i in range(entries.count if histogram.plan.keyed else 0):
            places[2 * n + cell + i] = <index_t>keys[entries.keys[i]]
        memcpy(amounts + cell, entries.amounts, entries.count * sizeof(Amount))
        cell += entries.count


cdef inline void add_outcomes(
    Amount *sums, size_t plane, int64_t truth, int64_t pred, Amount amount, bint real
) noexcept nogil:
    """`sums` has planes of true positives, false positives and false negatives."""
    cdef uint64_t miss = -<uint64_t>(truth != pred)  # a mask, as a branch would be mispredicted
    if truth != ANY:
        add_amount(&sums[truth + (2 * plane & miss)], amount, real)
    if pred != ANY:
        amount.whole &= miss
        add_amount(&sums[plane + pred], amount, real)


cdef void sum_by_class(
    const Histogram *histogram, const Occurring *labels, Amount *sums
) noexcept nogil:
    cdef Entries entries
    cdef size_t i
    entries.following = 0
    while next_entries(histogram, &entries):
        for i in range(entries.count):
            add_outcomes(
                sums, labels.count, labels.place[entries.truth[i]], labels.place[entries.pred[i]],
                entries.amounts[i], histogram.plan.real,
            )


cdef Status sum_cells(
    const ArrayView *inputs, bint sliced, uint64_t n_slices, uint64_t k, bint real, Amount *sums,
    uint8_t *present,
) noexcept nogil:
    cdef int64_t spare[4][BLOCK]
    cdef Py_ssize_t start = 0
    cdef Block block
    cdef uint64_t t, p, g = 0
    cdef size_t i, n
    while start < inputs[0].length:
        n = min(BLOCK, inputs[0].length - start)
        block.truth = read_integers(&inputs[<int>TRUTH], start, NULL, n, spare[0])
        block.pred = read_integers(&inputs[<int>PRED], start, NULL, n, spare[1])
        block.keys = read_integers(&inputs[<int>KEYS], start, NULL, n, spare[2]) if sliced else NULL
        block.amounts = read_amounts(&inputs[<int>WEIGHTS], start, n, real, <Amount *>spare[3])
        if block.truth == NULL or block.pred == NULL or (sliced and block.keys == NULL):
            return UNREADABLE
        for i in range(n):
            t, p = block.truth[i], block.pred[i]
            if sliced:
                g = block.keys[i]
            if t >= k or p >= k or g >= n_slices:
                return UNREADABLE
            add_outcomes(sums, n_slices * k, g * k + t, g * k + p, block.amounts[i], real)
            present[g * k + t] = present[g * k + p] = True
        start += n
    return OK


def sum_outcomes(slices, truth, pred, amounts, Py_ssize_t n_slices, Py_ssize_t n_labels):
    """Each slice's and label's outcomes, from cells given by their places. `slices` may be None.

    Returns the true positives, false positives and false negatives, of shape (3, n_slices,
    n_labels), and whether any cell of the slice has the label on either side.
    """
    cdef ArrayView inputs[4]
    cdef bint sliced = slices is not None, real = amounts.dtype.kind == "f"
    cdef Status status
    cdef int side
    pinned = []
    for side, array in enumerate((truth, pred, slices if sliced else truth, amounts)):
        pinned.append(open_view(&inputs[side], array))
        if inputs[side].length != inputs[0].length:
            raise ValueError("the arrays of cells differ in length")
    sums = np.zeros((3, n_slices, n_labels), np.float64 if real else np.int64)
    present = np.zeros((n_slices, n_labels), np.bool_)
    cdef Amount *to_sums = <Amount *>address(sums)
    cdef uint8_t *to_present = <uint8_t *>address(present)
    with nogil:
        status = sum_cells(inputs, sliced, n_slices, n_labels, real, to_sums, to_present)
    check(status)
    return sums, present
