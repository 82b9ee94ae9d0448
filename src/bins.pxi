# Counts scores into bins that each know their least and greatest score.
#
# At level 0 a bin is one score. At level L it is the scores whose keys (`fm_score_key`) agree but
# for the last L - 1 bits. A curve takes the lowest level that leaves at most `limit` bins, so its
# bins depend on its rows alone, and not on their order or on how they were split.

cdef enum:
    LEVELS = 66
    ROWS_A_BIN = 3  # rows wait to be sorted in until there are this many for each bin allowed
    DIGIT_BITS = 11
    BINS_AHEAD = 32  # fetched into the cache before their turn

cdef struct Bin:
    double least
    double greatest
    double amounts[2]  # of negatives, and of positives

cdef struct Waiting:
    uint64_t order  # sorts as the score does
    uint64_t tag

cdef struct Binner:
    Bin *bins  # ascending, with room after them for all that wait
    size_t count
    size_t limit
    int level
    Waiting *waiting
    Waiting *spare
    size_t waiting_count
    size_t capacity
    uint32_t *index  # a hash table of the bins' numbers plus one
    int index_bits   # zero while there is no index
    const double *weights


cdef inline uint64_t order_of(double score) noexcept nogil:
    cdef uint64_t bits
    score += 0.0  # -0.0 ties with 0.0
    memcpy(&bits, &score, 8)
    return bits ^ (-(bits >> 63) | <uint64_t>1 << 63)


cdef inline double score_of(uint64_t order) noexcept nogil:
    cdef double score
    order ^= ((order >> 63) - 1) | <uint64_t>1 << 63
    memcpy(&score, &order, 8)
    return score


cdef inline int level_joining(double one, double other) noexcept nogil:
    """The lowest level at which two scores share a bin."""
    return (one != other) + fm_bit_length(fm_score_key(one) ^ fm_score_key(other))


cdef Waiting *sort_waiting(Waiting *rows, Waiting *spare, size_t n) noexcept nogil:
    """A stable radix sort on the bits that differ. The result lies in one of the two buffers."""
    cdef size_t[1 << DIGIT_BITS] starts
    cdef uint64_t differing = 0, mask
    cdef size_t i, total, digit
    cdef int shift = 0, bits = max(min(fm_bit_length(n) - 1, DIGIT_BITS), 3)
    mask = (<uint64_t>1 << bits) - 1
    for i in range(n):
        differing |= rows[i].order ^ rows[0].order
    while shift < 64 and differing >> shift:
        if not differing >> shift & 1:
            shift += 1
            continue
        memset(starts, 0, sizeof(size_t) << bits)
        for i in range(n):
            starts[rows[i].order >> shift & mask] += 1
        total = 0
        for digit in range(mask + 1):
            starts[digit], total = total, total + starts[digit]
        for i in range(n):
            digit = rows[i].order >> shift & mask
            spare[starts[digit]] = rows[i]
            starts[digit] += 1
        rows, spare, shift = spare, rows, shift + bits
    return rows


cdef size_t coarsen(Bin *bins, size_t n, size_t limit, uint8_t *joins, int *level) noexcept nogil:
    """Joins bins, which ascend by their least score, until they are apart and within the limit."""
    cdef size_t[LEVELS] joined_at
    cdef size_t i, count = n, last = 0
    cdef uint64_t key, previous = 0
    cdef int lowest = 0, chosen = 0
    cdef bint apart
    cdef Bin held
    if n == 0:
        return 0
    memset(joined_at, 0, sizeof(joined_at))
    for i in range(n):
        key = fm_score_key(bins[i].least)
        if i:
            joins[i] = (bins[i].least != bins[i - 1].least) + fm_bit_length(key ^ previous)
            joined_at[joins[i]] += 1
        if bins[i].least != bins[i].greatest:
            lowest = max(lowest, level_joining(bins[i].least, bins[i].greatest))
        previous = key
    count -= joined_at[0]
    while chosen < LEVELS - 1 and (chosen < lowest or count > limit):
        chosen += 1
        count -= joined_at[chosen]
    held = bins[0]
    for i in range(1, n):  # whether a bin starts here is a coin toss, so nothing branches on it
        apart = joins[i] > chosen
        bins[last] = held
        last += apart
        held.least = bins[i if apart else last].least
        held.greatest = max(held.greatest, bins[i].greatest)
        held.amounts[0] = held.amounts[0] * (1 - apart) + bins[i].amounts[0]
        held.amounts[1] = held.amounts[1] * (1 - apart) + bins[i].amounts[1]
    bins[last], level[0] = held, chosen
    return last + 1


cdef void sort_in(Binner *binner) noexcept nogil:
    """Merges the waiting rows into the bins, from the back, and then coarsens those."""
    cdef size_t old = binner.count, left = binner.waiting_count, n = old + left
    cdef Waiting *rows = sort_waiting(binner.waiting, binner.spare, left)
    cdef Bin *made
    cdef double score
    cdef uint64_t tag
    while left:
        score, tag = score_of(rows[left - 1].order), rows[left - 1].tag
        made = &binner.bins[old + left - 1]
        if old and binner.bins[old - 1].least > score:
            made[0] = binner.bins[old - 1]
            old -= 1
        else:
            made.least = made.greatest = score
            made.amounts[0] = made.amounts[1] = 0
            made.amounts[tag & 1] = 1 if binner.weights == NULL else binner.weights[tag >> 1]
            left -= 1
    binner.count = coarsen(binner.bins, n, binner.limit, <uint8_t *>binner.spare, &binner.level)
    binner.waiting_count = 0


cdef inline size_t home_in_index(const Binner *binner, double score, uint64_t key) noexcept nogil:
    # Neighbouring bins get neighbouring homes, so they do not collide, and share the cache.
    cdef uint64_t number = key >> (binner.level - 1) if binner.level else mix(order_of(score))
    number += (number >> binner.index_bits) * 0x9E3779B97F4A7C15ULL >> 32
    return number & ((<size_t>1 << binner.index_bits) - 1)


cdef inline size_t next_in_index(const Binner *binner, size_t at) noexcept nogil:
    """A long odd step, which leaves a run of neighbours at once and reaches every place."""
    return (at + (0x9E3779B97F4A7C15ULL >> (64 - binner.index_bits) | 1)) & ((<size_t>1 << binner.index_bits) - 1)


cdef void index_bins(Binner *binner) noexcept nogil:
    cdef size_t i, at
    binner.index_bits = max(bits_for(4 * binner.count), 4)
    memset(binner.index, 0, sizeof(uint32_t) << binner.index_bits)
    for i in range(binner.count):
        at = home_in_index(binner, binner.bins[i].least, fm_score_key(binner.bins[i].least))
        while binner.index[at]:
            at = next_in_index(binner, at)
        binner.index[at] = <uint32_t>i + 1


cdef inline Bin *find_bin(const Binner *binner, double score, size_t at) noexcept nogil:
    cdef Bin *found
    while binner.index[at]:
        found = &binner.bins[binner.index[at] - 1]
        if (found.least <= score) & (score <= found.greatest):
            return found
        if level_joining(found.least, score) <= binner.level and score - score == 0:
            found.least, found.greatest = min(found.least, score), max(found.greatest, score)
            return found
        at = next_in_index(binner, at)
    return NULL


cdef inline size_t add_to_home_bins(
    const Binner *binner, const double *scores, const uint8_t *positive, const uint64_t *homes,
    size_t n, uint32_t *others,
) noexcept nogil:
    """Counts the rows that lie within the bin at their home, as nearly all do, with no branch.
    Lists the others, and returns their number."""
    cdef size_t i, left = 0
    cdef uint32_t number
    cdef uint32_t numbers[BLOCK]
    cdef Bin *home
    cdef bint within
    for i in range(n):
        number = binner.index[homes[i]]
        numbers[i] = number - (number != 0)
    for i in range(n):
        fm_prefetch(<uintptr_t>&binner.bins[numbers[min(i + BINS_AHEAD, n - 1)]])
        home = &binner.bins[numbers[i]]
        within = (home.least <= scores[i]) & (scores[i] <= home.greatest)
        home.amounts[positive[i] != 0] += within
        others[left] = i
        left += not within
    return left


cdef Status bin_block(
    Binner *binner, const double *scores, const uint8_t *positive, size_t first, size_t n
) noexcept nogil:
    cdef uint64_t homes[BLOCK]
    cdef Binner local = binner[0]
    cdef Bin *found = NULL
    cdef double score, weight = 1
    cdef uint32_t others[BLOCK]
    cdef size_t i, j
    cdef bint flag
    for i in range(n):
        others[i] = i
    if local.index_bits:
        loops.score_keys(scores, n, homes)
        for i in range(n):
            homes[i] = home_in_index(&local, scores[i], homes[i])
        if local.weights == NULL:
            n = add_to_home_bins(&local, scores, positive + first, homes, n, others)
    for j in range(n):
        i = others[j]
        score, flag = scores[i], positive[first + i] != 0
        if local.weights != NULL:
            weight = local.weights[first + i]
        if local.index_bits and weight != 0:
            found = find_bin(&local, score, homes[i])
            if found != NULL:
                found.amounts[flag] += weight
                continue
        if score - score != 0:
            return UNREADABLE
        local.waiting[local.waiting_count] = Waiting(order_of(score), (first + i) << 1 | flag)
        local.waiting_count += weight != 0
    binner.waiting_count = local.waiting_count
    return OK


cdef Status bin_curve(
    Binner *binner, const ArrayView *scores, const uint8_t *positive, size_t start, size_t stop
) noexcept nogil:
    cdef Amount spare[BLOCK]
    cdef size_t n
    binner.count = binner.waiting_count = binner.index_bits = 0
    while start < stop:
        n = min(<size_t>BLOCK, stop - start)
        if binner.waiting_count + n > binner.capacity:
            sort_in(binner)
            index_bins(binner)
        if bin_block(binner, <const double *>read_amounts(scores, start, n, True, spare), positive, start, n):
            return UNREADABLE
        start += n
    sort_in(binner)
    return OK


cdef check_segments(starts, Py_ssize_t rows):
    """A copy that no other thread can change."""
    starts = np.array(starts, np.int64)
    if not starts.size or starts[0] < 0 or starts[starts.size - 1] > rows or (np.diff(starts) < 0).any():
        raise ValueError("the segments do not lie in order within the rows")
    return starts


def bin_scores(scores, const uint8_t[::1] positive, const double[::1] weights, starts, size_t limit):
    """The bins of each segment of the rows, end to end, and how many each segment has.

    A bin is its least and greatest score, and its amounts of negatives and positives.
    """
    cdef ArrayView view
    cdef Binner binner
    pinned = open_view(&view, scores)
    if positive.shape[0] != view.length or (weights is not None and weights.shape[0] != view.length):
        raise ValueError("the arrays differ in length")
    cdef const int64_t[::1] borders = (starts := check_segments(starts, view.length))
    cdef size_t segment, longest = np.diff(starts).max(initial=0)
    cdef Status status = OK
    binner.limit = limit = max(min(limit, longest), <size_t>2)
    binner.capacity = min(longest, ROWS_A_BIN * limit + 4 * BLOCK)
    if binner.capacity < longest and limit >> 30:
        raise MemoryError("there are too many bins to number")
    sizes = np.zeros(len(starts) - 1, np.int64)
    out = np.empty(4 * (np.minimum(np.diff(starts), limit).sum() + binner.capacity + 2))
    # Aligned, so that no bin lies across two lines of the cache.
    out = out[-out.ctypes.data % 32 // 8 :][: out.size - 4].reshape(-1, 4)
    buffers = np.empty((2, binner.capacity + 1, 2), np.uint64)
    index = np.empty(8 * limit + 16 if binner.capacity < longest else 1, np.uint32)
    cdef int64_t *counts = <int64_t *>address(sizes)
    binner.bins, binner.index = <Bin *>address(out), <uint32_t *>address(index)
    binner.waiting = <Waiting *>address(buffers)
    binner.spare = binner.waiting + binner.capacity + 1
    binner.weights = &weights[0] if weights is not None else NULL
    with nogil:
        for segment in range(<size_t>borders.shape[0] - 1):
            status = bin_curve(&binner, &view, &positive[0], borders[segment], borders[segment + 1])
            if status:
                break
            counts[segment] = binner.count
            binner.bins += binner.count
    del pinned
    check(status)
    return first_rows(out, sizes.sum()), sizes


cdef first_rows(array, Py_ssize_t n):
    return array[:n] if 2 * n > len(array) else array[:n].copy()


def merge_bins(const double[:, ::1] bins, order, starts, size_t limit):
    """The same for bins, which may overlap. A segment holds the bins that `order` lists in it."""
    cdef const int64_t[::1] rows = (order := np.array(order, np.int64))
    cdef const int64_t[::1] borders = (starts := check_segments(starts, rows.shape[0]))
    if bins.shape[1] != 4 or (order.size and not 0 <= order.min() <= order.max() < bins.shape[0]):
        raise ValueError("the order does not fit the bins")
    cdef size_t i, n, segment, longest = np.diff(starts).max(initial=0)
    cdef int level
    sizes, out = np.zeros(len(starts) - 1, np.int64), np.empty((rows.shape[0] + 1, 4))
    buffers = np.empty((2, longest + 1, 2), np.uint64)
    cdef int64_t *counts = <int64_t *>address(sizes)
    cdef Bin *made = <Bin *>address(out)
    cdef Waiting *waiting = <Waiting *>address(buffers)
    cdef Waiting *ordered
    with nogil:
        for segment in range(<size_t>borders.shape[0] - 1):
            n = borders[segment + 1] - borders[segment]
            for i in range(n):
                waiting[i].tag = rows[borders[segment] + i]
                waiting[i].order = order_of(bins[waiting[i].tag, 0])
            ordered = sort_waiting(waiting, waiting + longest + 1, n)
            for i in range(n):
                memcpy(&made[i], &bins[ordered[i].tag, 0], sizeof(Bin))
            counts[segment] = coarsen(made, n, max(limit, <size_t>2), <uint8_t *>waiting, &level)
            made += counts[segment]
    return first_rows(out, sizes.sum()), sizes


def sums_before(amounts, starts):
    """For each amount, the sum of the earlier ones in its segment. Each segment starts from zero,
    so that a heavy one cannot round away a light one."""
    cdef ArrayView view
    cdef Amount spare[BLOCK]
    pinned = open_view(&view, amounts)
    cdef const int64_t[::1] borders = check_segments(starts, view.length)
    out = np.zeros(view.length)
    cdef double *sums = <double *>address(out)
    cdef const Amount *block
    cdef double total
    cdef Py_ssize_t segment, start, n, i
    with nogil:
        for segment in range(borders.shape[0] - 1):
            start, total = borders[segment], 0
            while start < borders[segment + 1]:
                n = min(BLOCK, borders[segment + 1] - start)
                block = read_amounts(&view, start, n, True, spare)
                for i in range(n):
                    sums[start + i] = total
                    total += block[i].real
                start += n
    del pinned
    return out


ctypedef fused item_t:
    uint8_t
    uint32_t
    uint64_t


def group_rows(const item_t[::1] values, slices, starts, item_t[::1] out):
    """Copies each row's value into the segment of its slice, keeping their order."""
    cdef ArrayView view
    pinned = open_view(&view, slices)
    cdef int64_t[::1] ends = check_segments(starts, out.shape[0])
    cdef int64_t spare[BLOCK]
    cdef const int64_t *found
    cdef Py_ssize_t i, n, at, start = 0, rows = values.shape[0]
    cdef uint64_t code, size = ends.shape[0] - 1
    cdef Status status = OK
    if view.length != rows or out.shape[0] != rows:
        raise ValueError("the arrays differ in length")
    with nogil:
        while start < rows and status == OK:
            n = min(BLOCK, rows - start)
            found = read_integers(&view, start, NULL, n, spare)
            for i in range(n):
                code = size if found == NULL else found[i]
                if code >= size or ends[code] >= rows:
                    status = UNREADABLE
                    break
                at = ends[code]
                out[at], ends[code] = values[start + i], at + 1
                fm_prefetch(<uintptr_t>&out[at] + 64)
            start += n
    del pinned
    check(status)
