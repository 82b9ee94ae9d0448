# Counts (truth, prediction) pairs in one pass, finding the labels as it goes.

cdef enum:
    STRETCH = 8 * BLOCK  # rows offered to the shortcuts at a time
    RUN_LIMIT = BLOCK - 32  # more runs than this in a stretch cost more than its rows
    RUN_RETRY = 32  # stretches to wait before looking for runs again

cdef struct Workspace:
    int64_t labels[2 * BLOCK]  # the truth, then the predictions
    int64_t codes[2 * BLOCK]
    uint64_t by_truth[BLOCK]
    uint64_t by_pred[BLOCK]
    Amount amounts[BLOCK]
    uint32_t picks[BLOCK]
    # Where the next block of each input starts, and the bytes between two of its rows.
    uintptr_t ahead[3]
    Py_ssize_t step[3]


cdef inline void add_row(
    Table *table, const Workspace *work, const Amount *amounts, size_t row, bint twice
) noexcept nogil:
    cdef Amount amount
    amount.whole = 1 if amounts == NULL else amounts[row].whole
    add_to_slot(table, work.by_truth[row], amount)
    if twice:
        add_to_slot(table, work.by_pred[row], amount)


cdef inline void scatter_as(
    Table table, const Workspace *work, const Amount *amounts, size_t n, bint twice, bint weighted,
    bint real,
) noexcept nogil:
    """Adds to the slots. This loop leaves memory idle, so it also fetches the next block."""
    cdef size_t i, start = 0
    table.plan.weighted, table.plan.real = weighted, real
    while start + 8 <= n:
        for i in range(<size_t>2 + weighted):
            fm_prefetch(work.ahead[i] + start * work.step[i])
        for i in range(8):
            add_row(&table, work, amounts, start + i, twice)
        start += 8
    for i in range(start, n):
        add_row(&table, work, amounts, i, twice)


cdef void scatter(
    const Table *table, const Workspace *work, const Amount *amounts, size_t n
) noexcept nogil:
    """Constants give the common cases copies of the loop that have no branches."""
    cdef bint twice = table.layout == CLASSES
    if amounts == NULL and twice:
        scatter_as(table[0], work, NULL, n, True, False, False)
    elif amounts == NULL:
        scatter_as(table[0], work, NULL, n, False, False, False)
    elif table.plan.real and not twice:
        scatter_as(table[0], work, amounts, n, False, True, True)
    else:
        scatter_as(table[0], work, amounts, n, twice, table.plan.weighted, table.plan.real)


cdef Status place_misses(Table *table, Workspace *work, size_t n) noexcept nogil:
    """Turns the class slots of a block's misses into slots of their own cells."""
    cdef size_t i, row, misses = 0, plane = <size_t>1 << table.bits
    for i in range(n):
        work.picks[misses] = <uint32_t>i
        misses += work.by_truth[i] >= plane
    for i in range(misses):
        row = work.picks[i]
        work.codes[i] = miss_key(work.by_truth[row] - plane, work.by_pred[row] & (plane - 1))
    if reserve_misses(table, misses) or intern_all(&table.misses, work.codes, misses, work.codes):
        return NO_MEMORY
    for i in range(misses):
        work.by_truth[work.picks[i]] = plane + work.codes[i]
    return OK


cdef Status add_block(
    Table *table, const int64_t *truth, const int64_t *pred, const Amount *amounts, size_t n,
    Workspace *work,
) noexcept nogil:
    cdef const int64_t *t
    cdef const int64_t *p
    while True:
        t, p = truth, pred
        if table.hashed:
            t, p = work.codes, work.codes + BLOCK
            if intern_all(&table.labels, truth, n, work.codes):
                return NO_MEMORY
            if intern_all(&table.labels, pred, n, work.codes + BLOCK):
                return NO_MEMORY
        if table.slots != NULL and (
            loops.grid_slots(t, p, n, table.low, table.bits, table.lane_bits, work.by_truth)
            if table.layout == GRID
            else loops.class_slots(t, p, n, table.low, table.bits, work.by_truth, work.by_pred)
        ):
            break
        # From here on the labels are a copy, so the next attempt sees what the table was built for.
        memcpy(work.codes, truth, n * sizeof(int64_t))
        memcpy(work.codes + n, pred, n * sizeof(int64_t))
        memcpy(work.labels, work.codes, 2 * n * sizeof(int64_t))
        truth, pred = work.labels, work.labels + n
        if rebuild(table, work.labels, 2 * n, False):
            return NO_MEMORY
    if table.layout == SPARSE and place_misses(table, work, n):
        return NO_MEMORY
    scatter(table, work, amounts, n)
    return OK


cdef inline uint64_t pattern_at(const Source *source, Py_ssize_t row) noexcept nogil:
    """A value's bytes, repeated to fill a word."""
    cdef uint64_t pattern = 0
    cdef int copy
    for copy in range(8 // source.width):
        memcpy(<char *>&pattern + copy * source.width, source.data + row * source.stride, source.width)
    return pattern


cdef bint learn_second_value(
    const Source *source, Py_ssize_t start, Py_ssize_t stop, uint64_t *patterns, Py_ssize_t *examples
) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(start, stop if patterns[0] == patterns[1] else start):
        if pattern_at(source, row) != patterns[0]:
            patterns[1], examples[1] = pattern_at(source, row), row
            return True
    return False


cdef Status add_two_valued(
    Table *table, const Source *truth, const Source *pred, Py_ssize_t *start, Py_ssize_t stop,
    Workspace *work,
) noexcept nogil:
    """Takes rows for as long as each side shows two values at most, and moves `start` past them.

    It compares bits, so one loop serves any two labels of any type.
    """
    cdef uint64_t patterns[4]
    cdef Py_ssize_t examples[4]
    cdef uint64_t found[3]
    cdef uint64_t cells[4]
    cdef int64_t labels[4]
    cdef Py_ssize_t n, row = start[0]
    cdef const int64_t *label
    cdef int i, used = 0
    for i in range(4):
        patterns[i], examples[i], cells[i] = pattern_at(truth if i < 2 else pred, row), row, 0
    while stop - row >= 32:
        n = min(STRETCH, (stop - row) // 32 * 32)
        if loops.count_two_valued(
            truth.data + row * truth.width, pred.data + row * truth.width, n, truth.width, patterns,
            found,
        ):
            cells[0] += found[2]
            cells[1] += found[0] - found[2]
            cells[2] += found[1] - found[2]
            cells[3] += n - found[0] - found[1] + found[2]
            row += n
        elif not (
            learn_second_value(truth, row, row + n, patterns, examples)
            | learn_second_value(pred, row, row + n, patterns + 2, examples + 2)
        ):
            break
    start[0] = row
    for i in range(4):
        label = read_integers(truth if i < 2 else pred, examples[i], NULL, 1, work.labels)
        if label == NULL:
            return UNREADABLE
        labels[i] = label[0]
    for i in range(4):
        if cells[i]:
            work.labels[used], work.labels[BLOCK + used] = labels[i // 2], labels[2 + i % 2]
            work.amounts[used].whole = cells[i]
            used += 1
    return add_block(table, work.labels, work.labels + BLOCK, work.amounts, used, work) if used else OK


@cython.final
cdef class Counter:
    """The counts of the rows from `start` to `stop`. One thread uses it at a time.

    A lookup turns that side's values into labels: `lookup[value]`. Weights are summed as floats if
    `real`, and otherwise as integers that may wrap; `weight_bits` bounds their size.
    """
    cdef Table table
    cdef Source sources[3]  # truth, predictions, weights
    cdef uint64_t magnitudes

    def __cinit__(
        self, truth, pred, truth_lookup, pred_lookup, weights, bint real, bint cells,
        Py_ssize_t start, Py_ssize_t stop,
    ):
        held = [
            self.open(0, truth, truth_lookup, stop),
            self.open(1, pred, pred_lookup, stop),
            None if weights is None else self.open(2, weights, None, stop),
        ]
        if not 0 <= start <= stop:
            raise ValueError("the range of rows runs backwards")
        self.table.plan = Plan(cells, weights is not None, real and weights is not None, stop - start)
        cdef Workspace *work = <Workspace *>malloc(sizeof(Workspace))
        cdef Status status = NO_MEMORY
        if work != NULL:
            with nogil:
                status = self.add_rows(start, stop, work)
        free(work)
        del held
        check(status)

    def __dealloc__(self):
        free_table(&self.table)

    cdef open(self, int side, values, lookup, Py_ssize_t stop):
        cdef Source *source = &self.sources[side]
        cdef Source table
        held = open_source(source, values)
        if source.length < stop:
            raise ValueError("the range of rows runs past the end of an input")
        if lookup is None:
            return held
        held_lookup = open_source(&table, np.require(lookup, np.int64, "CA"))
        source.lookup, source.lookup_length = <const int64_t *>table.data, table.length
        return held, held_lookup

    cdef Status add_rows(self, Py_ssize_t start, Py_ssize_t stop, Workspace *work) noexcept nogil:
        cdef const Source *truth = &self.sources[0]
        cdef const Source *pred = &self.sources[1]
        cdef Py_ssize_t n, runs, wait = 0
        cdef Status status = OK
        # Two shortcuts boil many rows down to a few with counts. Both compare the sides in step.
        cdef bint shortcuts = (
            not self.table.plan.weighted
            and stop - start >= BLOCK
            and truth.width == pred.width == truth.stride == pred.stride
        )
        memset(work.ahead, 0, sizeof(work.ahead))
        memset(work.step, 0, sizeof(work.step))
        if shortcuts:
            status = add_two_valued(&self.table, truth, pred, &start, stop, work)
        while start < stop and status == OK:
            n, runs = min(STRETCH, stop - start), 0
            if shortcuts and wait == 0:
                runs = loops.find_runs(
                    truth.data + start * truth.width, pred.data + start * truth.width, n,
                    truth.width, RUN_LIMIT, work.picks,
                )
                wait = 1 if runs else RUN_RETRY
            wait -= shortcuts
            status = self.add_runs(start, n, runs, work) if runs else self.add_each(start, n, work)
            start += n
        return status

    cdef Status add_runs(self, Py_ssize_t start, size_t n, size_t runs, Workspace *work) noexcept nogil:
        cdef size_t i
        work.picks[runs] = <uint32_t>n
        for i in range(runs):
            work.amounts[i].whole = work.picks[i + 1] - work.picks[i]
        return self.add_picked(start, work.picks, runs, work.amounts, work)

    cdef Status add_each(self, Py_ssize_t first, Py_ssize_t rows, Workspace *work) noexcept nogil:
        cdef Py_ssize_t n, start = first
        cdef const Amount *amounts = NULL
        cdef Status status = OK
        cdef int side
        while start < first + rows and status == OK:
            n = min(BLOCK, first + rows - start)
            for side in range(3):
                work.step[side] = self.sources[side].stride
                work.ahead[side] = <uintptr_t>self.sources[side].data + (start + n) * work.step[side]
            if self.table.plan.weighted:
                amounts = read_amounts(&self.sources[2], start, n, self.table.plan.real, work.amounts)
                if amounts == NULL:
                    return UNREADABLE
                if not self.table.plan.real:
                    self.magnitudes |= magnitudes(amounts, n, self.sources[2].kind != FM_U64)
            status = self.add_picked(start, NULL, n, amounts, work)
            start += n
        return status

    cdef Status add_picked(
        self, Py_ssize_t start, const uint32_t *picks, size_t n, const Amount *amounts, Workspace *work
    ) noexcept nogil:
        cdef const int64_t *truth = read_integers(&self.sources[0], start, picks, n, work.labels)
        cdef const int64_t *pred = read_integers(&self.sources[1], start, picks, n, work.labels + BLOCK)
        if truth == NULL or pred == NULL:
            return UNREADABLE
        return add_block(&self.table, truth, pred, amounts, n, work)

    def absorb(self, Counter other not None):
        """Adds the counts of another range of the same inputs."""
        cdef Status status
        if other is self or memcmp(&self.table.plan, &other.table.plan, 3 * sizeof(bint)):
            raise ValueError("only separate counters with the same options add up")
        self.table.plan.rows += other.table.plan.rows
        self.magnitudes |= other.magnitudes
        with nogil:
            status = merge(&self.table, &other.table)
        check(status)

    @property
    def weight_bits(self):
        """No integer weight is further from zero than 2**weight_bits."""
        return int(self.magnitudes).bit_length()

    @property
    def ordered(self):
        """Whether `result` gives the labels in ascending order."""
        return not self.table.hashed

    def result(self):
        """The labels, then three arrays.

        With `cells`: each occupied cell's true and predicted position in the labels, and its
        amount. Otherwise, per label: true positives, false positives and false negatives.
        """
        cdef Census census
        dtype = np.float64 if self.table.plan.real else np.int64
        try:
            check(take_census(&self.table, &census))
            labels = np.empty(census.count, np.int64)
            memcpy(address(labels), census.labels, census.count * sizeof(int64_t))
            if self.table.plan.cells:
                places = np.empty((2, census.entries), np.int64)
                amounts = np.empty(census.entries, dtype)
                list_cells(&self.table, &census, <int64_t *>address(places), <Amount *>address(amounts))
                return labels, places[0], places[1], amounts
            sums = np.zeros((3, census.count), dtype)
            sum_by_class(&self.table, &census, <Amount *>address(sums))
            return labels, sums[0], sums[1], sums[2]
        finally:
            free(census.labels)


cdef uint64_t magnitudes(const Amount *amounts, size_t n, bint signed_) noexcept nogil:
    cdef uint64_t bits = 0, sign = signed_
    cdef size_t i
    for i in range(n):
        bits |= amounts[i].whole ^ (0 - (amounts[i].whole >> 63 & sign))
    return bits


cdef void list_cells(
    const Table *table, const Census *census, int64_t *places, Amount *amounts
) noexcept nogil:
    cdef size_t at, cell = 0
    cdef Entry entry
    cdef Table local = table[0]
    for at in range(entry_count(table)):
        if read_entry(&local, at, &entry):
            places[cell] = census.rank[entry.truth]
            places[census.entries + cell] = census.rank[entry.pred]
            amounts[cell] = entry.amount
            cell += 1


cdef void sum_by_class(const Table *table, const Census *census, Amount *sums) noexcept nogil:
    cdef size_t at
    cdef Entry entry
    cdef Table local = table[0]
    for at in range(entry_count(table)):
        if not read_entry(&local, at, &entry):
            continue
        if entry.truth == entry.pred:
            add_amount(&sums[census.rank[entry.truth]], entry.amount, local.plan.real)
            continue
        if entry.pred != ANY:
            add_amount(&sums[census.count + census.rank[entry.pred]], entry.amount, local.plan.real)
        if entry.truth != ANY:
            add_amount(&sums[2 * census.count + census.rank[entry.truth]], entry.amount, local.plan.real)
