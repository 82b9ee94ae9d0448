# A table of counts that takes the shape its labels call for, and is rebuilt when they outgrow it.
#
# A label's code is its distance from `low`, or its number in a hash table if labels lie far apart.
# Codes are below 2**bits.

cdef enum Layout:
    GRID     # a slot for every cell
    CLASSES  # per class: hits, misses as the truth, misses as the prediction
    SPARSE   # per class: hits; then a slot for each cell of misses that has occurred

cdef enum:
    ANY = -1  # in an entry of a CLASSES table, the side that was not kept
    # Rows in one cell wait for each other's stores. Small grids give them four slots in turn.
    LANE_BITS = 2
    LANED_GRID_BITS = 5
    CLASS_GRID_BITS = 7  # beyond this a grid leaves the cache, and class planes are faster
    CELL_GRID_BITS = 11  # 32 MB
    SPREAD = 256  # labels further apart than this on average are hashed

cdef struct Plan:
    bint cells     # whether each cell is wanted, or only sums per class
    bint weighted  # a weight may be zero, so slots record that they were touched
    bint real
    uint64_t rows  # how many are coming: a table should not cost more to clear than to fill

cdef struct Table:
    Plan plan
    Layout layout
    bint hashed
    int bits
    int lane_bits
    int64_t low
    Interner labels
    Interner misses
    Amount *slots
    uint8_t *touched
    size_t size

cdef struct Entry:
    int64_t truth
    int64_t pred
    Amount amount

cdef struct Census:
    int64_t *labels  # those that occur, in the order of their codes
    int64_t *rank    # by code, the position in `labels`
    size_t count
    size_t entries


cdef void free_table(Table *table) noexcept nogil:
    free_interner(&table.labels)
    free_interner(&table.misses)
    free(table.slots)
    free(table.touched)


cdef Status resize_slots(Table *table, size_t size) noexcept nogil:
    cdef Amount *slots = <Amount *>calloc(size, sizeof(Amount))
    cdef uint8_t *touched = <uint8_t *>calloc(size if table.plan.weighted else 1, 1)
    if slots == NULL or touched == NULL:
        free(slots)
        free(touched)
        return NO_MEMORY
    if table.size:
        memcpy(slots, table.slots, table.size * sizeof(Amount))
        memcpy(touched, table.touched, table.size if table.plan.weighted else 1)
    free(table.slots)
    free(table.touched)
    table.slots, table.touched, table.size = slots, touched, size
    return OK


cdef Status reserve_misses(Table *table, size_t more) noexcept nogil:
    cdef size_t needed = (<size_t>1 << table.bits) + table.misses.count + more
    if reserve(&table.misses, more):
        return NO_MEMORY
    return OK if needed <= table.size else resize_slots(table, needed + table.misses.count)


cdef inline uint64_t miss_key(uint64_t truth, uint64_t pred) noexcept nogil:
    return truth << 32 | pred


cdef inline bint read_entry(const Table *table, size_t at, Entry *entry) noexcept nogil:
    """Entry number `at`, in codes. False if no row has fallen there."""
    cdef size_t slot, plane = <size_t>1 << table.bits
    cdef bint used = False
    entry.amount.whole = 0
    for slot in range(at << table.lane_bits, (at + 1) << table.lane_bits):
        add_amount(&entry.amount, table.slots[slot], table.plan.real)
        used |= table.touched[slot] != 0 if table.plan.weighted else table.slots[slot].whole != 0
    if table.layout == GRID:
        entry.truth, entry.pred = at >> table.bits, at & (plane - 1)
    elif at < plane:
        entry.truth = entry.pred = at
    elif table.layout == SPARSE:
        entry.truth = table.misses.keys[at - plane] >> 32
        entry.pred = table.misses.keys[at - plane] & UINT32_MAX
    elif at < 2 * plane:
        entry.truth, entry.pred = at - plane, ANY
    else:
        entry.truth, entry.pred = ANY, at - 2 * plane
    return used


cdef inline size_t entry_count(const Table *table) noexcept nogil:
    if table.slots == NULL:
        return 0
    if table.layout == GRID:
        return <size_t>1 << 2 * table.bits
    if table.layout == CLASSES:
        return <size_t>3 << table.bits
    return (<size_t>1 << table.bits) + table.misses.count


cdef inline void add_to_slot(Table *table, size_t slot, Amount amount) noexcept nogil:
    add_amount(&table.slots[slot], amount, table.plan.real)
    if table.plan.weighted:
        table.touched[slot] = True


cdef inline void add_entry(Table *table, int64_t truth, int64_t pred, Amount amount) noexcept nogil:
    cdef size_t plane = <size_t>1 << table.bits
    if table.layout == GRID:
        add_to_slot(table, (truth << table.bits | pred) << table.lane_bits, amount)
    elif truth == pred:
        add_to_slot(table, truth, amount)
    elif table.layout == SPARSE:
        add_to_slot(table, plane + intern_key(&table.misses, miss_key(truth, pred)), amount)
    else:
        if truth != ANY:
            add_to_slot(table, plane + truth, amount)
        if pred != ANY:
            add_to_slot(table, 2 * plane + pred, amount)


cdef Status take_census(const Table *table, Census *census) noexcept nogil:
    """Finds the labels that occur. Whatever the outcome, the caller frees `census.labels`."""
    cdef size_t at, entries = 0, plane = <size_t>1 << table.bits
    cdef Entry entry
    cdef Table local = table[0]
    census.count = census.entries = 0
    census.labels = <int64_t *>calloc(2 * plane + 1, sizeof(int64_t))
    if census.labels == NULL:
        return NO_MEMORY
    cdef int64_t *rank = census.labels + plane + 1  # leaves a place for ANY
    for at in range(entry_count(table)):
        if read_entry(&local, at, &entry):
            rank[entry.truth] = rank[entry.pred] = True
            entries += 1
    for at in range(plane):
        if rank[at]:
            rank[at] = census.count
            census.labels[census.count] = (
                <int64_t>table.labels.keys[at] if table.hashed else table.low + <int64_t>at
            )
            census.count += 1
    rank[ANY] = ANY
    census.rank, census.entries = rank, entries
    return OK


cdef Status pour(const Table *source, Census *census, Table *table) noexcept nogil:
    """Adds `source` to a table that has room for its labels. Uses up the census."""
    cdef size_t at
    cdef Entry entry
    cdef int64_t *codes = census.labels
    if table.hashed:
        if intern_all(&table.labels, census.labels, census.count, codes):
            return NO_MEMORY
    else:
        for at in range(census.count):
            codes[at] = census.labels[at] - table.low
    if table.layout == SPARSE and reserve_misses(table, census.entries):
        return NO_MEMORY
    for at in range(entry_count(source)):
        if read_entry(source, at, &entry):
            add_entry(
                table,
                ANY if entry.truth == ANY else codes[census.rank[entry.truth]],
                ANY if entry.pred == ANY else codes[census.rank[entry.pred]],
                entry.amount,
            )
    return OK


cdef Status choose_codes(
    Table *table, const Table *old, const Census *held, const int64_t *coming, size_t n
) noexcept nogil:
    """Sets `hashed`, `bits` and `low` so that the held labels and the coming ones all have codes."""
    cdef int64_t label, least = INT64_MAX, most = INT64_MIN
    cdef size_t i
    for i in range(held.count + n):
        label = held.labels[i] if i < held.count else coming[i - held.count]
        least, most = min(least, label), max(most, label)
    cdef uint64_t reach = <uint64_t>most - <uint64_t>least
    # Keeping clear of the ends of int64 means that no `low + code` can overflow.
    table.hashed = (
        reach >= max(<uint64_t>SPREAD, min(2 * table.plan.rows, <uint64_t>1 << 28))
        or least < INT64_MIN // 2
        or most > INT64_MAX // 2
    )
    if table.hashed or reach >= SPREAD * max(held.count, <size_t>1):
        if reserve(&table.labels, held.count + n):
            return NO_MEMORY
        for i in range(held.count + n):
            intern_key(&table.labels, held.labels[i] if i < held.count else coming[i - held.count])
        table.hashed |= reach >= SPREAD * table.labels.count
    if table.hashed:
        table.bits = bits_for(table.labels.count)
        return OK if table.bits <= 32 else NO_MEMORY
    free_interner(&table.labels)
    table.bits = bits_for(reach + 1)
    if old.slots != NULL and not old.hashed and table.bits <= old.bits:
        table.bits = min(old.bits, table.bits + 1) + 1  # sliding instead could go on for ever
    if least < 0 or most >> table.bits:
        table.low = least - <int64_t>((<uint64_t>1 << table.bits) - 1 - reach) // 2
    return OK


cdef Status lay_out(Table *table, bint cells_are_lost) noexcept nogil:
    cdef size_t plane = <size_t>1 << table.bits
    if (
        not cells_are_lost
        and table.bits <= (CELL_GRID_BITS if table.plan.cells else CLASS_GRID_BITS)
        and plane * plane <= max(<uint64_t>256, 4 * table.plan.rows)
    ):
        table.layout = GRID
        if table.bits <= LANED_GRID_BITS and table.plan.rows >= 16 * BLOCK:
            table.lane_bits = LANE_BITS
        return resize_slots(table, plane * plane << table.lane_bits)
    table.layout = SPARSE if table.plan.cells else CLASSES
    return resize_slots(table, plane if table.plan.cells else 3 * plane + FM_SPARE_SLOTS)


cdef Status rebuild(Table *table, const int64_t *coming, size_t n, bint cells_are_lost) noexcept nogil:
    """Replaces the table with one that has the same counts, and room for the coming labels."""
    cdef Table fresh
    cdef Census held
    memset(&fresh, 0, sizeof(Table))
    fresh.plan = table.plan
    cdef Status status = (
        take_census(table, &held)
        or choose_codes(&fresh, table, &held, coming, n)
        or lay_out(&fresh, cells_are_lost or table.layout == CLASSES)
        or pour(table, &held, &fresh)
    )
    free(held.labels)
    if status == OK:
        table[0], fresh = fresh, table[0]
    free_table(&fresh)
    return status


cdef Status merge(Table *table, const Table *source) noexcept nogil:
    cdef size_t slot
    cdef Census census
    if source.slots == NULL:
        return OK
    if (
        not (table.hashed or source.hashed or source.layout == SPARSE)
        and table.layout == source.layout
        and table.low == source.low
        and table.bits == source.bits
        and table.size == source.size
    ):
        for slot in range(table.size):
            add_amount(&table.slots[slot], source.slots[slot], table.plan.real)
        for slot in range(table.size if table.plan.weighted else 0):
            table.touched[slot] |= source.touched[slot]
        return OK
    cdef Status status = take_census(source, &census)
    if status == OK and not has_room(table, &census, source.layout):
        status = rebuild(table, census.labels, census.count, source.layout == CLASSES)
    status = status or pour(source, &census, table)
    free(census.labels)
    return status


cdef bint has_room(const Table *table, const Census *census, Layout layout) noexcept nogil:
    cdef size_t i
    if table.slots == NULL or (layout == CLASSES and table.layout != CLASSES):
        return False
    for i in range(census.count):
        if table.hashed:
            if not find_bucket(&table.labels, census.labels[i]).successor:
                return False
        elif (<uint64_t>census.labels[i] - <uint64_t>table.low) >> table.bits:
            return False
    return True
