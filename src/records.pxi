# Finds where a block of delimited text can be cut, and the quotes that would swallow rows.

from libc.string cimport memchr

cdef enum:
    QUOTE = 34
    NEWLINE = 10
    FEWEST_SWALLOWED = 3  # fewer whole rows inside a cell could be chance


cdef inline Py_ssize_t find_byte(
    const uint8_t *text, int byte, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef const uint8_t *found = <const uint8_t *>memchr(text + start, byte, stop - start)
    return stop if found == NULL else found - text


cdef inline bint ends_a_field(uint8_t byte, int delimiter) noexcept nogil:
    return byte == delimiter or byte == NEWLINE or byte == 13


cdef bint holds_rows(
    const uint8_t *text, Py_ssize_t start, Py_ssize_t stop, int delimiter, Py_ssize_t width
) noexcept nogil:
    """Whether a quoted cell is really several rows of `width` cells, between two stray quotes."""
    cdef Py_ssize_t at, lines = 0, delimiters = 0, first = 0
    for at in range(start, stop):
        delimiters += text[at] == delimiter
        if text[at] == NEWLINE:
            if not lines:
                first = delimiters
            elif delimiters != width - 1:
                return False
            lines, delimiters = lines + 1, 0
    # Quotes that are each a whole cell, as in a list of tokens, are no chance.
    cdef bint tokens = (
        ends_a_field(text[start + 1], delimiter) and ends_a_field(text[stop - 2], delimiter)
    )
    return (tokens or lines > FEWEST_SWALLOWED) and first + delimiters == width - 1 > 0


cdef Py_ssize_t last_boundary(
    const uint8_t *text, Py_ssize_t n, int delimiter, Py_ssize_t width,
    bint final, Py_ssize_t *unclosed
) noexcept nogil:
    cdef Py_ssize_t opening, at = 0, back, end = 0
    while True:
        opening = find_byte(text, QUOTE, at, n) if delimiter >= 0 else n
        back = opening
        while back > at and text[back - 1] != NEWLINE:
            back -= 1
        if back > at:
            end = back
        if opening == n:
            return n if final else end
        at = opening + 1
        if opening and not ends_a_field(text[opening - 1], delimiter):
            continue  # inside a field, a quote is a character like any other
        at = find_byte(text, QUOTE, at, n)
        while at + 1 < n and text[at + 1] == QUOTE:
            at = find_byte(text, QUOTE, at + 2, n)
        if at == n:
            unclosed[0] = opening if final else -1
            return end
        at += 1
        if find_byte(text, NEWLINE, opening, at) == at:
            continue
        # Text after a closing quote on a later line shows that it was some other field's opening.
        if (at < n and not ends_a_field(text[at], delimiter)) or holds_rows(
            text, opening, at, delimiter, width
        ):
            unclosed[0] = opening
            return end


def whole_records(const uint8_t[::1] text, int delimiter, Py_ssize_t width, bint final):
    """The length of the whole records at the start, their newlines, and where a quote opens that
    is never closed, or -1. With a negative delimiter, quotes mean nothing."""
    cdef Py_ssize_t at, end = 0, lines = 0, unclosed = -1, start = 0
    cdef const uint8_t *first = &text[0]
    cdef uint8_t few
    with nogil:
        if text.shape[0]:
            end = last_boundary(first, text.shape[0], delimiter, width, final, &unclosed)
        while start < end:  # a byte-wide count, so that it is vectorised at full width
            few = 0
            for at in range(start, min(start + 240, end)):
                few += first[at] == NEWLINE
            lines += few
            start += 240
    return end, lines, unclosed
