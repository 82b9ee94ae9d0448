# The C loops, and which set of them is in use.

cdef extern from "loops.h" nogil:
    ctypedef enum fm_kind:
        FM_BOOL, FM_I8, FM_U8, FM_I16, FM_U16, FM_I32, FM_U32, FM_I64, FM_U64
        FM_F16, FM_F32, FM_F64, FM_BF16

    enum: FM_SPARE_SLOTS, FM_SMALL_GRID, FM_FEW_CLASSES, FM_ROW_PADDING, FM_WINDOW
    enum: FM_SAW_ZERO, FM_SAW_ONE

    ctypedef struct fm_key_range:
        int64_t least
        int64_t greatest

    ctypedef struct fm_window:
        int64_t low
        uint32_t size

    ctypedef struct fm_loops:
        const char *name
        int few_classes
        int (*to_integers)(fm_kind, const void *, size_t, int64_t *) noexcept nogil
        void (*to_reals)(fm_kind, const void *, size_t, double *) noexcept nogil
        int (*grid_slots)(
            const int64_t *, const int64_t *, const int64_t *, size_t, fm_window, fm_window, int,
            uint32_t *,
        ) noexcept nogil
        int (*class_slots)(
            const int64_t *, const int64_t *, size_t, fm_window, uint32_t *, uint32_t *
        ) noexcept nogil
        size_t (*add_to_small_grid)(
            fm_kind, const void *, const void *, size_t, fm_window, int, uint32_t *
        ) noexcept nogil
        size_t (*count_equal)(const char *, const char *, size_t, int, int) noexcept nogil
        int (*count_two_valued)(
            const char *, const char *, size_t, int, const uint64_t *, uint64_t *
        ) noexcept nogil
        int (*count_few_classes)(
            const uint8_t *, const uint8_t *, size_t, const uint8_t *, int, uint64_t *
        ) noexcept nogil
        size_t (*find_runs)(
            const char *, const char *, size_t, int, size_t, uint32_t *
        ) noexcept nogil
        int (*add_indicators)(const uint8_t *, const uint8_t *, size_t, uint8_t *) noexcept nogil
        void (*sum_indicators)(const uint8_t *, const uint8_t *, size_t, uint64_t *) noexcept nogil
        void (*score_keys)(const double *, size_t, uint64_t *) noexcept nogil
        size_t (*loss_terms)(
            const double *, const uint8_t *, size_t, double, uint64_t *, uint64_t *, uint64_t *,
            uint32_t *
        ) noexcept nogil
        void (*to_ordinals)(fm_kind, const void *, size_t, void *, uintptr_t) noexcept nogil
        int64_t (*top_ordinal)(fm_kind, const void *, size_t) noexcept nogil
        int (*mark_reaching)(fm_kind, const void *, size_t, int64_t, uint8_t *) noexcept nogil
        void (*raise_tops)(const void *, size_t, int, uint32_t, void *, uint32_t *) noexcept nogil
        void (*top_of_rows)(const void *, size_t, size_t, int, void *, uint32_t *) noexcept nogil
        int (*all_finite)(fm_kind, const void *, size_t) noexcept nogil
        fm_key_range (*key_range)(const int64_t *, size_t) noexcept nogil
        void (*key_groups)(const int64_t *, size_t, fm_key_range, int, uint32_t *) noexcept nogil
        void (*find_slots)(const int64_t *, size_t, const int64_t *, uint32_t *) noexcept nogil
        size_t (*find_marked)(const uint8_t *, size_t, uint32_t *) noexcept nogil
        int (*mark_ones)(const int64_t *, size_t, uint8_t *) noexcept nogil
        int (*probabilities_of_truth)(
            const double *, const uint8_t *, size_t, int, double, double *
        ) noexcept nogil

    uint32_t fm_key_group(int64_t key, fm_key_range range, int shift)
    uint64_t fm_score_key(double score)
    int64_t fm_last_ordinal(fm_kind kind)
    int fm_bit_length(uint64_t word)
    const fm_loops *fm_usable_loops(int rank)
    void fm_prefetch(uintptr_t address)
    void fm_prefetch_far(uintptr_t address)

cdef const fm_loops *loops = fm_usable_loops(0)


def instruction_sets():
    """The sets of loops that this CPU can run, best first."""
    names = []
    while fm_usable_loops(len(names)) != NULL:
        names.append(fm_usable_loops(len(names)).name.decode())
    return names


def use_instruction_set(name):
    """Lets tests force a set of loops."""
    global loops
    loops = fm_usable_loops(instruction_sets().index(name))
