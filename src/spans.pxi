# Finds the entities in sentences of tags. What a scheme allows is a table that the caller makes.

from cpython.list cimport PyList_GetItem
from cpython.unicode cimport PyUnicode_AsUTF8AndSize

cdef enum:  # what the step from one tag to the next does, as bits
    JOINS = 1  # the next tag carries an open entity on
    CLOSES = 2  # otherwise, the open entity counts as complete
    OPENS = 4  # and the next tag starts one

SPAN_STEPS = {"joins": JOINS, "closes": CLOSES, "opens": OPENS}

cdef struct Tag:
    int64_t role  # which prefix it has; zero is outside any entity
    int64_t type

cdef struct Span:
    int64_t sentence
    int64_t begin
    int64_t end
    int64_t type


cdef Status scan_sentences(
    const uint32_t[::1] codes, const int64_t[::1] starts, const Tag *tags, size_t n_tags,
    const uint8_t[:, :, ::1] steps, Span *spans, Py_ssize_t room, Py_ssize_t *found
) noexcept nogil:
    cdef Py_ssize_t sentence, count = 0
    cdef int64_t at, begin, end, opened
    cdef uint32_t code
    cdef uint8_t step
    cdef Tag tag, before, outside = Tag(0, -1)
    for sentence in range(starts.shape[0] - 1):
        if not bounds_of_row(&starts[0], sentence, codes.shape[0], &begin, &end):
            return UNREADABLE
        before, opened = outside, -1
        for at in range(begin, end + 1):  # one step more, out of the sentence
            tag = outside
            if at < end:
                code = codes[at]
                if code >= n_tags:
                    return UNREADABLE
                tag = tags[code]
            step = steps[before.role, tag.role, <int>(before.type == tag.type)]
            if opened >= 0 and not step & JOINS:
                if step & CLOSES:
                    if count == room:
                        return UNREADABLE
                    spans[count] = Span(sentence, opened, at, before.type)
                    count += 1
                opened = -1
            if opened < 0 and step & OPENS:
                opened = at
            before = tag
    found[0] = count
    return OK


def find_spans(
    const uint32_t[::1] codes, const int64_t[::1] starts, tags, const uint8_t[:, :, ::1] steps
):
    """A row for each entity, in order: its sentence, its begin and end among the codes, its type.

    `tags` has a role and a type for each code. `steps` goes by the role of one tag, the role of
    the next, and whether they have one type.
    """
    cdef Py_ssize_t found = 0, room = codes.shape[0], roles = steps.shape[0]
    cdef Status status
    table = np.array(tags, np.int64, order="C").reshape(-1, 2)
    if not roles or steps.shape[1] != roles or steps.shape[2] != 2:
        raise ValueError("there must be two steps for each pair of roles")
    if ((table[:, 0] < 0) | (table[:, 0] >= roles)).any():
        raise ValueError("a tag has a role that the steps lack")
    spans = np.empty((room, 4), np.int64)  # the pages that are not written take no memory
    cdef size_t n_tags = len(table)
    cdef const Tag *by_code = <const Tag *>address(table)
    cdef Span *out = <Span *>address(spans)
    with nogil:
        status = scan_sentences(codes, starts, by_code, n_tags, steps, out, room, &found)
    check(status)
    return spans[:found]


cdef struct Cursor:
    const Span *next
    const Span *stop


cdef inline bint comes_before(const Span *one, const Span *other) noexcept nogil:
    return one.begin < other.begin or (one.begin == other.begin and one.end < other.end)


def line_up_spans(list sides, uint32_t none):
    """Merges what `find_spans` gave for each side, into a row for each distinct span.

    Gives the rows' sentences, and for each side their types, with `none` where it lacks the span.
    """
    cdef Py_ssize_t side, rows = 0, room = 0, count = len(sides)
    cdef const int64_t[:, ::1] spans
    cdef const Span *found
    cdef Span first
    cdef Cursor *cursor
    cdef list held = []
    table = np.zeros((count, sizeof(Cursor)), np.uint8)
    cdef Cursor *cursors = <Cursor *>address(table)
    for side in range(count):
        spans = sides[side]
        if spans.shape[1] * sizeof(int64_t) != sizeof(Span):
            raise ValueError("a span has four fields")
        if spans.shape[0]:
            found = <const Span *>&spans[0, 0]
            cursors[side] = Cursor(found, found + spans.shape[0])
            held.append(spans)
            room += spans.shape[0]
    sentences, types = np.empty(room, np.int64), np.empty((count, room), np.uint32)
    cdef int64_t *sentence_of = <int64_t *>address(sentences)
    cdef uint32_t *type_of = <uint32_t *>address(types)
    with nogil:
        while rows < room:
            found = NULL
            for side in range(count):
                cursor = &cursors[side]
                if cursor.next != cursor.stop and (found == NULL or comes_before(cursor.next, found)):
                    found = cursor.next
            if found == NULL:
                break
            first = found[0]
            sentence_of[rows] = first.sentence
            for side in range(count):
                cursor = &cursors[side]
                type_of[side * room + rows] = none
                if cursor.next != cursor.stop and not comes_before(&first, cursor.next):
                    type_of[side * room + rows] = <uint32_t>cursor.next.type
                    cursor.next += 1
            rows += 1
    del held
    return sentences[:rows], types[:, :rows]


cdef int encode_tags(
    Vocabulary *known, list sentence, Py_ssize_t count, PyObject *outside, uint32_t *codes
) except -1:
    cdef Py_ssize_t token, length
    cdef const char *text
    cdef PyObject *tag
    with cython.critical_section(sentence):  # which keeps the borrowed tags alive
        for token in range(count):
            tag = PyList_GetItem(sentence, token)
            codes[token] = 0
            if tag != outside:
                text = PyUnicode_AsUTF8AndSize(<object>tag, &length)
                check(number_word(known, text, length, length, &codes[token]))
    return 0


def encode_sentences(list sentences):
    """For lists of strings: the codes end to end, each list's start, and the strings by code.

    None for anything else. Joining the lists first would visit each string three times.
    """
    cdef TextEncoder encoder = TextEncoder()
    cdef Py_ssize_t number
    cdef uint32_t zero
    outside = "O"  # most tags are this, and Python keeps one object for each letter
    check(number_word(&encoder.known, b"O", 1, 1, &zero))
    sentences = sentences.copy()  # which no other thread can change
    starts = np.zeros(len(sentences) + 1, np.int64)
    cdef int64_t *bounds = <int64_t *>address(starts)
    for number, sentence in enumerate(sentences):
        if type(sentence) is not list:
            return None
        bounds[number + 1] = bounds[number] + len(<list>sentence)
    codes = np.empty(bounds[len(sentences)], np.uint32)
    cdef uint32_t *out = <uint32_t *>address(codes)
    try:
        for number, sentence in enumerate(sentences):
            encode_tags(
                &encoder.known, <list>sentence, bounds[number + 1] - bounds[number],
                <PyObject *>outside, out + bounds[number],
            )
    except (TypeError, UnicodeEncodeError):
        return None
    return codes, starts, [word.decode() for word in encoder.words()]
