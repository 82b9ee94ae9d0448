# Counts (key, truth, prediction) cells in one pass, finding the keys and labels as it goes.

cdef enum:
    ROWS_PER_RUN = 8  # shorter runs than this cost more than their rows
    RUN_LIMIT = BLOCK - 32
    RUN_RETRY = 32  # stretches to wait before looking for runs again


@cython.final
cdef class Counter:
    """The counts of the rows from `start` to `stop`. One thread uses it at a time.

    A lookup turns that side's values into labels: `lookup[value]`. Weights are summed as floats if
    `real`, and otherwise as integers that may wrap; `weight_bits` bounds their size. With `keys`,
    row i is counted under `keys[i // rows_per_key]`. `pred` may be a `Decoder`.
    """
    cdef Histogram histogram
    cdef ArrayView inputs[4]  # in the order of `Input`
    cdef Decoder decoder
    cdef Py_ssize_t rows_per_key
    cdef bint key_per_row
    cdef uint64_t magnitudes
    # Two shortcuts boil many rows down to a few with counts. Both compare the sides in step.
    cdef bint shortcuts
    cdef TwoValues two
    cdef int run_wait
    cdef FewClasses few
    # Sides that cannot be compared in step, such as labels and scores, may hold only 0 and 1.
    cdef bint zeros_and_ones

    def __cinit__(
        self, truth, pred, truth_lookup, pred_lookup, weights, bint real, bint cells,
        Py_ssize_t start, Py_ssize_t stop, keys=None, Py_ssize_t rows_per_key=1,
    ):
        cdef bint keyed = keys is not None, weighted = weights is not None
        if not 0 <= start <= stop:
            raise ValueError("the range of rows runs backwards")
        if rows_per_key < 1:
            raise ValueError("rows_per_key must be at least 1")
        if keyed and not cells:
            raise ValueError("rows with keys are counted by cell, so cells must be true")
        pinned = [
            self.open(TRUTH, truth, truth_lookup, stop),
            self.open(PRED, pred, pred_lookup, stop),
            keyed and self.open(KEYS, keys, None, (stop - 1) // rows_per_key + 1 if stop else 0),
            weighted and self.open(WEIGHTS, weights, None, stop),
        ]
        self.rows_per_key, self.key_per_row = rows_per_key, keyed and rows_per_key == 1
        self.histogram.plan = Plan(
            cells, keyed, weighted, real and weighted, keyed and rows_per_key > 1, stop - start
        )
        cdef Workspace *work = <Workspace *>malloc(sizeof(Workspace))
        cdef Status status = NO_MEMORY
        if work != NULL:
            with nogil:
                status = self.add_range(start, stop, work)
                if status == OK and self.few.count:
                    status = add_few_classes(&self.histogram, &self.few, self.inputs[0].kind)
        free(work)
        del pinned
        check(status)

    def __dealloc__(self):
        free_histogram(&self.histogram)

    cdef open(self, int side, values, lookup, Py_ssize_t length):
        cdef ArrayView *view = &self.inputs[side]
        cdef ArrayView labels
        if side == PRED and isinstance(values, Decoder):
            pinned = self.decoder = values
            # No stride, so no shortcut takes it for labels in memory.
            view[0] = ArrayView(NULL, self.decoder.rows, 0, 8, FM_I64, False, NULL, 0)
        else:
            pinned = open_view(view, values)
        if view.length < length:
            raise ValueError("the range of rows runs past the end of an input")
        if lookup is None:
            return pinned
        pinned_lookup = open_view(&labels, np.require(lookup, np.int64, "CA"))
        view.lookup, view.lookup_length = <const int64_t *>labels.data, labels.length
        return pinned, pinned_lookup

    cdef Status add_range(self, Py_ssize_t start, Py_ssize_t stop, Workspace *work) noexcept nogil:
        cdef const ArrayView *truth = &self.inputs[<int>TRUTH]
        cdef const ArrayView *pred = &self.inputs[<int>PRED]
        cdef const int64_t *found
        cdef int64_t key
        cdef Py_ssize_t i, n
        cdef Status status = OK
        memset(work.ahead, 0, sizeof(work.ahead))
        memset(work.step, 0, sizeof(work.step))
        cdef bint plain = not (self.histogram.plan.weighted or self.key_per_row)
        cdef bint in_step = truth.width == pred.width == truth.stride == pred.stride
        self.shortcuts = self.two.hold = plain and in_step and stop - start >= BLOCK
        self.zeros_and_ones = plain and not in_step
        if self.shortcuts:
            learn_first_values(&self.two, self.inputs, start)
        self.few.hold = (
            self.shortcuts and not self.histogram.plan.cells
            and stop - start >= ROWS_WORTH_LEARNING and are_plain_bytes(self.inputs)
        )
        if not self.histogram.plan.in_stretches:
            return self.add_rows(start, stop, work)
        while start < stop and status == OK:
            n = min(stop - start, self.rows_per_key - start % self.rows_per_key)
            found = read_integers(
                &self.inputs[<int>KEYS], start // self.rows_per_key, NULL, 1, &key
            )
            if found == NULL:
                return UNREADABLE
            key = found[0]
            for i in range(min(n, BLOCK)):  # every block of these rows finds its keys here
                work.keys[i] = key
            status = self.add_rows(start, start + n, work)
            start += n
        return status

    cdef Status add_rows(self, Py_ssize_t start, Py_ssize_t stop, Workspace *work) noexcept nogil:
        cdef const ArrayView *truth = &self.inputs[<int>TRUTH]
        cdef const ArrayView *pred = &self.inputs[<int>PRED]
        cdef int64_t[4] labels = [0, 1, 0, 1]
        cdef uint64_t cells[4]
        cdef Py_ssize_t n, runs
        cdef Status status = OK
        if self.two.hold:
            start = count_two_valued(&self.two, self.inputs, start, stop, cells)
            status = self.add_two_valued(cells, work)
        elif (
            self.zeros_and_ones and self.decoder is not None and self.decoder.thresholded
            and truth.width == truth.stride == 1 and truth.lookup == pred.lookup == NULL
        ):
            start = count_marks(truth, self.decoder, start, stop, cells)
            status = self.add_four_cells(labels, cells, work)
        while start < stop and status == OK:
            n, runs = min(STRETCH, stop - start), 0
            if self.shortcuts and self.run_wait == 0:
                runs = loops.find_runs(
                    truth.data + start * truth.width, pred.data + start * truth.width, n,
                    truth.width, min(RUN_LIMIT, n // ROWS_PER_RUN + 8), work.picks,
                )
                self.run_wait = 1 if runs else RUN_RETRY
            self.run_wait -= self.shortcuts
            status = self.add_runs(start, n, runs, work) if runs else self.add_each(start, n, work)
            start += n
        return status

    cdef Status add_two_valued(self, const uint64_t *cells, Workspace *work) noexcept nogil:
        cdef int64_t labels[4]
        cdef const int64_t *label
        cdef int i
        for i in range(4):
            label = read_integers(&self.inputs[i // 2], self.two.examples[i], NULL, 1, work.labels)
            if label == NULL:
                return UNREADABLE
            labels[i] = label[0]
        return self.add_four_cells(labels, cells, work)

    cdef Status add_four_cells(
        self, const int64_t *labels, const uint64_t *cells, Workspace *work
    ) noexcept nogil:
        """`labels` are the truth's two, and then the prediction's."""
        cdef int i, used = 0
        for i in range(4):
            if cells[i]:
                work.labels[used], work.labels[BLOCK + used] = labels[i // 2], labels[2 + i % 2]
                work.amounts[used].whole = cells[i]
                used += 1
        cdef Block block = Block(
            &work.labels[0], &work.labels[<int>BLOCK], NULL, &work.amounts[0], used
        )
        if self.histogram.plan.keyed:
            block.keys = work.keys
        return add_block(&self.histogram, block, work) if used else OK

    cdef Status add_runs(
        self, Py_ssize_t start, size_t n, size_t runs, Workspace *work
    ) noexcept nogil:
        cdef size_t i
        work.picks[runs] = <uint32_t>n
        for i in range(runs):
            work.amounts[i].whole = work.picks[i + 1] - work.picks[i]
        return self.add_picked(start, work.picks, runs, work.amounts, work)

    cdef Status add_each(self, Py_ssize_t first, Py_ssize_t rows, Workspace *work) noexcept nogil:
        cdef const ArrayView *weights = &self.inputs[<int>WEIGHTS]
        cdef Py_ssize_t n, start = first
        cdef const Amount *amounts = NULL
        cdef Status status = OK
        cdef int side
        start += (
            count_few_classes(&self.few, self.inputs, first, rows)
            or add_at_own_width(&self.histogram, self.inputs, first, rows)
        )
        while start < first + rows and status == OK:
            n = min(BLOCK, first + rows - start)
            for side in range(4):
                work.step[side] = self.inputs[side].stride if side != KEYS or self.key_per_row else 0
                work.ahead[side] = <uintptr_t>self.inputs[side].data + (start + n) * work.step[side]
            if self.histogram.plan.weighted:
                amounts = read_amounts(weights, start, n, self.histogram.plan.real, work.amounts)
                if amounts == NULL:
                    return UNREADABLE
                if not self.histogram.plan.real:
                    self.magnitudes |= magnitudes(amounts, n, weights.kind != FM_U64)
            status = self.add_picked(start, NULL, n, amounts, work)
            start += n
        return status

    cdef Status add_picked(
        self, Py_ssize_t start, const uint32_t *picks, size_t n, const Amount *amounts, Workspace *work
    ) noexcept nogil:
        cdef const ArrayView *pred = &self.inputs[<int>PRED]
        cdef Block block = Block(
            read_integers(&self.inputs[<int>TRUTH], start, picks, n, work.labels),
            &work.labels[<int>BLOCK], NULL, amounts, n,
        )
        if self.decoder is None:
            block.pred = read_integers(pred, start, picks, n, work.labels + BLOCK)
        elif not self.decoder.decode(start, n, work.labels + BLOCK):
            return UNDECIDED
        elif not look_up(pred, work.labels + BLOCK, n):
            return UNREADABLE
        if self.key_per_row:
            block.keys = read_integers(&self.inputs[<int>KEYS], start, picks, n, work.keys)
        elif self.histogram.plan.keyed:
            block.keys = work.keys
        if block.truth == NULL or block.pred == NULL or (self.key_per_row and block.keys == NULL):
            return UNREADABLE
        cdef int64_t[4] labels = [0, 1, 0, 1]
        cdef uint64_t cells[4]
        if self.zeros_and_ones and n == BLOCK:
            memset(cells, 0, sizeof(cells))
            if add_pairs(block.truth, block.pred, n, 8, <const uint64_t *>labels, cells):
                return self.add_four_cells(labels, cells, work)
            self.zeros_and_ones = False
        return add_block(&self.histogram, block, work)

    def absorb(self, Counter other not None):
        """Adds the counts of another range of the same inputs."""
        cdef Status status
        if other is self or memcmp(&self.histogram.plan, &other.histogram.plan, 4 * sizeof(bint)):
            raise ValueError("only separate counters with the same options add up")
        self.histogram.plan.rows += other.histogram.plan.rows
        self.magnitudes |= other.magnitudes
        with nogil:
            status = merge(&self.histogram, &other.histogram)
        check(status)

    @property
    def weight_bits(self):
        """No integer weight is further from zero than 2**weight_bits."""
        return int(self.magnitudes).bit_length()

    @property
    def ordered(self):
        """Whether the results give the labels in ascending order."""
        return not self.histogram.labels.hashed

    @property
    def keys_ordered(self):
        """Whether `keyed_result` gives the keys in ascending order."""
        return not self.histogram.keys.hashed

    def result(self):
        """For rows without keys: the labels, then three arrays.

        With `cells`: each occupied cell's true and predicted position in the labels, and its
        amount. Otherwise, per label: true positives, false positives and false negatives.
        """
        if self.histogram.plan.keyed:
            raise ValueError("these rows have keys, so call keyed_result")
        return export(&self.histogram, map)

    def keyed_result(self, run=map):
        """The labels and the keys, then four arrays with an entry for each occupied cell.

        They hold the int32 positions of its key, its truth and its prediction, and its amount.
        `run` may spread the work over threads.
        """
        if not self.histogram.plan.keyed:
            raise ValueError("these rows have no keys, so call result")
        return export(&self.histogram, run)


cdef uint64_t magnitudes(const Amount *amounts, size_t n, bint signed_) noexcept nogil:
    cdef uint64_t bits = 0, sign = signed_
    cdef size_t i
    for i in range(n):
        bits |= amounts[i].whole ^ (0 - (amounts[i].whole >> 63 & sign))
    return bits
