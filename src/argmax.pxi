# Decodes scores into the number of the class that wins, a block of rows at a time.
#
# Scores first become ordinals in a buffer of ours, so every type takes the same integer loops.

cdef enum:
    MOST_AXES = 64
    FEWEST_ACROSS = 16  # rows that repay a pass for each class
    FEWEST_ALONG = 5  # classes that repay a search along each row, if the rows are adjacent
    FEWEST_APART = 24  # and if each row must be fetched by itself
    CACHE_LINE = 64
    BYTES_A_PIECE = 512  # few enough that one piece's comparisons overlap the next's reads
    BYTES_AHEAD = 2048  # an Intel Xeon, left to itself, fetches even one stream too late

cdef struct Search:
    # For each row of a block: its greatest ordinal so far, at the scores' width, and its class.
    int64_t tops[BLOCK + FM_ROW_PADDING]
    uint32_t places[BLOCK]
    int64_t ordinals[BLOCK + FM_ROW_PADDING]  # of the scores in hand
    char slack[CACHE_LINE]  # lets the rest start at a line, so that no vector straddles two


cdef inline int64_t ordinal_at(const void *ordinals, size_t i, int width) noexcept nogil:
    if width <= 2:
        return (<const int8_t *>ordinals)[i] if width == 1 else (<const int16_t *>ordinals)[i]
    return (<const int32_t *>ordinals)[i] if width == 4 else (<const int64_t *>ordinals)[i]


cdef inline void read_ordinals(
    const ArrayView *view, Py_ssize_t start, size_t n, void *out, uintptr_t ahead
) noexcept nogil:
    cdef int64_t spare[BLOCK]
    loops.to_ordinals(view.kind, native_block(view, start, NULL, n, spare), n, out, ahead)


@cython.final
cdef class Decoder:
    """The predictions of an array of scores, in the C order of its rows. Threads may share it.

    The classes lie along the last axis, and the first of the greatest wins. With a `threshold`, an
    array of one score, each row has one score, and predicts 1 if that is as great and otherwise 0.
    `bfloat16` says that the scores are the bits of that type.
    """
    cdef PinnedBuffer pinned
    cdef ArrayView row  # the first
    cdef Py_ssize_t rows
    # The axes of the rows, innermost first, with those joined that memory allows.
    cdef int axes
    cdef Py_ssize_t lengths[MOST_AXES]
    cdef Py_ssize_t strides[MOST_AXES]
    cdef bint thresholded
    cdef int64_t threshold  # as an ordinal

    def __cinit__(self, scores, bint bfloat16, threshold=None):
        if not 1 <= scores.ndim <= MOST_AXES or not 1 <= scores.shape[scores.ndim - 1] <= INT32_MAX:
            raise ValueError("scores need from 1 to 2**31 - 1 classes along their last axis")
        self.pinned = open_view(&self.row, scores, scores.ndim)
        if bfloat16 and self.row.width != 2:
            raise ValueError("bfloat16 takes two bytes")
        self.row.kind = FM_BF16 if bfloat16 else self.row.kind
        self.join_axes(&self.pinned.buffer)
        if threshold is not None:
            if threshold.dtype != scores.dtype or self.row.kind < FM_F16 or self.row.length != 1:
                raise ValueError("a threshold is for rows of one float, and has that float's type")
            self.set_threshold(threshold)

    cdef set_threshold(self, threshold):
        cdef ArrayView view
        cdef int64_t ordinal = 0
        pinned = open_view(&view, threshold.reshape(1))
        view.kind = self.row.kind
        read_ordinals(&view, 0, 1, &ordinal, 0)
        self.threshold, self.thresholded = ordinal_at(&ordinal, 0, view.width), True
        del pinned

    cdef void join_axes(self, const Py_buffer *buffer) noexcept:
        cdef int axis, last = 0
        self.rows, self.lengths[0], self.strides[0] = 1, 1, 0
        for axis in reversed(range(buffer.ndim - 1)):
            self.rows *= buffer.shape[axis]
            if buffer.shape[axis] == 1:
                continue
            if buffer.strides[axis] == self.lengths[last] * self.strides[last]:
                self.lengths[last] *= buffer.shape[axis]
            else:
                last += self.lengths[last] != 1
                self.lengths[last], self.strides[last] = buffer.shape[axis], buffer.strides[axis]
        self.axes = last + 1

    @property
    def bytes_per_row(self):
        return self.row.length * self.row.width

    def write(self, Py_ssize_t start, out):
        """Fills a flat int32 array with the predictions from row `start` on, and -1 for a NaN."""
        cdef int32_t[::1] predictions = out
        cdef int64_t block[BLOCK]
        cdef Py_ssize_t i, n, done = 0, wanted = predictions.shape[0]
        if not 0 <= start <= self.rows - wanted:
            raise ValueError("the range of rows runs past the end of the scores")
        with nogil:
            while done < wanted:
                n = min(BLOCK, wanted - done)
                self.decode(start + done, n, block)
                for i in range(n):
                    predictions[done + i] = <int32_t>block[i]
                done += n

    cdef Py_ssize_t find_line(self, Py_ssize_t start, ArrayView *row) noexcept nogil:
        """Finds a row, and says how many lie evenly spaced from it on."""
        cdef Py_ssize_t rest = start
        cdef int axis
        row[0] = self.row
        for axis in range(self.axes):
            row.data += rest % self.lengths[axis] * self.strides[axis]
            rest //= self.lengths[axis]
        return self.lengths[0] - start % self.lengths[0]

    cdef bint mark(self, Py_ssize_t start, Py_ssize_t n, uint8_t *out) noexcept nogil:
        """The predictions of a threshold as bytes. False if there is a NaN."""
        cdef int64_t spare[BLOCK]
        cdef ArrayView line
        cdef Py_ssize_t some
        while n:
            some = min(n, BLOCK, self.find_line(start, &line))
            line.stride = self.strides[0]
            if not loops.mark_reaching(
                line.kind, native_block(&line, 0, NULL, some, spare), some, self.threshold, out
            ):
                return False
            start, n, out = start + some, n - some, out + some
        return True

    cdef bint decode(self, Py_ssize_t start, Py_ssize_t n, int64_t *out) noexcept nogil:
        """Up to BLOCK rows. False if some row has a NaN, and so gets -1."""
        cdef Py_ssize_t some
        cdef ArrayView row
        cdef bint decided = True
        if self.thresholded:
            return self.decode_marks(start, n, out)
        while n:
            some = min(n, self.find_line(start, &row))
            decided &= self.decode_line(&row, some, out)
            start, n, out = start + some, n - some, out + some
        return decided

    cdef bint decode_marks(self, Py_ssize_t start, Py_ssize_t n, int64_t *out) noexcept nogil:
        cdef uint8_t marks[BLOCK]
        cdef Py_ssize_t i
        if self.mark(start, n, marks):
            return loops.to_integers(FM_U8, marks, n, out)
        for i in range(n):
            out[i] = <int64_t>marks[0] if self.mark(start + i, 1, marks) else -1
        return False

    cdef bint decode_line(self, const ArrayView *row, Py_ssize_t n, int64_t *out) noexcept nogil:
        cdef Search room
        cdef Search *search = <Search *>(<char *>&room + (0 - <uintptr_t>&room) % CACHE_LINE)
        cdef Py_ssize_t step = self.strides[0], classes = row.length
        cdef bint adjacent = row.stride == row.width and step == classes * row.width
        if n >= FEWEST_ACROSS and (
            max(step, -step) < max(row.stride, -row.stride)
            or classes < (FEWEST_ALONG if adjacent else FEWEST_APART)
        ):
            search_across(row, step, n, search)
        elif adjacent and classes * row.width <= 2 * BYTES_A_PIECE:
            search_adjacent_rows(row, n, search)
        else:
            search_each_row(row, step, n, search)
        loops.to_integers(FM_U32, search.places, n, out)
        return not mark_nans(search, n, row, out)


cdef bint mark_nans(Search *search, size_t n, const ArrayView *row, int64_t *out) noexcept nogil:
    """Says whether there were any. A NaN tops its row, and so the block."""
    cdef int64_t top, last = fm_last_ordinal(row.kind)
    cdef uint32_t place
    cdef size_t i
    memset(<char *>search.tops + n * row.width, 0, FM_ROW_PADDING)
    loops.top_of_rows(search.tops, 1, n, row.width, &top, &place)
    if ordinal_at(&top, 0, row.width) <= last:
        return False
    for i in range(n):
        if ordinal_at(search.tops, i, row.width) > last:
            out[i] = -1
    return True


cdef void search_across(
    const ArrayView *row, Py_ssize_t step, size_t n, Search *search
) noexcept nogil:
    """One class at a time, for all of the rows."""
    cdef ArrayView plane = row[0]
    cdef uintptr_t ahead
    cdef size_t start, some, piece = BYTES_A_PIECE // row.width
    cdef char *tops
    cdef uint32_t place
    plane.stride = step
    memset(search.places, 0, n * sizeof(uint32_t))
    for place in range(row.length):
        plane.data, start = row.data + <Py_ssize_t>place * row.stride, 0
        while start < n:
            some = min(n - start, piece)
            tops = <char *>search.tops + start * row.width
            # The CPU follows too few streams to fetch each class's next block by itself.
            ahead = <uintptr_t>plane.data + (start + n) * step
            read_ordinals(&plane, start, some, <char *>search.ordinals if place else tops, ahead)
            if place:
                loops.raise_tops(
                    search.ordinals, some, row.width, place, tops, search.places + start
                )
            start += some


cdef inline void search_along(
    const ArrayView *scores, Py_ssize_t start, size_t n, size_t classes, Search *search, size_t row
) noexcept nogil:
    """Adjacent rows of BLOCK scores at most in all. The first is the block's `row`."""
    cdef uintptr_t ahead = <uintptr_t>scores.data + start * scores.stride + BYTES_AHEAD
    cdef int width = scores.width
    read_ordinals(scores, start, n * classes, search.ordinals, ahead)
    memset(<char *>search.ordinals + n * classes * width, 0, FM_ROW_PADDING)
    loops.top_of_rows(
        search.ordinals, n, classes, width, <char *>search.tops + row * width, search.places + row
    )


cdef void search_adjacent_rows(const ArrayView *row, Py_ssize_t n, Search *search) noexcept nogil:
    cdef Py_ssize_t done = 0, at_once = BLOCK // row.length
    while done < n:
        search_along(row, done * row.length, min(at_once, n - done), row.length, search, done)
        done += at_once


cdef void search_each_row(
    const ArrayView *first, Py_ssize_t step, Py_ssize_t n, Search *search
) noexcept nogil:
    cdef ArrayView row = first[0]
    cdef Py_ssize_t i, start, piece = BYTES_A_PIECE // row.width
    for i in range(n):
        row.data = first.data + i * step
        start = best_piece(&row, piece, search.ordinals) if row.length > piece else 0
        search_along(&row, start, 1, min(piece, row.length - start), search, i)
        search.places[i] += <uint32_t>start


cdef inline Py_ssize_t best_piece(
    const ArrayView *row, Py_ssize_t piece, int64_t *spare
) noexcept nogil:
    """Where the first piece with a long row's top starts. Only that piece need be searched."""
    cdef Py_ssize_t n, start = 0, best = 0
    cdef uintptr_t ahead
    cdef int line
    cdef int64_t found, top = INT64_MIN
    while start < row.length:
        n = min(piece, row.length - start)
        ahead = <uintptr_t>row.data + start * row.stride + BYTES_AHEAD
        for line in range(BYTES_A_PIECE // CACHE_LINE):
            fm_prefetch(ahead + line * CACHE_LINE)
        found = loops.top_ordinal(row.kind, native_block(row, start, NULL, n, spare), n)
        best = start if found > top else best
        top = max(top, found)
        start += n
    return best
