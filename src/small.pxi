# The short way in, for calls so small that checking their arguments in Python would be most of them.


cdef Py_ssize_t plain_length(array) except -1:
    """The rows of a flat array of numbers. 0 for all else, and for uint64, which int64 cannot hold."""
    if type(array) is not NDARRAY or array.ndim != 1:
        return 0
    found = KINDS.get(array.dtype)
    return 0 if found is None or <fm_kind>found[0] == FM_U64 else len(array)


def count_plain(truth, pred, Py_ssize_t most_rows):
    """The sorted labels as integers, then their tp, fp and fn as floats, which divide sooner.

    None unless both are plain arrays of valid labels, with the same 1 to `most_rows` rows.
    """
    cdef Py_ssize_t rows = plain_length(truth)
    if not 0 < rows <= most_rows or plain_length(pred) != rows:
        return None
    cdef Counter counter
    try:
        counter = Counter.__new__(Counter, truth, pred, None, None, None, False, False, 0, rows)
    except Unreadable:
        return None
    cdef Census census
    cdef Amount *amounts
    cdef size_t i
    try:
        check(take_census(&counter.histogram, &census))
        labels, sums = values_of(&census.labels), np.zeros((3, census.labels.count))
        amounts = <Amount *>address(sums)
        sum_by_class(&counter.histogram, &census.labels, amounts)
        for i in range(3 * census.labels.count):
            amounts[i].real = <double>amounts[i].whole
    finally:
        free_census(&census)
    if counter.histogram.labels.hashed:
        order = labels.argsort()
        labels, sums = labels[order], sums[:, order]
    return labels, sums[0], sums[1], sums[2]


def plain_marks(truth, scores, Py_ssize_t most_rows):
    """Which rows are 1. None unless the truth is a plain array of both 0 and 1 and nothing else, and
    the scores are one of native float32 or float64, with the same 1 to `most_rows` rows."""
    cdef Py_ssize_t rows = plain_length(truth), start = 0, n
    if not 0 < rows <= most_rows or plain_length(scores) != rows:
        return None
    if KINDS[scores.dtype] not in ((FM_F32, False), (FM_F64, False)):
        return None
    cdef ArrayView view
    cdef int64_t spare[BLOCK]
    cdef const int64_t *labels
    cdef int seen = 0
    pinned, marks = open_view(&view, truth), np.empty(rows, np.bool_)
    cdef uint8_t *out = <uint8_t *>address(marks)
    while start < rows:
        n = min(BLOCK, rows - start)
        labels = read_integers(&view, start, NULL, n, spare)
        if labels == NULL:
            return None
        seen |= loops.mark_ones(labels, n, out + start)
        start += n
    del pinned
    return marks if seen == <int>FM_SAW_ZERO | <int>FM_SAW_ONE else None
