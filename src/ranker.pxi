# Ranks rows of scores exactly, with no full sort.
#
# Many rows are first partitioned by score, so that each part fits the cache. Within a part, each
# row finds its place among some pivots (pivots.pxi) and adds its weight to a slot there. The slots
# lie in the order of the scores, so one walk over them gives the result.

cdef enum:
    PART_BITS = 15  # a part has about 2**15 rows
    MOST_PARTS = 1024
    SAMPLE_BITS = 4  # 2**4 sampled scores for each part settle the borders
    ROWS_A_RUN = 256  # the rows that a chunk gives to each part, on average
    ROWS_A_PIVOT = 64  # with more, a sieve pays
    FEWEST_SIFTED = 2048

cdef struct Slots:  # of one pivot, in the order in which `find_slots` numbers them
    Amount between  # the negatives between the next lower pivot and this one
    Amount negatives  # those that tie with it
    Amount positives

cdef struct ScoredRows:
    ArrayView scores
    const uint8_t *positive
    const double *weights  # or NULL
    const int64_t *numbers  # of the rows as they were given, or NULL if they have not moved

cdef struct Runs:
    # The rows of one part: `count` ranges, whose borders lie `step` apart in a table.
    const int64_t *starts
    const int64_t *stops
    size_t count, step

cdef struct RankedPart:
    Pivots pivots
    Sieve sieve
    Slots *slots
    int64_t *keys  # of the slots, where every row is a pivot
    size_t slots_room, keys_room

cdef struct Areas:
    uint64_t pairs  # without weights: two for each pair in order, and one for each tie
    double right, wrong  # with weights: the pairs in order and out of it, scaled
    double precisions, positives


cdef void free_part(RankedPart *ranked) noexcept nogil:
    free_pivots(&ranked.pivots)
    free(ranked.sieve.places)
    free(ranked.sieve.sums)
    free(ranked.slots)
    free(ranked.keys)


cdef const int64_t *read_keys(
    const ArrayView *view, size_t start, const uint32_t *picks, size_t n, int64_t *out,
    bint finite=False,
) noexcept nogil:
    """The ordinals of up to BLOCK scores, widened. With `finite`, NULL at any other score."""
    cdef int64_t spare[BLOCK]
    cdef int32_t narrow[BLOCK]
    if view.kind in (FM_I32, FM_I64):
        return read_integers(view, start, picks, n, out)
    cdef const void *scores = native_block(view, start, picks, n, spare)
    cdef uintptr_t ahead = <uintptr_t>scores + n * view.width
    if finite and not loops.all_finite(view.kind, scores, n):
        return NULL
    if view.width == 8:
        loops.to_ordinals(view.kind, scores, n, out, ahead)
    else:
        loops.to_ordinals(view.kind, scores, n, narrow, ahead)
        loops.to_integers(FM_I32, narrow, n, out)
    return out


cdef inline double score_of_key(fm_kind kind, int64_t key) noexcept nogil:
    cdef uint64_t bits = -<uint64_t>key if key < 0 else <uint64_t>key
    cdef uint32_t low_bits = <uint32_t>bits
    cdef float narrow
    cdef double size
    if kind == FM_F32:
        memcpy(&narrow, &low_bits, 4)
        size = narrow
    elif kind == FM_F64:
        memcpy(&size, &bits, 8)
    else:
        return <double>(<uint64_t>key ^ <uint64_t>1 << 63) if kind == FM_U64 else <double>key
    return -size if key < 0 else size


cdef inline double value_of(Amount amount, bint real) noexcept nogil:
    return amount.real if real else <double><int64_t>amount.whole


cdef bint choose_pivots(Pivots *pivots, const ScoredRows *rows, Runs runs, bint every_row) noexcept nogil:
    cdef int64_t spare[BLOCK]
    cdef uint32_t picks[BLOCK]
    cdef const int64_t *keys
    cdef size_t run, start, stop, i, n, picked, byte
    pivots.count = 0
    for run in range(runs.count):
        if run + 1 < runs.count:  # the next run lies far off, where the CPU would not look
            start, stop = runs.starts[(run + 1) * runs.step], runs.stops[(run + 1) * runs.step]
            for i in range(start, min(stop, start + BLOCK), 64):
                fm_prefetch(<uintptr_t>rows.positive + i)
            for byte in range(start * rows.scores.width, min(stop, start + BLOCK) * rows.scores.width, 64):
                fm_prefetch(<uintptr_t>rows.scores.data + byte)
        start, stop = runs.starts[run * runs.step], runs.stops[run * runs.step]
        while start < stop:
            n = min(<size_t>BLOCK, stop - start)
            picked = n if every_row else loops.find_marked(rows.positive + start, n, picks)
            keys = read_keys(&rows.scores, start, NULL if every_row else &picks[0], picked, spare)
            if not add_pivots(pivots, keys, picked):
                return False
            start += n
    return True


cdef size_t count_rows(Runs runs) noexcept nogil:
    cdef size_t run, rows = 0
    for run in range(runs.count):
        rows += runs.stops[run * runs.step] - runs.starts[run * runs.step]
    return rows


cdef void add_to_slots(
    RankedPart *ranked, const int64_t *keys, const uint8_t *positive, const double *weights, size_t n,
    bint keep_keys,
) noexcept nogil:
    cdef uint32_t found[BLOCK]
    cdef Amount *amounts = <Amount *>ranked.slots
    cdef int64_t *slot_keys = ranked.keys
    cdef size_t i
    find_groups(&ranked.pivots, keys, n, found)
    loops.find_slots(keys, n, ranked.pivots.keys, found)
    for i in range(n):
        if weights == NULL:
            amounts[found[i] + (positive[i] != 0)].whole += 1
        else:
            amounts[found[i] + (positive[i] != 0)].real += weights[i]
    for i in range(n if keep_keys else 0):
        slot_keys[found[i] // 3] = keys[i]


cdef void sift_to_slots(
    RankedPart *ranked, const int64_t *keys, const uint8_t *positive, const double *weights, size_t n
) noexcept nogil:
    cdef uint32_t others[BLOCK]
    cdef int64_t own_keys[BLOCK]
    cdef uint8_t own_marks[BLOCK]
    cdef double own_weights[BLOCK]
    cdef size_t i
    n = sift(&ranked.sieve, keys, weights, n, others)
    for i in range(n):
        own_keys[i], own_marks[i] = keys[others[i]], positive[others[i]]
    for i in range(n if weights != NULL else 0):
        own_weights[i] = weights[others[i]]
    add_to_slots(ranked, own_keys, own_marks, NULL if weights == NULL else &own_weights[0], n, False)


cdef Status fill_slots(
    RankedPart *ranked, const ScoredRows *rows, Runs runs, bint every_row, bint finite
) noexcept nogil:
    """The pivots are the positives, or every row. With `finite`, any other score is refused."""
    cdef int64_t spare[BLOCK]
    cdef const int64_t *keys
    cdef const double *weights = NULL
    cdef size_t run, start, stop, i, n, length = count_rows(runs)
    if not choose_pivots(&ranked.pivots, rows, runs, every_row):
        return NO_MEMORY
    cdef size_t count = ranked.pivots.count, size = count + 1
    cdef bint sifted = not every_row and length >= max(ROWS_A_PIVOT * count, <size_t>FEWEST_SIFTED)
    if not (
        (not sifted or make_sieve(&ranked.sieve, ranked.pivots.keys, count, length))
        and group_pivots(&ranked.pivots)
        and make_room(&ranked.slots, &ranked.slots_room, sizeof(Slots) * size)
        and make_room(&ranked.keys, &ranked.keys_room, 8 * size if every_row else 0)
    ):
        return NO_MEMORY
    memset(ranked.slots, 0, sizeof(Slots) * size)
    if every_row:  # only an input that changes leaves a used slot without its key
        memset(ranked.keys, 0, 8 * size)
    for run in range(runs.count):
        start, stop = runs.starts[run * runs.step], runs.stops[run * runs.step]
        while start < stop:
            n = min(<size_t>BLOCK, stop - start)
            keys = read_keys(&rows.scores, start, NULL, n, spare, finite)
            if keys == NULL:
                return UNREADABLE
            if rows.weights != NULL:
                weights = rows.weights + start
            if sifted:
                sift_to_slots(ranked, keys, rows.positive + start, weights, n)
            else:
                add_to_slots(ranked, keys, rows.positive + start, weights, n, every_row)
            start += n
    for i in range(SIEVE_LANES * size if sifted else 0):
        add_amount(&ranked.slots[i // SIEVE_LANES].between, ranked.sieve.sums[SIEVE_LANES + i], rows.weights != NULL)
    return OK


cdef Areas walk_counts(const Slots *slots, size_t n, int64_t fp, int64_t tp) noexcept nogil:
    """From the highest slots down. `fp` and `tp` start as the rows of the higher parts."""
    cdef Areas sums = Areas(0, 0, 0, 0, 0)
    cdef int64_t positives, first_tp = tp
    while n:
        n -= 1
        positives = slots[n].positives.whole
        sums.pairs += slots[n].negatives.whole * (2 * tp + positives)
        fp, tp = fp + <int64_t>slots[n].negatives.whole, tp + positives
        sums.precisions += <double>positives * (<double>tp / <double>max(tp + fp, 1))
        sums.pairs += slots[n].between.whole * (2 * tp)
        fp += <int64_t>slots[n].between.whole
    sums.positives = <double>(tp - first_tp)
    return sums


cdef Areas walk_weights(const Slots *slots, size_t n, double fp, double tp, const double *scales) noexcept nogil:
    """The same. Each class is scaled by a power of two, so that no product leaves a float's range."""
    cdef Areas sums = Areas(0, 0, 0, 0, 0)
    cdef double negatives, positives
    while n:
        n -= 1
        negatives, positives = slots[n].negatives.real, slots[n].positives.real
        sums.right += (negatives * scales[0]) * (tp * scales[1] + positives * scales[1] / 2)
        sums.wrong += (positives * scales[1]) * (fp * scales[0] + negatives * scales[0] / 2)
        fp, tp = fp + negatives, tp + positives
        sums.precisions += (positives * scales[1]) * (tp / (tp + fp)) if tp + fp != 0 else 0
        sums.positives += positives * scales[1]
        sums.right += (slots[n].between.real * scales[0]) * (tp * scales[1])
        fp += slots[n].between.real
    return sums


cdef double scale_for(double total) noexcept nogil:
    cdef int exponent
    frexp(total, &exponent)
    return ldexp(1, -max(exponent, -1000))


cdef size_t write_bins(RankedPart *ranked, fm_kind kind, bint real, Bin *out, size_t room, size_t first) noexcept nogil:
    """A bin for each slot that has weight. `between`, which no row needs, takes the bin's number."""
    cdef size_t i, count = 0
    cdef Slots *slots = ranked.slots
    for i in range(ranked.pivots.count):
        if count == room:
            break
        out[count].least = out[count].greatest = score_of_key(kind, ranked.keys[i])
        out[count].amounts[0] = value_of(slots[i].negatives, real)
        out[count].amounts[1] = value_of(slots[i].positives, real)
        slots[i].between.whole = first + count
        count += (slots[i].negatives.whole | slots[i].positives.whole) != 0
    return count


cdef void write_bin_numbers(const RankedPart *ranked, const ScoredRows *rows, Runs runs, int64_t *out) noexcept nogil:
    cdef int64_t spare[BLOCK]
    cdef uint32_t found[BLOCK]
    cdef const int64_t *keys
    cdef size_t run, start, stop, i, n
    for run in range(runs.count):
        start, stop = runs.starts[run * runs.step], runs.stops[run * runs.step]
        while start < stop:
            n = min(<size_t>BLOCK, stop - start)
            keys = read_keys(&rows.scores, start, NULL, n, spare)
            find_groups(&ranked.pivots, keys, n, found)
            loops.find_slots(keys, n, ranked.pivots.keys, found)
            for i in range(n):
                out[<int64_t>(start + i) if rows.numbers == NULL else rows.numbers[start + i]] = (
                    ranked.slots[found[i] // 3].between.whole
                )
            start += n


@cython.final
cdef class Ranker:
    """Rows in `parts` ranges of scores, the lowest first. Every one of the `chunks` must be
    partitioned before a part is read; few rows are one part as they lie, and have no chunks.

    Threads may share out the chunks, and then the parts. The rows alone settle where both are cut.
    """
    cdef readonly size_t chunks, parts
    cdef size_t length, chunk_length
    cdef bint finite
    cdef ScoredRows given, rows
    cdef Pivots sample
    cdef int64_t[2] whole
    cdef int64_t *borders  # for each chunk, where each part's rows start, and where the last end
    cdef double *sums  # for each chunk and part, the weight of each class
    cdef list held

    def __cinit__(self, scores, positive, weights, bint finite=True, bint numbered=False, int part_bits=PART_BITS):
        cdef ArrayView marks, amounts
        self.held = [open_view(&self.given.scores, scores), open_view(&marks, positive)]
        self.length, self.finite = self.given.scores.length, finite
        if self.given.scores.kind not in (FM_F32, FM_F64, FM_I64, FM_U64) or not 0 <= part_bits < 32:
            raise ValueError("the scores must be float32, float64, int64 or uint64")
        self.given.positive = <const uint8_t *>self.plain(&marks, FM_BOOL)
        if weights is not None:
            self.held.append(open_view(&amounts, weights))
            self.given.weights = <const double *>self.plain(&amounts, FM_F64)
        self.rows, self.parts, self.whole[1] = self.given, 1, self.length
        if self.length >> part_bits >= 4:
            self.parts = min(self.length >> part_bits, <size_t>MOST_PARTS)
            self.chunk_length = max(ROWS_A_RUN * self.parts, <size_t>1 << part_bits)
            self.chunks = (self.length + self.chunk_length - 1) // self.chunk_length
            self.allocate(numbered)
            self.draw_sample()

    def __dealloc__(self):
        free_pivots(&self.sample)

    cdef const char *plain(self, const ArrayView *view, fm_kind kind) except? NULL:
        if <size_t>view.length != self.length:
            raise ValueError("the arrays differ in length")
        if view.kind != kind or view.swapped or <uintptr_t>view.data % view.width or (
            view.length > 1 and view.stride != view.width
        ):
            raise ValueError("the marks must be adjacent bools, and the weights adjacent float64")
        return view.data

    cdef void *hold(self, array) except? NULL:
        self.held.append(array)
        return address(array)

    cdef allocate(self, bint numbered):
        self.held.append(open_view(&self.rows.scores, np.empty(self.length, f"i{self.given.scores.width}")))
        self.rows.positive = <uint8_t *>self.hold(np.empty(self.length, np.uint8))
        if self.given.weights != NULL:
            self.rows.weights = <double *>self.hold(np.empty(self.length))
        if numbered:
            self.rows.numbers = <int64_t *>self.hold(np.empty(self.length, np.int64))
        self.borders = <int64_t *>self.hold(np.zeros((self.chunks, self.parts + 1), np.int64))
        self.sums = <double *>self.hold(np.zeros((self.chunks, self.parts, 2)))

    cdef draw_sample(self):
        cdef int64_t spare[BLOCK]
        cdef size_t i
        for i in range((self.parts << SAMPLE_BITS) - 1):
            if not add_pivots(&self.sample, read_keys(&self.given.scores, mix(i + 1) % self.length, NULL, 1, spare), 1):
                check(NO_MEMORY)
        if not group_pivots(&self.sample):
            check(NO_MEMORY)

    cdef Status partition_chunk(self, size_t chunk, int64_t *keys, uint32_t *places) noexcept nogil:
        """A counting sort by part and class, within the chunk's own range of the rows."""
        cdef uint32_t[2 * MOST_PARTS] ends
        cdef size_t first = chunk * self.chunk_length, n = min(self.chunk_length, self.length - first)
        cdef size_t i, start = 0, size
        cdef uint32_t at, total = 0
        cdef const int64_t *read
        cdef const uint8_t *positive = self.given.positive + first
        cdef double *sums = self.sums + 2 * self.parts * chunk
        cdef int64_t *borders = self.borders + (self.parts + 1) * chunk
        memset(ends, 0, sizeof(ends))
        while start < n:
            size = min(<size_t>BLOCK, n - start)
            read = read_keys(&self.given.scores, first + start, NULL, size, keys + start, self.finite)
            if read == NULL:
                return UNREADABLE
            if read != keys + start:
                memcpy(keys + start, read, 8 * size)
            find_groups(&self.sample, keys + start, size, places + start)
            for i in range(start, start + size):
                places[i] = 2 * (places[i] >> SAMPLE_BITS) + (positive[i] != 0)
            for i in range(start, start + size):
                ends[places[i]] += 1
            start += size
        cdef const double *weights = self.given.weights
        for i in range(n if weights != NULL else 0):
            sums[places[i]] += weights[first + i]
        for i in range(2 * self.parts):
            memset(<uint8_t *>self.rows.positive + first + total, i & 1, ends[i])
            if weights == NULL:
                sums[i] = ends[i]
            ends[i], total = total, total + ends[i]
        for i in range(self.parts):
            borders[i] = first + ends[2 * i]
        borders[self.parts] = first + n

        cdef char *moved = <char *>self.rows.scores.data + first * self.rows.scores.width
        cdef bint narrow = self.rows.scores.width == 4
        for i in range(n):
            at = ends[places[i]]
            ends[places[i]], places[i] = at + 1, at
            if narrow:
                (<int32_t *>moved)[at] = <int32_t>keys[i]
            else:
                (<int64_t *>moved)[at] = keys[i]
        cdef double *moved_weights = <double *>self.rows.weights
        cdef int64_t *numbers = <int64_t *>self.rows.numbers
        for i in range(n if weights != NULL else 0):
            moved_weights[first + places[i]] = weights[first + i]
        for i in range(n if numbers != NULL else 0):
            numbers[first + places[i]] = first + i
        return OK

    def partition(self, size_t first, size_t last):
        """Of these chunks, each of which is for one call alone."""
        if not first <= last <= self.chunks:
            raise ValueError("there are no such chunks")
        scratch = np.empty(12 * self.chunk_length, np.uint8)
        cdef int64_t *keys = <int64_t *>address(scratch)
        cdef Status status = OK
        with nogil:
            while first < last and status == OK:
                status = self.partition_chunk(first, keys, <uint32_t *>(keys + self.chunk_length))
                first += 1
        check(status)

    cdef Runs runs_of(self, size_t part) noexcept nogil:
        if not self.chunks:
            return Runs(&self.whole[0], &self.whole[1], 1, 0)
        return Runs(self.borders + part, self.borders + part + 1, self.chunks, self.parts + 1)

    cdef void sum_from_top(self, double *above) noexcept nogil:
        """For each part, the weight of each class in it and in the higher ones. Then two zeros."""
        cdef size_t chunk, i, size = 2 * self.parts
        memset(above, 0, 8 * (size + 2))
        for chunk in range(self.chunks):
            for i in range(size):
                above[i] += self.sums[chunk * size + i]
        for i in range(size):
            above[size - 1 - i] += above[size + 1 - i]

    def areas(self, size_t first, size_t last):
        """For each of these parts: its pairs in order and out of order, in some common unit, the sum
        of the precisions at its positives, and its positives, in another. Then the weight of each class.
        Without weights, a pair counts two, and those out of order are not counted."""
        cdef double[2 * MOST_PARTS + 2] above
        cdef double[2] scales
        cdef Areas[MOST_PARTS] found
        cdef RankedPart ranked
        cdef Status status = OK
        cdef size_t part, i, n
        cdef bint real = self.rows.weights != NULL
        if not first <= last <= self.parts:
            raise ValueError("there are no such parts")
        memset(&ranked, 0, sizeof(ranked))
        with nogil:
            self.sum_from_top(above)
            for part in range(first, last):
                status = fill_slots(&ranked, &self.rows, self.runs_of(part), False, self.finite)
                if status:
                    break
                n = ranked.pivots.count + 1
                if not real:
                    found[part] = walk_counts(ranked.slots, n, <int64_t>above[2 * part + 2], <int64_t>above[2 * part + 3])
                    if not self.chunks:
                        above[0], above[1] = self.length - found[part].positives, found[part].positives
                    continue
                for i in range(0 if self.chunks else n):
                    above[0] += ranked.slots[i].between.real + ranked.slots[i].negatives.real
                    above[1] += ranked.slots[i].positives.real
                scales[0], scales[1] = scale_for(above[0]), scale_for(above[1])
                found[part] = walk_weights(ranked.slots, n, above[2 * part + 2], above[2 * part + 3], scales)
            free_part(&ranked)
        check(status)
        sums = []
        for part in range(first, last):
            right = <object>found[part].right if real else <object>found[part].pairs
            sums.append((right, found[part].wrong, found[part].precisions, found[part].positives))
        return sums, above[0], above[1]

    def bins(self, size_t first, size_t last, int64_t[::1] numbers=None):
        """A bin for each distinct score of these parts that has weight. `numbers` gets each row's
        bin among them, and needs a `numbered` ranker whose rows all have weight."""
        cdef RankedPart ranked
        cdef Status status = OK
        cdef size_t part, room = 0, count = 0
        if not first <= last <= self.parts:
            raise ValueError("there are no such parts")
        if numbers is not None and (<size_t>numbers.shape[0] != self.length or (self.chunks and self.rows.numbers == NULL)):
            raise ValueError("there must be a number for each row of a numbered ranker")
        for part in range(first, last):
            room += count_rows(self.runs_of(part))
        out = np.empty((room, 4))
        cdef Bin *made = <Bin *>address(out)
        cdef int64_t *numbered = &numbers[0] if numbers is not None else NULL
        memset(&ranked, 0, sizeof(ranked))
        with nogil:
            for part in range(first, last):
                status = fill_slots(&ranked, &self.rows, self.runs_of(part), True, self.finite)
                if status:
                    break
                count += write_bins(&ranked, self.given.scores.kind, self.rows.weights != NULL, made + count, room - count, count)
                if numbered != NULL:
                    write_bin_numbers(&ranked, &self.rows, self.runs_of(part), numbered)
            free_part(&ranked)
        check(status)
        return first_rows(out, count)


def exact_bins(scores, const uint8_t[::1] positive, const double[::1] weights, starts):
    """As `bin_scores` with no limit: a bin for each distinct score of each segment, unpartitioned."""
    cdef ScoredRows rows
    cdef RankedPart ranked
    cdef Status status = OK
    pinned = open_view(&rows.scores, scores)
    if positive.shape[0] != rows.scores.length or (weights is not None and weights.shape[0] != rows.scores.length):
        raise ValueError("the arrays differ in length")
    if rows.scores.kind not in (FM_F32, FM_F64):
        raise ValueError("the scores must be float32 or float64")
    cdef const int64_t[::1] borders = check_segments(starts, rows.scores.length)
    cdef size_t segment, segments = borders.shape[0] - 1
    sizes, out = np.zeros(segments, np.int64), np.empty((borders[segments] - borders[0], 4))
    cdef int64_t *counts = <int64_t *>address(sizes)
    cdef Bin *made = <Bin *>address(out)
    rows.positive, rows.numbers = &positive[0], NULL
    rows.weights = &weights[0] if weights is not None else NULL
    memset(&ranked, 0, sizeof(ranked))
    with nogil:
        for segment in range(segments):
            status = fill_slots(&ranked, &rows, Runs(&borders[segment], &borders[segment + 1], 1, 0), True, True)
            if status:
                break
            counts[segment] = write_bins(
                &ranked, rows.scores.kind, rows.weights != NULL, made, borders[segment + 1] - borders[segment], 0
            )
            made += counts[segment]
        free_part(&ranked)
    del pinned
    check(status)
    return first_rows(out, sizes.sum()), sizes
