# Gives a histogram the shape that its keys and labels call for, and adds one histogram to another.

cdef enum:
    # Rows in one cell wait for each other's stores. Small grids give them four slots in turn.
    LANE_BITS = 2
    LANED_GRID = 1 << 10
    CLASS_GRID = 1 << 14  # beyond this a grid leaves the cache, and class planes are faster
    CELL_GRID = 1 << 22
    KEYED_GRID = 1 << GRID_BITS
    # Beyond this many cells with keys, gaps between values cost more than hashing them.
    GAPPED_GRID = 1 << 17
    TIGHT_SPREAD = 4


cdef Status pour(const Histogram *other, Census *census, Histogram *histogram) noexcept nogil:
    """Adds `other` to a histogram that has room for its keys and labels. Uses up the census."""
    cdef Entries entries
    cdef size_t i
    if census.entries == 0 or add_in_step(histogram, other):
        return OK
    if recode(&census.keys, &histogram.keys) or recode(&census.labels, &histogram.labels):
        return NO_MEMORY
    if histogram.layout == SPARSE and reserve_cells(histogram, census.entries):
        return NO_MEMORY
    entries.following = 0
    while next_entries(other, &entries):
        for i in range(entries.count):
            add_entry(
                histogram, recoded(&census.keys, entries.keys[i]),
                recoded(&census.labels, entries.truth[i]), recoded(&census.labels, entries.pred[i]),
                entries.amounts[i],
            )
    return OK


cdef inline double cell_count(const Histogram *histogram) noexcept nogil:
    return <double>histogram.keys.size * histogram.labels.size * histogram.labels.size


cdef inline bint is_affordable(const Plan *plan, double slots) noexcept nogil:
    cdef double most = KEYED_GRID if plan.keyed else CELL_GRID if plan.cells else CLASS_GRID
    # The rows of one key's stretch are mostly masks, where long runs fill few cells.
    return slots <= min(most, max(256.0, plan.rows * (0.125 if plan.in_stretches else 4.0)))


cdef Status fit_axes(
    Histogram *fresh, const Histogram *old, const Census *held, Values keys, Values labels
) noexcept nogil:
    cdef uint64_t rows = fresh.plan.rows, key_spread = SPREAD, label_spread = SPREAD
    if not fresh.plan.keyed:
        fresh.keys.size = 1
        return fit_axis(
            &fresh.labels, &old.labels, &held.labels, labels, rows, SPREAD, POWER_OF_TWO
        )
    # The axes multiply, so gaps are given up step by step for as long as the product is too large.
    while True:
        if fit_axis(&fresh.keys, &old.keys, &held.keys, keys, rows, key_spread, DOUBLING):
            return NO_MEMORY
        if fit_axis(&fresh.labels, &old.labels, &held.labels, labels, rows, label_spread, SNUG):
            return NO_MEMORY
        if label_spread == SPREAD and cell_count(fresh) > GAPPED_GRID:
            label_spread = TIGHT_SPREAD
        elif key_spread == SPREAD and not is_affordable(&fresh.plan, cell_count(fresh)):
            key_spread = TIGHT_SPREAD
        elif cell_count(fresh) < <double>UINT64_MAX:
            return OK
        elif key_spread:
            key_spread = label_spread = 0
        else:
            return TOO_MANY_CELLS


cdef inline bint fits_narrow_slots(const Plan *plan) noexcept nogil:
    return not plan.weighted and plan.rows <= UINT32_MAX


cdef Status lay_out(Histogram *histogram, bint cells_are_lost) noexcept nogil:
    cdef const Plan *plan = &histogram.plan
    cdef uint64_t k = histogram.labels.size, lines = histogram.keys.size * k
    histogram.narrow = fits_narrow_slots(plan)
    if not cells_are_lost and is_affordable(plan, cell_count(histogram)):
        histogram.layout = GRID
        if lines * k <= LANED_GRID and plan.rows >= 16 * BLOCK:
            histogram.lane_bits = LANE_BITS
        return resize_slots(histogram, lines * k << histogram.lane_bits)
    histogram.layout = SPARSE if plan.cells else CLASSES
    if not plan.keyed or is_affordable(plan, lines):
        histogram.hit_slots = lines
    return resize_slots(histogram, histogram.hit_slots if plan.cells else 3 * k + FM_SPARE_SLOTS)


cdef Status rebuild(
    Histogram *histogram, Values keys, Values labels, bint cells_are_lost
) noexcept nogil:
    """Replaces the histogram with one that has the same counts, and room for the coming values."""
    cdef Histogram fresh
    cdef Census held
    memset(&fresh, 0, sizeof(Histogram))
    fresh.plan = histogram.plan
    cdef Status status = (
        take_census(histogram, &held)
        or fit_axes(&fresh, histogram, &held, keys, labels)
        or lay_out(&fresh, cells_are_lost or histogram.layout == CLASSES)
        or pour(histogram, &held, &fresh)
    )
    free_census(&held)
    if status == OK:
        histogram[0], fresh = fresh, histogram[0]
    free_histogram(&fresh)
    return status


cdef void add_slots(
    Histogram to, Histogram other, size_t first, size_t start, size_t n
) noexcept nogil:
    """Adds `n` slots of `other`, from `start` on, to those from `first` on."""
    cdef size_t i
    if to.narrow and other.narrow:
        for i in range(n):
            (<uint32_t *>to.slots)[first + i] += (<const uint32_t *>other.slots)[start + i]
        return
    for i in range(n):
        add_amount(<Amount *>to.slots + first + i, amount_in(&other, start + i), to.plan.real)
    for i in range(n if to.plan.weighted else 0):
        to.touched[first + i] |= other.touched[start + i]


cdef bint add_in_step(Histogram *histogram, const Histogram *other) noexcept nogil:
    """Adds slot to slot, if the two differ at most in spare codes for keys. Says whether it did."""
    if (
        other.layout == SPARSE
        or histogram.layout != other.layout
        or histogram.lane_bits != other.lane_bits
        or histogram.narrow != fits_narrow_slots(&histogram.plan)
        or histogram.keys.hashed
        or other.keys.hashed
        or not same_window(&histogram.labels, &other.labels)
    ):
        return False
    cdef int64_t low = max(histogram.keys.low, other.keys.low)
    cdef int64_t high = min(
        histogram.keys.low + <int64_t>histogram.keys.size, other.keys.low + <int64_t>other.keys.size
    )
    if low >= high:
        return False
    cdef size_t per_key = other.size // other.keys.size
    cdef size_t start = (low - other.keys.low) * per_key, n = (high - low) * per_key
    if is_any_used(other, 0, start) or is_any_used(other, start + n, other.size):
        return False
    add_slots(histogram[0], other[0], (low - histogram.keys.low) * per_key, start, n)
    return True


cdef bint is_any_used(const Histogram *histogram, size_t start, size_t stop) noexcept nogil:
    cdef size_t slot
    for slot in range(start, stop):
        if is_used(histogram, slot):
            return True
    return False


cdef Status merge(Histogram *histogram, const Histogram *other) noexcept nogil:
    """Adds `other`, whose rows the plan of `histogram` must already include."""
    cdef Census census
    if other.slots == NULL or add_in_step(histogram, other):
        return OK
    cdef Status status = take_census(other, &census)
    if status == OK and not has_room(histogram, &census, other.layout):
        status = rebuild(
            histogram,
            Values(census.keys.values, census.keys.count),
            Values(census.labels.values, census.labels.count),
            other.layout == CLASSES,
        )
    status = status or pour(other, &census, histogram)
    free_census(&census)
    return status


cdef bint has_room(const Histogram *histogram, const Census *census, Layout layout) noexcept nogil:
    return (
        histogram.slots != NULL
        and histogram.narrow == fits_narrow_slots(&histogram.plan)
        and (layout != CLASSES or histogram.layout == CLASSES)
        and covers_all(&histogram.keys, &census.keys)
        and covers_all(&histogram.labels, &census.labels)
    )
