# Finds where a key lies among some pivots, without sorting those. A key is a score's ordinal.
#
# A counting pass groups the pivots by their high bits. A key looks up where its group starts, and
# compares itself with the FM_WINDOW pivots from there on: any of a later group are greater. A
# group that is too large for that is split again by its own high bits, which makes a tree.

cdef enum:
    MOST_PIVOTS = 1 << 30  # so that a slot fits 32 bits, and a start leaves room for this flag:
    SUBTREE = 1 << 30

cdef struct Node:
    fm_key_range keys
    int shift
    size_t table  # where its groups' entries begin

cdef struct Pivots:
    int64_t *keys
    size_t count
    uint32_t root       # an entry is the start of a group, or SUBTREE and the number of a node
    uint32_t *entries
    size_t entry_count
    Node *nodes
    size_t node_count
    char *spare
    size_t keys_room, entries_room, nodes_room, spare_room  # in bytes


cdef bint make_room(void *pointer, size_t *room, size_t needed) noexcept nogil:
    """Grows the memory that `pointer` points to the address of, keeping what it holds."""
    cdef void **memory = <void **>pointer
    cdef void *grown
    if needed > room[0]:
        needed = max(needed, 2 * room[0])
        grown = realloc(memory[0], needed)
        if grown == NULL:
            return False
        memory[0], room[0] = grown, needed
    return True


cdef void free_pivots(Pivots *pivots) noexcept nogil:
    free(pivots.keys)
    free(pivots.entries)
    free(pivots.nodes)
    free(pivots.spare)


cdef bint add_pivots(Pivots *pivots, const int64_t *keys, size_t n) noexcept nogil:
    """Leaves out a key that repeats the last, so that a very common score takes no room."""
    cdef size_t i, count = pivots.count
    if count + n >= MOST_PIVOTS or not make_room(&pivots.keys, &pivots.keys_room, 8 * (count + n + FM_WINDOW)):
        return False
    cdef int64_t *kept = pivots.keys
    if n:
        kept[count] = keys[0]
        count += 1
    for i in range(1, n):
        kept[count] = keys[i]
        count += keys[i] != keys[i - 1]
    pivots.count = count
    return True


cdef int64_t split_group(Pivots *pivots, size_t start, size_t n) noexcept nogil:
    """The entry for the `n` pivots from `start` on, or -1 without memory. Each level of the tree
    takes at least five bits off the range."""
    cdef int64_t *keys = pivots.keys + start
    cdef size_t i, stop
    if n <= FM_WINDOW:
        return start
    cdef fm_key_range span = loops.key_range(keys, n)
    if span.least == span.greatest:  # one stands for all
        for i in range(1, <size_t>FM_WINDOW):
            keys[i] = INT64_MAX
        return start
    cdef uint64_t width = <uint64_t>span.greatest - <uint64_t>span.least
    cdef int shift = max(fm_bit_length(width) - fm_bit_length(n) - 1, 0)
    cdef size_t size = (width >> shift) + 1, table = pivots.entry_count, number = pivots.node_count
    if not (
        make_room(&pivots.entries, &pivots.entries_room, 4 * (table + size))
        and make_room(&pivots.nodes, &pivots.nodes_room, sizeof(Node) * (number + 1))
        and make_room(&pivots.spare, &pivots.spare_room, 12 * n)
    ):
        return -1
    pivots.nodes[number].keys, pivots.nodes[number].shift, pivots.nodes[number].table = span, shift, table
    pivots.node_count, pivots.entry_count = number + 1, table + size

    cdef int64_t *copies = <int64_t *>memcpy(pivots.spare, keys, 8 * n)
    cdef uint32_t *groups = <uint32_t *>(copies + n)
    cdef uint32_t *starts = <uint32_t *>memset(pivots.entries + table, 0, 4 * size)
    cdef uint32_t at, total = start, largest = 0
    loops.key_groups(copies, n, span, shift, groups)
    for i in range(n):
        starts[groups[i]] += 1
    for i in range(size):
        largest = max(largest, starts[i])
    for i in range(size):
        total += starts[i]
        starts[i] = total
    keys = pivots.keys
    for i in range(n):
        at = starts[groups[i]] - 1
        starts[groups[i]], keys[at] = at, copies[i]

    cdef int64_t entry
    for i in range(size if largest > FM_WINDOW else 0):
        stop = starts[i + 1] if i + 1 < size else total
        if stop - starts[i] > FM_WINDOW:
            entry = split_group(pivots, starts[i], stop - starts[i])
            if entry < 0:
                return -1
            starts = pivots.entries + table  # they may have moved
            starts[i] = <uint32_t>entry
    return SUBTREE | number


cdef bint group_pivots(Pivots *pivots) noexcept nogil:
    cdef size_t i
    if not add_pivots(pivots, NULL, 0):
        return False
    for i in range(<size_t>FM_WINDOW):
        pivots.keys[pivots.count + i] = INT64_MAX
    pivots.entry_count = pivots.node_count = 0
    cdef int64_t root = split_group(pivots, 0, pivots.count)
    pivots.root = <uint32_t>root
    return root >= 0


cdef void find_groups(const Pivots *pivots, const int64_t *keys, size_t n, uint32_t *starts) noexcept nogil:
    """Where each key's group starts, for up to BLOCK keys. That never falls as the key rises."""
    cdef uint32_t deeper[BLOCK]
    cdef const uint32_t *entries = pivots.entries
    cdef const Node *nodes = pivots.nodes
    cdef const Node *node
    cdef size_t i, j, left = 0
    cdef uint32_t entry = pivots.root
    cdef int64_t key
    if not entry & SUBTREE:
        memset(starts, 0, 4 * n)
        return
    loops.key_groups(keys, n, nodes[0].keys, nodes[0].shift, starts)
    if pivots.node_count == 1:
        for i in range(n):
            starts[i] = entries[starts[i]]
        return
    # A level at a time, since whether a key goes deeper may be a coin toss.
    for i in range(n):
        entry = entries[starts[i]]
        starts[i] = entry
        deeper[left] = i
        left += entry >= SUBTREE
    while left:
        n, left = left, 0
        for j in range(n):
            i = deeper[j]
            node = &nodes[starts[i] - SUBTREE]
            entry = entries[node.table + fm_key_group(keys[i], node.keys, node.shift)]
            starts[i] = entry
            deeper[left] = i
            left += entry >= SUBTREE


# Where the pivots are very few among the rows, a finer table settles most keys with no comparison.

cdef enum:
    SIEVE_LANES = 4  # copies of each sum, so that neighbouring rows do not wait for each other
    MOST_SIEVE_BITS = 14

cdef struct Sieve:
    fm_key_range keys
    int shift
    # For each group, 0 if it has a pivot. Otherwise, where the sums of its gap between pivots are.
    uint32_t *places
    Amount *sums
    size_t places_room, sums_room


cdef bint make_sieve(Sieve *sieve, const int64_t *pivots, size_t n, size_t rows) noexcept nogil:
    cdef fm_key_range span = loops.key_range(pivots, n)
    cdef int bits = min(fm_bit_length(rows // 8), MOST_SIEVE_BITS)
    if not n:
        span.least = span.greatest = 0
    cdef int shift = max(fm_bit_length(<uint64_t>span.greatest - <uint64_t>span.least) - bits, 0)
    # An empty group at each end takes the keys beyond all pivots.
    cdef int64_t step = <int64_t>1 << shift
    span.least = max(span.least, INT64_MIN + step) - step
    span.greatest = min(span.greatest, INT64_MAX - step) + step
    cdef size_t i, size = fm_key_group(span.greatest, span, shift) + 1
    cdef size_t sums_size = sizeof(Amount) * SIEVE_LANES * (n + 2)
    if not make_room(&sieve.places, &sieve.places_room, 4 * size):
        return False
    if not make_room(&sieve.sums, &sieve.sums_room, sums_size):
        return False
    memset(sieve.sums, 0, sums_size)
    cdef uint32_t *places = <uint32_t *>memset(sieve.places, 0, 4 * size)
    cdef uint32_t gap = 1
    for i in range(n):
        places[fm_key_group(pivots[i], span, shift)] += 1
    for i in range(size):
        gap += places[i]
        places[i] = 0 if places[i] else SIEVE_LANES * gap
    sieve.keys, sieve.shift = span, shift
    return True


cdef size_t sift(
    const Sieve *sieve, const int64_t *keys, const double *weights, size_t n, uint32_t *others
) noexcept nogil:
    """Adds up to BLOCK rows to their gaps, but for those near a pivot, which it lists and counts."""
    cdef uint32_t groups[BLOCK]
    cdef const uint32_t *places = sieve.places
    cdef Amount *sums = sieve.sums
    cdef size_t i, place, left = 0
    loops.key_groups(keys, n, sieve.keys, sieve.shift, groups)
    for i in range(n):
        place = places[groups[i]]
        if weights == NULL:
            sums[place + i % SIEVE_LANES].whole += 1
        else:
            sums[place + i % SIEVE_LANES].real += weights[i]
        others[left] = i
        left += place == 0
    return left
