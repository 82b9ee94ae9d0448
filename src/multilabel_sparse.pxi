# Counts two CSR structures, whose entries may come in any order and more than once.

cdef struct Csr:
    const void *starts
    const void *entries
    Py_ssize_t entry_count

cdef struct ColumnState:
    # The stamp of the last row that listed the column, on each side. These find the entries that
    # the sides share and those listed twice.
    uint32_t truth_row
    uint32_t pred_row
    Amount outcomes[3]  # false positives, false negatives, true positives

cdef struct SparseWalk:
    Csr sides[2]
    ColumnState *states
    uint32_t stamp  # counts the rows walked
    # Only for slices: by column a bit for each outcome that occurred, and the columns with any.
    uint8_t *occurred
    int32_t *met
    Py_ssize_t met_count


cdef inline bint entries_of_row(
    const Csr *side, Py_ssize_t row, const index_t **begin, const index_t **end
) noexcept nogil:
    cdef int64_t start, stop
    if not bounds_of_row(<const index_t *>side.starts, row, side.entry_count, &start, &stop):
        return False
    begin[0], end[0] = <const index_t *>side.entries + start, <const index_t *>side.entries + stop
    return True


cdef inline void fetch_rows_ahead(
    const Csr *side, const int64_t *order, index_t width
) noexcept nogil:
    cdef const index_t *starts = <const index_t *>side.starts
    fm_prefetch(<uintptr_t>&starts[order[<int>LOOKAHEAD]])
    fm_prefetch(<uintptr_t>side.entries + <uintptr_t>starts[order[LOOKAHEAD // 2]] * width)


cdef inline void note_outcome(SparseWalk *walk, uint64_t column, uint8_t bit) noexcept nogil:
    walk.met[walk.met_count] = <int32_t>column
    walk.met_count += (walk.occurred[column] == 0) & (bit != 0)
    walk.occurred[column] |= bit


cdef inline Status add_sparse_rows(
    IndicatorJob job, SparseWalk *shared, RowSet rows, index_t width, bint real, bint sliced
) noexcept nogil:
    """Adds rows to the columns' states. `width` is the size of an index, and selects its type."""
    cdef SparseWalk walk = shared[0]
    cdef const index_t *t_begin = NULL
    cdef const index_t *t_end = NULL
    cdef const index_t *p_begin = NULL
    cdef const index_t *p_end = NULL
    cdef uint64_t column, hits, predicted, true, k = job.columns
    cdef ColumnState *state
    cdef bint hit, false_alarm
    cdef Py_ssize_t i, at, row
    # Whole sums can count every prediction and have the hits taken off at the end. That is not
    # exact for floats, and does not tell a false positive of zero weight from none.
    cdef bint second_look = real or sliced
    cdef Amount weight, share
    weight.whole = 1
    for i in range(rows.count):
        row = rows.order[i] if sliced else i
        if sliced:
            fetch_rows_ahead(&walk.sides[0], rows.order + i, width)
            fetch_rows_ahead(&walk.sides[1], rows.order + i, width)
        if not entries_of_row[index_t](&walk.sides[0], row, &t_begin, &t_end):
            return UNREADABLE
        if not entries_of_row[index_t](&walk.sides[1], row, &p_begin, &p_end):
            return UNREADABLE
        if job.weights != NULL:
            weight = job.weights[row]
        walk.stamp += 1
        hits = predicted = true = 0
        for at in range(p_end - p_begin):
            column = p_begin[at]
            if column >= k:
                return UNREADABLE
            state = &walk.states[column]
            if state.pred_row != walk.stamp:
                state.pred_row = walk.stamp
                predicted += 1
                if not second_look:
                    state.outcomes[0].whole += weight.whole
        for at in range(t_end - t_begin):
            column = t_begin[at]
            if column >= k:
                return UNREADABLE
            state = &walk.states[column]
            if state.truth_row != walk.stamp:
                state.truth_row = walk.stamp
                hit = state.pred_row == walk.stamp
                add_amount(&state.outcomes[1 + hit], weight, real)
                hits += hit
                true += 1
                if sliced:
                    note_outcome(&walk, column, 1 << (<int>FN + hit))
        for at in range(p_end - p_begin if second_look else 0):
            column = p_begin[at]
            if column >= k:
                return UNREADABLE
            state = &walk.states[column]
            false_alarm = state.truth_row != walk.stamp
            share.whole = weight.whole * false_alarm  # all bits zero is also the float zero
            add_amount(&state.outcomes[0], share, real)
            state.truth_row = walk.stamp
            if sliced:
                note_outcome(&walk, column, false_alarm << <int>FP)
        if job.by_row != NULL:
            record_row(&job, row, true, predicted, hits)
    for column in range(0 if second_look else k):
        walk.states[column].outcomes[0].whole -= walk.states[column].outcomes[2].whole
    shared[0] = walk
    return OK


cdef open_sparse(
    IndicatorJob *job, SparseWalk *walk, const index_t[::1] t_starts, const index_t[::1] t_columns,
    const index_t[::1] p_starts, const index_t[::1] p_columns, Py_ssize_t columns, weights, by_row,
):
    """Returns what must be kept alive while the job runs."""
    if t_starts.shape[0] != p_starts.shape[0] or t_starts.shape[0] == 0:
        raise Unreadable("the row pointers do not fit the number of rows")
    if t_starts.shape[0] > UINT32_MAX:
        raise ValueError("a sparse matrix may have at most 2**32 - 2 rows")
    memset(walk, 0, sizeof(SparseWalk))
    walk.sides[0] = Csr(&t_starts[0], &t_columns[0], t_columns.shape[0])
    walk.sides[1] = Csr(&p_starts[0], &p_columns[0], p_columns.shape[0])
    states = np.zeros((columns, sizeof(ColumnState) // 8), np.uint64)
    walk.states = <ColumnState *>address(states)
    return states, open_job(job, t_starts.shape[0] - 1, columns, weights, by_row)


def count_sparse(
    const index_t[::1] t_starts, const index_t[::1] t_columns, const index_t[::1] p_starts,
    const index_t[::1] p_columns, Py_ssize_t columns, weights, by_row,
):
    """Counts the positions listed in two CSR structures. True negatives are not counted."""
    cdef IndicatorJob job
    cdef SparseWalk walk
    cdef Status status
    cdef index_t width = sizeof(index_t)
    cdef Py_ssize_t column, i
    pinned = open_sparse(
        &job, &walk, t_starts, t_columns, p_starts, p_columns, columns, weights, by_row
    )
    counts = zero_counts(&job)
    cdef Amount *sums = <Amount *>address(counts)
    with nogil:
        if job.real:  # a constant gives each kind its own copy of the loop
            status = add_sparse_rows(job, &walk, RowSet(NULL, job.rows), width, True, False)
        else:
            status = add_sparse_rows(job, &walk, RowSet(NULL, job.rows), width, False, False)
        for column in range(columns):
            for i in range(3):
                sums[(FP + i) * columns + column] = walk.states[column].outcomes[i]
    check(status)
    return counts


cdef struct Gaps:
    # A column's true negatives are the rows between those that list it.
    bint wanted
    Py_ssize_t start  # the place in the slice where the current gap began
    double weight     # of the gaps before it


cdef inline void close_gap(
    Gaps *gaps, const double *tree, Py_ssize_t n, Py_ssize_t stop
) noexcept nogil:
    """Adds the weight of the gap that ends at `stop`, from a few nodes and with no subtraction."""
    cdef Py_ssize_t left = n + gaps.start, right = n + stop
    while left < right:
        if left & 1:
            gaps.weight += tree[left]
        if right & 1:
            gaps.weight += tree[right - 1]
        left, right = (left + 1) >> 1, right >> 1
    gaps.start = stop + 1


cdef Status list_true_negatives(
    const IndicatorJob *job, const SparseWalk *walk, SliceListing listing, index_t width, Gaps *gaps,
    double *tree,
) noexcept nogil:
    """Lists them wherever taking the other outcomes from the total would lose digits."""
    cdef Py_ssize_t i, at, side, n = listing.rows.count
    cdef const index_t *begin = NULL
    cdef const index_t *end = NULL
    cdef const Amount *others
    cdef uint64_t column
    cdef double scale = 0
    cdef bint any_wanted = False
    cdef Amount amount
    # The weights are the leaves of a tree in which node i is the sum of nodes 2i and 2i + 1.
    for i in range(n):
        tree[n + i] = job.weights[listing.rows.order[i]].real
        scale += fabs(tree[n + i])
    for i in range(n - 1, 0, -1):
        tree[i] = tree[2 * i] + tree[2 * i + 1]
    for i in range(walk.met_count):
        others = walk.states[walk.met[i]].outcomes
        # The caller draws the line at 2**-8. The margin covers its different rounding.
        if tree[1] - others[0].real - others[1].real - others[2].real <= scale / 128:
            gaps[walk.met[i]] = Gaps(True, 0, 0)
            any_wanted = True
    for i in range(n if any_wanted else 0):
        for side in range(2):
            if not entries_of_row[index_t](&walk.sides[side], listing.rows.order[i], &begin, &end):
                return UNREADABLE
            for at in range(end - begin):
                column = begin[at]
                if column >= <uint64_t>job.columns:
                    return UNREADABLE
                if gaps[column].wanted:
                    close_gap(&gaps[column], tree, n, i)
    for i in range(walk.met_count if any_wanted else 0):
        column = walk.met[i]
        if gaps[column].wanted:
            close_gap(&gaps[column], tree, n, n)
            amount.real, gaps[column].wanted = gaps[column].weight, False
            listing.append(column, TN, amount)
    return OK


cdef void list_met_columns(SparseWalk *walk, SliceListing listing) noexcept nogil:
    """Lists a slice's outcomes, and clears them for the next slice."""
    cdef Py_ssize_t i, column, outcome
    for i in range(walk.met_count):
        column = walk.met[i]
        for outcome in range(<int>FP, <int>TP + 1):
            if walk.occurred[column] >> outcome & 1:
                listing.append(column, outcome, walk.states[column].outcomes[outcome - FP])
        memset(&walk.states[column], 0, sizeof(ColumnState))
        walk.occurred[column] = 0
    walk.met_count = 0


def count_sparse_slices(
    const index_t[::1] t_starts, const index_t[::1] t_columns, const index_t[::1] p_starts,
    const index_t[::1] p_columns, Py_ssize_t columns, weights, by_row, slices, Py_ssize_t n_slices,
):
    """Lists each slice's outcomes, with the true negatives of float weights where those are few."""
    cdef IndicatorJob job
    cdef SparseWalk walk
    cdef Status status = OK
    cdef index_t width = sizeof(index_t)
    pinned = open_sparse(
        &job, &walk, t_starts, t_columns, p_starts, p_columns, columns, weights, by_row
    )
    cdef SliceListing listing = SliceListing(slices, n_slices, job.rows, columns, job.real)
    occurred, met = np.zeros(columns, np.uint8), np.empty(columns + 1, np.int32)
    walk.occurred, walk.met = <uint8_t *>address(occurred), <int32_t *>address(met)
    gap_memory = np.zeros(columns * sizeof(Gaps) * job.real, np.uint8)
    tree_memory = np.empty(2 * job.rows * job.real, np.float64)
    cdef Gaps *gaps = <Gaps *>address(gap_memory)
    cdef double *tree = <double *>address(tree_memory)
    with nogil:
        while status == OK and listing.next_slice():
            status = add_sparse_rows(job, &walk, listing.rows, width, job.real, True)
            listing.reserve(4 * walk.met_count)
            if job.real and status == OK:
                status = list_true_negatives(&job, &walk, listing, width, gaps, tree)
            list_met_columns(&walk, listing)
    check(status)
    return listing.arrays()
