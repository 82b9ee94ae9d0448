# Finds the row that holds an id. An id is a run of bytes, which stays in the caller's array.

cdef enum:
    ID_BLOCK = 64  # ids whose trips to memory overlap

cdef struct Ids:
    const char *data
    const int64_t *starts  # one more marks the end; NULL if all have the same width
    size_t width
    size_t count

cdef struct IdTable:
    Ids ids
    uint32_t *slots  # a row's number plus one, under as many bits of its hash as fit; 0 is free
    uint64_t size
    uint32_t row_mask


cdef list open_ids(Ids *ids, data, starts):
    """The rows of a matrix of bytes, or the runs between `starts`. Valid while the result lives."""
    if data.dtype != np.uint8 or data.ndim != (2 if starts is None else 1):
        raise TypeError("ids must be a matrix of bytes, or bytes with their starts")
    cdef PinnedBuffer bounds, text = pin(data, PyBUF_C_CONTIGUOUS)
    ids.data, ids.starts = <const char *>text.buffer.buf, NULL
    if starts is None:
        ids.count, ids.width = data.shape
        return [text]
    starts = np.array(starts, np.int64).ravel()  # a copy, so that it stays as it was checked
    if not len(starts) or starts[0] < 0 or starts.max() > len(data) or (starts[1:] < starts[:len(starts) - 1]).any():
        check(UNREADABLE)
    bounds = pin(starts, PyBUF_C_CONTIGUOUS)
    ids.starts, ids.count, ids.width = <const int64_t *>bounds.buffer.buf, len(starts) - 1, 0
    return [text, bounds]


cdef inline const char *id_text(const Ids *ids, size_t row) noexcept nogil:
    return ids.data + (row * ids.width if ids.starts == NULL else <size_t>ids.starts[row])


cdef inline size_t id_length(const Ids *ids, size_t row) noexcept nogil:
    return ids.width if ids.starts == NULL else <size_t>(ids.starts[row + 1] - ids.starts[row])


cdef inline uint64_t id_word(const char *text) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, text, 8)
    return word


cdef inline uint64_t id_hash(const char *text, size_t length) noexcept nogil:
    cdef uint64_t code = length
    cdef size_t at = 0
    if length < 8:
        for at in range(length):
            code = code << 8 | <uint8_t>text[at]
        return mix(code)
    while at + 8 < length:
        code = mix(code ^ id_word(text + at))
        code ^= code >> 32
        at += 8
    return mix(code ^ id_word(text + length - 8))


cdef inline bint same_id(const Ids *ids, size_t row, const char *text, size_t length) noexcept nogil:
    cdef const char *own = id_text(ids, row)
    if id_length(ids, row) != length:
        return False
    if 8 <= length <= 16:
        return not (
            id_word(own) ^ id_word(text) | id_word(own + length - 8) ^ id_word(text + length - 8)
        )
    return length == 0 or memcmp(own, text, length) == 0


cdef inline size_t id_home(const IdTable *table, uint64_t code) noexcept nogil:
    return (code >> 32) * table.size >> 32


cdef inline size_t likely_slot(const IdTable *table, size_t at, uint64_t code) noexcept nogil:
    """The first from `at` that is free or has these bits of hash."""
    while table.slots[at] and (table.slots[at] ^ <uint32_t>code) & ~table.row_mask:
        at = at + 1 if at + 1 < table.size else 0
    return at


cdef inline size_t id_slot(
    const IdTable *table, size_t at, uint64_t code, const Ids *ids, size_t row
) noexcept nogil:
    """The first from `at` that is free or has this id."""
    while True:
        at = likely_slot(table, at, code)
        if not table.slots[at] or same_id(
            &table.ids, (table.slots[at] & table.row_mask) - 1, id_text(ids, row), id_length(ids, row)
        ):
            return at
        at = at + 1 if at + 1 < table.size else 0


cdef inline size_t hash_ids(const IdTable *table, const Ids *ids, size_t first, uint64_t *codes) noexcept nogil:
    """Hashes a block, asks for its slots, and gives its size."""
    cdef size_t i, n = min(<size_t>ID_BLOCK, ids.count - first)
    for i in range(n):
        codes[i] = id_hash(id_text(ids, first + i), id_length(ids, first + i))
        fm_prefetch(<uintptr_t>&table.slots[id_home(table, codes[i])])
    return n


cdef void insert_ids(IdTable table, uint8_t *repeated) noexcept nogil:
    cdef uint64_t codes[ID_BLOCK]
    cdef size_t i, n, at, first = 0
    while first < table.ids.count:
        n = hash_ids(&table, &table.ids, first, codes)
        for i in range(n):
            at = id_slot(&table, id_home(&table, codes[i]), codes[i], &table.ids, first + i)
            if table.slots[at]:
                repeated[first + i] = True
            else:
                table.slots[at] = <uint32_t>codes[i] & ~table.row_mask | <uint32_t>(first + i + 1)
        first += n


cdef void find_ids(IdTable table, Ids ids, int32_t *rows) noexcept nogil:
    cdef uint64_t codes[ID_BLOCK]
    cdef size_t places[ID_BLOCK]
    cdef size_t likely[ID_BLOCK]
    cdef size_t i, n, first = 0
    while first < ids.count:
        n = hash_ids(&table, &ids, first, codes)
        for i in range(n):
            places[i] = likely_slot(&table, id_home(&table, codes[i]), codes[i])
            likely[i] = max(table.slots[places[i]] & table.row_mask, <uint32_t>1) - 1
            if table.ids.starts == NULL:
                fm_prefetch(<uintptr_t>id_text(&table.ids, likely[i]))
            else:
                fm_prefetch(<uintptr_t>&table.ids.starts[likely[i]])
        if table.ids.starts != NULL:
            for i in range(n):
                fm_prefetch(<uintptr_t>id_text(&table.ids, likely[i]))
        for i in range(n):
            places[i] = id_slot(&table, places[i], codes[i], &ids, first + i)
            rows[first + i] = <int32_t>(table.slots[places[i]] & table.row_mask) - 1
        first += n


@cython.final
cdef class IdIndex:
    """Never changes once it is built, so any number of threads may search it."""
    cdef IdTable table
    cdef list pinned
    cdef readonly object repeated  # the rows whose id an earlier row has

    def __cinit__(self, data, starts):
        self.pinned = open_ids(&self.table.ids, data, starts)
        cdef uint64_t count = self.table.ids.count
        if count > <uint64_t>INT32_MAX:
            raise ValueError("a join takes fewer than 2**31 gold rows; join them in parts")
        self.table.size = 2 * count + 1
        self.table.row_mask = (<uint64_t>1 << bits_for(count + 1)) - 1
        repeated = np.zeros(count, bool)
        # NumPy asks for huge pages, which spare most of the cost of a random read.
        cdef PinnedBuffer slots = pin(np.zeros(self.table.size, np.uint32), PyBUF_WRITABLE)
        cdef PinnedBuffer flags = pin(repeated, PyBUF_WRITABLE)
        self.pinned.append(slots)
        self.table.slots = <uint32_t *>slots.buffer.buf
        with nogil:
            insert_ids(self.table, <uint8_t *>flags.buffer.buf)
        self.repeated = np.flatnonzero(repeated)

    def find(self, data, starts):
        """The first row that has each id, or -1."""
        cdef Ids ids
        pinned = open_ids(&ids, data, starts)
        rows = np.empty(ids.count, np.int32)
        cdef PinnedBuffer out = pin(rows, PyBUF_WRITABLE)
        with nogil:
            find_ids(self.table, ids, <int32_t *>out.buffer.buf)
        del pinned
        return rows

    def id_at(self, size_t row):
        if row >= self.table.ids.count:
            raise IndexError(row)
        return id_text(&self.table.ids, row)[:id_length(&self.table.ids, row)]


def mark_rows(rows, seen):
    """Sets `seen` at each of the rows, and says which of them found it set."""
    if rows.dtype != np.int32 or seen.dtype != bool:
        raise TypeError("rows must be int32, and seen must be bool")
    again = np.empty(rows.size, bool)
    cdef PinnedBuffer given = pin(rows, PyBUF_C_CONTIGUOUS), out = pin(again, PyBUF_WRITABLE)
    cdef PinnedBuffer marks = pin(seen, PyBUF_C_CONTIGUOUS | PyBUF_WRITABLE)
    cdef const uint32_t *numbers = <const uint32_t *>given.buffer.buf
    cdef uint8_t *flags = <uint8_t *>marks.buffer.buf
    cdef uint8_t *found = <uint8_t *>out.buffer.buf
    cdef uint64_t i, row, n = out.buffer.len, size = marks.buffer.len
    cdef Status status = OK
    with nogil:
        for i in range(n):
            row = numbers[i]
            if row >= size:
                status = UNREADABLE
                break
            found[i] = flags[row]
            flags[row] = True
    check(status)
    return again
