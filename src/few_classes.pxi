# A shortcut for bytes that show a few classes, when only sums per class are wanted.
#
# Comparing a block with each class in turn is then faster than adding each row to a histogram.

cdef enum:
    ROWS_WORTH_LEARNING = 8 * STRETCH  # finding the classes takes a slow look at one stretch

cdef struct FewClasses:
    bint hold  # False once there are too many
    int count
    uint8_t classes[FM_FEW_CLASSES]
    uint64_t sums[3 * FM_FEW_CLASSES]  # as the loop gives them


cdef inline bint are_plain_bytes(const ArrayView *sides) noexcept nogil:
    return (
        sides[0].kind == sides[1].kind and sides[0].kind in (FM_I8, FM_U8)
        and lies_ready(&sides[0]) and lies_ready(&sides[1])
    )


cdef bint learn_classes(
    FewClasses *few, const uint8_t *truth, const uint8_t *pred, size_t n
) noexcept nogil:
    """Whether these rows have new classes, and there is room for them."""
    cdef uint8_t is_new[256]
    cdef int known = few.count
    cdef size_t i
    memset(is_new, 0, sizeof(is_new))
    for i in range(n):
        is_new[truth[i]] = is_new[pred[i]] = True
    for i in range(<size_t>known):
        is_new[few.classes[i]] = False
    for i in range(256):
        if is_new[i]:
            if few.count >= loops.few_classes:
                few.count = known
                return False
            few.classes[few.count] = <uint8_t>i
            few.count += 1
    return few.count > known


cdef Py_ssize_t count_few_classes(
    FewClasses *few, const ArrayView *sides, Py_ssize_t start, Py_ssize_t rows
) noexcept nogil:
    """Returns how many of the rows it took."""
    cdef const uint8_t *truth = <const uint8_t *>sides[0].data + start
    cdef const uint8_t *pred = <const uint8_t *>sides[1].data + start
    cdef uint64_t found[3 * FM_FEW_CLASSES]
    cdef Py_ssize_t i, n = rows // 64 * 64
    while few.hold:
        if loops.count_few_classes(truth, pred, n, few.classes, few.count, found):
            for i in range(3 * few.count):
                few.sums[i] += found[i]
            return n
        few.hold = learn_classes(few, truth, pred, n)
    return 0


cdef Status add_few_classes(Histogram *histogram, const FewClasses *few, fm_kind kind) noexcept nogil:
    """This comes last, as it leaves no grid, which is the faster layout for any other rows."""
    cdef int64_t labels[FM_FEW_CLASSES]
    cdef Amount hits, as_truth, as_pred
    cdef int64_t code
    cdef int i
    loops.to_integers(kind, few.classes, few.count, labels)
    cdef Values coming = Values(&labels[0], few.count)
    cdef Status status = rebuild(histogram, Values(NULL, 0), coming, True)
    for i in range(few.count if status == OK else 0):
        code = labels[i] - histogram.labels.low  # bytes lie too close together to be hashed
        hits.whole = few.sums[3 * i + 2]
        as_truth.whole, as_pred.whole = few.sums[3 * i] - hits.whole, few.sums[3 * i + 1] - hits.whole
        add_entry(histogram, 0, code, code, hits)
        add_entry(histogram, 0, code, ANY, as_truth)
        add_entry(histogram, 0, ANY, code, as_pred)
    return status
