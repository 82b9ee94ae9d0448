# Sums what probabilities cost: their surprise, their squared error, and their calibration.
#
# Unweighted terms are rounded to 2**-46 and summed as integers, so no split of the rows changes a
# bit. A sum has two limbs, the second of which counts 2**LOSS_LIMB_BITS of the first.

cdef enum:
    CHANCE_BINS = 15
    FRACTION_BITS = 46
    LIMB_BITS = 26
    COUNT_SHIFT = FRACTION_BITS + 9

cdef enum Loss:
    SURPRISE, SQUARED_ERROR, IMPROPER  # the last is the number of scores outside [0, 1]
    CHANCES  # by bin of calibration
    OUTCOMES = CHANCES + CHANCE_BINS  # by bin, the negatives and then the positives
    LOSSES = OUTCOMES + 2 * CHANCE_BINS

LOSS_LAYOUT = {"bins": CHANCE_BINS, "fraction_bits": FRACTION_BITS, "limb_bits": LIMB_BITS}


cdef void add_losses(
    const double *scores, const uint8_t *positive, const double *weights, size_t n, double least,
    Amount *sums,
) noexcept nogil:
    cdef uint64_t terms[3][BLOCK]  # surprise, squared error and chance
    cdef uint32_t outcomes[BLOCK]
    cdef uint64_t whole[LOSSES]
    cdef uint64_t packed[2 * CHANCE_BINS]
    cdef size_t start
    cdef uint64_t surprise = 0, error = 0
    cdef size_t i, improper = loops.loss_terms(
        scores, positive, n, least, terms[0], terms[1], terms[2], outcomes
    )
    cdef double limb = 1.0 / (<uint64_t>1 << LIMB_BITS), unit = limb * (<uint64_t>1 << FRACTION_BITS)
    if weights != NULL:
        sums[2 * <int>IMPROPER + 1].real += improper * unit
        for i in range(n):
            sums[2 * <int>SURPRISE + 1].real += weights[i] * limb * <int64_t>terms[0][i]
            sums[2 * <int>SQUARED_ERROR + 1].real += weights[i] * limb * <int64_t>terms[1][i]
            sums[2 * (<int>CHANCES + outcomes[i] // 2) + 1].real += weights[i] * limb * <int64_t>terms[2][i]
            sums[2 * (<int>OUTCOMES + outcomes[i]) + 1].real += weights[i] * unit
        return
    memset(whole, 0, sizeof(whole))
    for i in range(n):
        surprise += terms[0][i]
        error += terms[1][i]
    # One addition counts a row and sums its chance: 256 of them fit below the count.
    for start in range(0, n, 256):
        memset(packed, 0, sizeof(packed))
        for i in range(start, min(start + 256, n)):
            packed[outcomes[i]] += terms[2][i] + (<uint64_t>1 << COUNT_SHIFT)
        for i in range(<size_t>2 * CHANCE_BINS):
            whole[<int>CHANCES + i // 2] += packed[i] & ((<uint64_t>1 << COUNT_SHIFT) - 1)
            whole[<int>OUTCOMES + i] += packed[i] >> COUNT_SHIFT << FRACTION_BITS
    whole[<int>SURPRISE], whole[<int>SQUARED_ERROR] = surprise, error
    whole[<int>IMPROPER] = <uint64_t>improper << FRACTION_BITS
    for i in range(<size_t>LOSSES):
        sums[2 * i].whole += whole[i] & ((1 << LIMB_BITS) - 1)
        sums[2 * i + 1].whole += whole[i] >> LIMB_BITS


def sum_losses(scores, const uint8_t[::1] positive, const double[::1] weights, starts, double least):
    """For each segment of the rows, the limbs of the sums that `Loss` lists. For its surprise, a
    probability is moved to within `least` of 0 and 1."""
    cdef ArrayView view
    cdef Amount spare[BLOCK]
    pinned = open_view(&view, scores)
    if positive.shape[0] != view.length or (weights is not None and weights.shape[0] != view.length):
        raise ValueError("the arrays differ in length")
    cdef const int64_t[::1] borders = check_segments(starts, view.length)
    cdef double *amounts = <double *>&weights[0] if weights is not None else NULL
    cdef Py_ssize_t segment, start, n
    out = np.zeros((borders.shape[0] - 1, <int>LOSSES, 2), np.int64 if amounts == NULL else np.float64)
    cdef Amount *sums = <Amount *>address(out)
    with nogil:
        for segment in range(borders.shape[0] - 1):
            start = borders[segment]
            while start < borders[segment + 1]:
                n = min(BLOCK, borders[segment + 1] - start)
                add_losses(
                    <const double *>read_amounts(&view, start, n, True, spare), &positive[start],
                    NULL if amounts == NULL else amounts + start, n, least,
                    sums + 2 * <int>LOSSES * segment,
                )
                start += n
    del pinned
    return out


def probabilities_of_truth(scores, positive, double least):
    """What each score gives to its row's own class, at its own precision, and moved to within
    `least` of 0 and 1. None if a score lies outside [0, 1]."""
    cdef ArrayView view, marks
    cdef Amount spare[BLOCK]
    cdef int64_t spare_marks[BLOCK]
    cdef Py_ssize_t n, start = 0
    cdef bint proper = True
    pinned = open_view(&view, scores), open_view(&marks, positive)
    if marks.length != view.length or marks.width != 1 or view.kind not in (FM_F32, FM_F64):
        raise ValueError("there must be a byte for each float32 or float64")
    out = np.empty(view.length)
    cdef double *made = <double *>address(out)
    with nogil:
        while start < view.length and proper:
            n = min(BLOCK, view.length - start)
            proper = loops.probabilities_of_truth(
                <const double *>read_amounts(&view, start, n, True, spare),
                <const uint8_t *>native_block(&marks, start, NULL, n, spare_marks),
                n, view.kind == FM_F32, least, made + start,
            )
            start += n
    del pinned
    return out if proper else None
