# Numbers the distinct values of a column of strings or Python objects, in the order first seen.

cdef struct Word:
    uint64_t head[2]  # the first 16 bytes, padded with zeros: most labels need no other look
    uint64_t length
    uint64_t successor  # the word's number plus one, so that zero marks a free bucket

cdef struct Vocabulary:
    Word *buckets
    int bits
    size_t count
    char *text  # every word, end to end
    size_t *starts  # by number, where a word starts in `text`; one more marks the end
    size_t text_size

# Read from position 16 - n, this keeps the first n of 16 bytes.
cdef uint8_t[32] HEAD_MASK = [255] * 16 + [0] * 16


cdef inline size_t home_of(const Word *word, const char *text, int bits) noexcept nogil:
    cdef uint64_t piece, code = (word.head[0] + word.length) * 0x9E3779B97F4A7C15ULL
    cdef uint64_t at = 16
    code = (code ^ code >> 32) + word.head[1]
    while at < word.length:
        memcpy(&piece, text + min(at, word.length - 8), 8)
        code = (code ^ code >> 32) * 0xD6E8FEB86659FD93ULL + piece
        at += 8
    return mix(code) >> (64 - bits)


cdef inline Word *find_word(const Vocabulary *known, const Word *word, const char *text) noexcept nogil:
    cdef size_t at = home_of(word, text, known.bits)
    cdef Word *bucket
    while True:
        bucket = &known.buckets[at]
        if not bucket.successor:
            return bucket
        if not (
            bucket.head[0] ^ word.head[0] | bucket.head[1] ^ word.head[1] | bucket.length ^ word.length
        ) and (
            word.length <= 16
            or memcmp(known.text + known.starts[bucket.successor - 1], text, word.length) == 0
        ):
            return bucket
        at = (at + 1) & ((<size_t>1 << known.bits) - 1)


cdef inline void describe(Word *word, const char *text, size_t length, size_t readable) noexcept nogil:
    cdef uint64_t mask[2]
    word.length = length
    if readable >= 16:  # no branch on the length, which would be mispredicted
        memcpy(word.head, text, 16)
        memcpy(mask, &HEAD_MASK[16 - min(length, <size_t>16)], 16)
        word.head[0] &= mask[0]
        word.head[1] &= mask[1]
    else:
        word.head[0] = word.head[1] = 0
        if length:
            memcpy(word.head, text, length)


cdef Status grow_buckets(Vocabulary *known) noexcept nogil:
    cdef Vocabulary larger = known[0]
    cdef size_t at
    cdef Word *word
    larger.bits = max(known.bits + 1, 9)
    larger.starts = <size_t *>realloc(known.starts, sizeof(size_t) << larger.bits)
    if larger.starts == NULL:
        return NO_MEMORY
    known.starts = larger.starts
    known.starts[0] = 0
    larger.buckets = <Word *>calloc(<size_t>1 << larger.bits, sizeof(Word))
    if larger.buckets == NULL:
        return NO_MEMORY
    for at in range(<size_t>1 << known.bits if known.buckets != NULL else 0):
        word = &known.buckets[at]
        if word.successor:
            find_word(&larger, word, known.text + known.starts[word.successor - 1])[0] = word[0]
    free(known.buckets)
    known[0] = larger
    return OK


cdef int64_t add_word(Vocabulary *known, const char *text, size_t length) noexcept nogil:
    """The number of a word that was not found, or -1 if memory has run out."""
    cdef size_t start = known.starts[known.count]
    cdef char *larger
    cdef Word word
    # A small table is kept emptier, for fewer probes; a large one fuller, for less memory.
    cdef bint full = known.count >> (known.bits - (3 if known.bits < 12 else 1))
    if known.count >= UINT32_MAX or (full and grow_buckets(known)):
        return -1
    if start + length >= known.text_size:
        larger = <char *>realloc(known.text, 2 * (start + length) + 64)
        if larger == NULL:
            return -1
        known.text, known.text_size = larger, 2 * (start + length) + 64
    if length:
        memcpy(known.text + start, text, length)
    describe(&word, known.text + start, length, length)
    cdef Word *bucket = find_word(known, &word, known.text + start)
    if not bucket.successor:  # it could be there if the input has changed since it was looked for
        known.count += 1
        known.starts[known.count] = start + length
        word.successor = known.count
        bucket[0] = word
    return bucket.successor - 1


cdef inline Status number_word(
    Vocabulary *known, const char *text, size_t length, size_t readable, uint32_t *code
) noexcept nogil:
    cdef Word word
    describe(&word, text, length, readable)
    cdef int64_t number = <int64_t>find_word(known, &word, text).successor - 1
    if number < 0:
        number = add_word(known, text, length)
    code[0] = <uint32_t>number
    return OK if number >= 0 else NO_MEMORY


cdef struct StringView:  # Arrow's; a string of up to 12 bytes lies in the last three fields
    int32_t length
    int32_t prefix
    int32_t buffer
    int32_t offset


cdef Status number_by_offsets(
    Vocabulary *known, const index_t[::1] offsets, const uint8_t[::1] data, uint32_t[::1] codes
) noexcept nogil:
    cdef Py_ssize_t row
    cdef int64_t begin, end, size = data.shape[0]
    for row in range(codes.shape[0]):
        if not bounds_of_row(&offsets[0], row, size, &begin, &end):
            return UNREADABLE
        if number_word(known, <const char *>&data[begin], end - begin, size - begin, &codes[row]):
            return NO_MEMORY
    return OK


@cython.final
cdef class TextEncoder:
    """Gives equal byte strings equal codes, across any number of chunks. For one thread at a time."""
    cdef Vocabulary known

    def __cinit__(self):
        check(grow_buckets(&self.known))

    def __dealloc__(self):
        free(self.known.buckets)
        free(self.known.starts)
        free(self.known.text)

    def encode_offsets(self, offsets, const uint8_t[::1] data, uint32_t[::1] codes):
        """String i is `data[offsets[i]:offsets[i + 1]]`."""
        cdef const int32_t[::1] narrow
        cdef const int64_t[::1] wide
        cdef Status status
        if len(offsets) != codes.shape[0] + 1:
            raise ValueError("there must be one more offset than codes")
        if offsets.dtype == np.int32:
            narrow = offsets
            with nogil:
                status = number_by_offsets(&self.known, narrow, data, codes)
        else:
            wide = offsets
            with nogil:
                status = number_by_offsets(&self.known, wide, data, codes)
        check(status)

    def encode_views(self, const uint8_t[::1] views, list buffers, uint32_t[::1] codes):
        """Arrow's string views, 16 bytes each, and the buffers that the long ones point into."""
        cdef PinnedBuffer each
        cdef list pinned = [pin(buffer, PyBUF_C_CONTIGUOUS) for buffer in buffers]
        cdef Py_ssize_t row, count = len(pinned)
        cdef StringView view
        cdef const char *text
        cdef int64_t readable
        cdef Status status = OK
        if views.shape[0] != 16 * codes.shape[0]:
            raise ValueError("there must be one view a code")
        cdef const uint64_t[:, ::1] spans = np.array(
            [(<uintptr_t>each.buffer.buf, each.buffer.len) for each in pinned], np.uint64
        ).reshape(-1, 2)
        with nogil:
            for row in range(codes.shape[0]):
                memcpy(&view, &views[16 * row], 16)
                text, readable = <const char *>&views[16 * row + 4], views.shape[0] - 16 * row - 4
                if view.length > 12:
                    readable = -1
                    if 0 <= view.buffer < count and 0 <= view.offset <= <int64_t>spans[view.buffer, 1]:
                        text = <const char *><uintptr_t>spans[view.buffer, 0] + view.offset
                        readable = <int64_t>spans[view.buffer, 1] - view.offset
                if not 0 <= view.length <= readable:
                    status = UNREADABLE
                status = status or number_word(&self.known, text, view.length, readable, &codes[row])
                if status:
                    break
        del pinned
        check(status)

    def encode_fixed(self, strings, uint32_t[::1] codes):
        """A one-dimensional array of NumPy's fixed-width strings, padding included."""
        cdef PinnedBuffer pinned = pin(strings, PyBUF_STRIDES)
        cdef Py_ssize_t row, width = pinned.buffer.itemsize
        cdef const char *text
        cdef Status status = OK
        if pinned.buffer.ndim != 1 or pinned.buffer.shape[0] != codes.shape[0]:
            raise ValueError("there must be one string a code")
        with nogil:
            for row in range(codes.shape[0]):
                text = <const char *>pinned.buffer.buf + row * pinned.buffer.strides[0]
                status = number_word(&self.known, text, width, width, &codes[row])
                if status:
                    break
        check(status)

    cpdef bytes word(self, size_t code):
        if code >= self.known.count:
            raise IndexError(code)
        return self.known.text[self.known.starts[code]:self.known.starts[code + 1]]

    def words(self):
        """The byte strings, by code."""
        return [self.word(code) for code in range(self.known.count)]


cdef enum:
    RECENT_BITS = 10


def encode_objects(objects):
    """Codes for a list or a one-dimensional object array, and the values that they stand for."""
    cdef Py_ssize_t row, n = len(objects)
    cdef PinnedBuffer pinned = None
    cdef PyObject *pointer
    # Columns mostly repeat a few objects, so their addresses spare the dictionary. Only objects
    # that `kept` holds are remembered: the address of any other could be reused.
    cdef PyObject *recent[1 << RECENT_BITS]
    cdef uint32_t recent_codes[1 << RECENT_BITS]
    cdef size_t place
    cdef dict numbers = {}
    cdef list kept = [], listed = None
    if isinstance(objects, list):
        listed = <list>objects
    elif objects.dtype == object and objects.ndim == 1:
        pinned = pin(objects, PyBUF_STRIDES)
    else:
        raise TypeError("expected a list or a one-dimensional object array")
    codes = np.empty(n, np.uint32)
    cdef uint32_t *out = <uint32_t *>address(codes)
    memset(recent, 0, sizeof(recent))
    for row in range(n):
        if listed is not None:
            with cython.boundscheck(True):
                item = listed[row]
            pointer = <PyObject *>item
        else:
            memcpy(
                &pointer, <char *>pinned.buffer.buf + row * pinned.buffer.strides[0], sizeof(pointer)
            )
            if pointer == NULL:
                pointer = <PyObject *>None
        place = mix(<uintptr_t>pointer) >> (64 - RECENT_BITS)
        if recent[place] == pointer:
            out[row] = recent_codes[place]
            continue
        item = <object>pointer
        code = numbers.get(item)
        if code is None:
            code = numbers[item] = len(numbers)
        out[row] = code
        if recent[place] == NULL:
            kept.append(item)
            recent[place], recent_codes[place] = pointer, out[row]
    return codes, list(numbers)
