/* The inner loops, as one table of functions per instruction set. Nothing here knows Python. */
#ifndef FM_LOOPS_H
#define FM_LOOPS_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__x86_64__) || (defined(_M_X64) && !defined(_M_ARM64EC))
#define FM_X86_64 1
#elif (defined(__aarch64__) && !defined(__AARCH64EB__)) || defined(_M_ARM64)
#define FM_ARM64 1
#endif

#if defined(__GNUC__) || defined(__clang__)
#define FM_INLINE static inline __attribute__((always_inline))
#define fm_prefetch(address) __builtin_prefetch((const void *)(address))
/* Only as far as the second level of cache, which keeps more requests in flight. */
#define fm_prefetch_far(address) __builtin_prefetch((const void *)(address), 0, 2)
#define fm_lowest_bit(mask) ((unsigned)__builtin_ctz(mask))
#define fm_lowest_bit_of_64(mask) ((unsigned)__builtin_ctzll(mask))
FM_INLINE int fm_bit_length(uint64_t word) { return 64 - __builtin_clzll(word | 1) - !word; }
#else
#include <intrin.h>
#define FM_INLINE static __forceinline
#ifdef FM_ARM64
#define fm_prefetch(address) __prefetch((const void *)(address))
#define fm_prefetch_far fm_prefetch
#else
#define fm_prefetch(address) _mm_prefetch((const char *)(address), _MM_HINT_T0)
#define fm_prefetch_far(address) _mm_prefetch((const char *)(address), _MM_HINT_T1)
#endif
FM_INLINE unsigned fm_lowest_bit(uint32_t mask) {
    unsigned long index;
    _BitScanForward(&index, mask);
    return index;
}
FM_INLINE unsigned fm_lowest_bit_of_64(uint64_t mask) {
    unsigned long index;
    _BitScanForward64(&index, mask);
    return index;
}
FM_INLINE int fm_bit_length(uint64_t word) {
    unsigned long index;
    return _BitScanReverse64(&index, word) ? (int)index + 1 : 0;
}
#endif

FM_INLINE uint64_t fm_bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* A number that never falls as the score rises. It is the float's own bits, except that between 0.5
   and 1 those of 1 - score serve, which keeps saturated probabilities apart. Making room for that
   costs the last bit. */
FM_INLINE uint64_t fm_score_key(double score) {
    const uint64_t sign = (uint64_t)1 << 63, half = 0x3FE0000000000000u, binade = (uint64_t)1 << 52;
    const uint64_t negative = 0 - (uint64_t)(score < 0), past_one = 0 - (uint64_t)(score >= 1);
    const uint64_t folded = (0 - (uint64_t)(score > 0.5)) & ~past_one;
    const uint64_t plain = (fm_bits_of(score) & ~sign) + (52 * binade & past_one);
    const uint64_t size = (plain & ~folded) | ((2 * half - fm_bits_of(1 - score)) & folded);
    return (size >> 1 | sign) ^ negative;
}

typedef enum {
    FM_BOOL, FM_I8, FM_U8, FM_I16, FM_U16, FM_I32, FM_U32, FM_I64, FM_U64, FM_F16, FM_F32, FM_F64,
    FM_BF16 /* only the loops of ordinals read it */
} fm_kind;

#define FM_F16_INFINITY 0x7C00
#define FM_BF16_INFINITY 0x7F80
#define FM_F32_INFINITY 0x7F800000
#define FM_F64_INFINITY 0x7FF0000000000000

/* The greatest ordinal that is no NaN. */
FM_INLINE int64_t fm_last_ordinal(fm_kind kind) {
    return kind == FM_F16    ? FM_F16_INFINITY
           : kind == FM_BF16 ? FM_BF16_INFINITY
           : kind == FM_F32  ? FM_F32_INFINITY
           : kind == FM_F64  ? FM_F64_INFINITY
                             : INT64_MAX;
}

/* The bytes past its last row that top_of_rows may read. */
#define FM_ROW_PADDING 64

/* Slots after the three class planes. They take the second write of a right prediction,
   which is cheaper than a branch. */
#define FM_SPARE_SLOTS 8

/* The most slots that 16 bits can number. */
#define FM_SMALL_GRID (1 << 16)

#define FM_FEW_CLASSES 16

/* The values low .. low + size - 1. */
typedef struct {
    int64_t low;
    uint32_t size;
} fm_window;

enum { FM_SAW_ZERO = 1, FM_SAW_ONE = 2, FM_SAW_OTHER = 4 };

/* The pivots with which a key compares itself at once. */
#define FM_WINDOW 8

typedef struct {
    int64_t least, greatest;
} fm_key_range;

/* The high bits of a key's distance into a range. A key outside it counts as the nearer end. */
FM_INLINE uint32_t fm_key_group(int64_t key, fm_key_range range, int shift) {
    key = key < range.least ? range.least : key;
    key = key > range.greatest ? range.greatest : key;
    return (uint32_t)(((uint64_t)key - (uint64_t)range.least) >> shift);
}

typedef struct {
    const char *name;
    int few_classes; /* the most for which count_few_classes beats a grid; up to FM_FEW_CLASSES */

    /* Aligned native values to integers. Returns 0 at a float that is not whole or not an int64. */
    int (*to_integers)(fm_kind kind, const void *values, size_t n, int64_t *out);
    void (*to_reals)(fm_kind kind, const void *values, size_t n, double *out);

    /* Each row's slot in a histogram. Both return 0 if a value lies outside its window; the slots
       are within the histogram whatever is read.
       A grid has 2**lane_bits slots for each cell (key * size + truth) * size + pred, and `keys`
       may be NULL. Class planes hold hits, misses by true class and misses by predicted class, and
       take two slots a row; their window's size is a power of two. */
    int (*grid_slots)(const int64_t *keys, const int64_t *truth, const int64_t *pred, size_t n,
                      fm_window key_window, fm_window labels, int lane_bits, uint32_t *slots);
    int (*class_slots)(const int64_t *truth, const int64_t *pred, size_t n, fm_window labels,
                       uint32_t *by_truth, uint32_t *by_pred);

    /* Counts aligned integers of up to 32 bits into a grid without keys, at their own width. The
       grid has at most FM_SMALL_GRID slots. Returns how many rows it counted: it works in whole
       blocks, stops at one with a value outside the window, and takes no other kind of value. */
    size_t (*add_to_small_grid)(fm_kind kind, const void *truth, const void *pred, size_t n,
                                fm_window labels, int lane_bits, uint32_t *grid);

    /* How many rows have the same bits on both sides. Bools are one byte wide, and true unless 0. */
    size_t (*count_equal)(const char *truth, const char *pred, size_t n, int width, int bools);

    /* For rows where each side holds one of two bit patterns: `patterns` has the truth's two, then
       the prediction's, each repeated to fill 8 bytes. Counts the rows with the truth's first, the
       prediction's first, and both. Returns 0 at any other pattern. n is a multiple of 32. */
    int (*count_two_valued)(const char *truth, const char *pred, size_t n, int width,
                            const uint64_t patterns[4], uint64_t sums[3]);

    /* For bytes that are all among k distinct `classes`. Gives three sums a class: the rows with it
       as the truth, as the prediction, and as both. Returns 0 at any other byte. n is a multiple
       of 64. */
    int (*count_few_classes)(const uint8_t *truth, const uint8_t *pred, size_t n,
                             const uint8_t *classes, int k, uint64_t *sums);

    /* The rows that start a run of equal (truth, pred) pairs. Returns how many, or 0 once there are
       more than `limit`. `starts` holds limit + 32. */
    size_t (*find_runs)(const char *truth, const char *pred, size_t n, int width, size_t limit,
                        uint32_t *starts);

    /* Adds 0/1 bytes to three planes of n byte counters: truth, pred, both. Returns 0 at any other
       byte. */
    int (*add_indicators)(const uint8_t *truth, const uint8_t *pred, size_t n, uint8_t *planes);
    /* The same three sums along one row of 0/1 bytes. */
    void (*sum_indicators)(const uint8_t *truth, const uint8_t *pred, size_t n, uint64_t sums[3]);

    void (*score_keys)(const double *scores, size_t n, uint64_t *keys);
    /* Each row's surprise, squared error and probability, in units of 2**-46, and its outcome: twice
       its bin of 15, plus one if it is positive. Returns how many scores lie outside [0, 1]. */
    size_t (*loss_terms)(const double *scores, const uint8_t *positive, size_t n, double least,
                         uint64_t *surprises, uint64_t *errors, uint64_t *chances,
                         uint32_t *outcomes);

    /* Aligned native scores to ordinals: signed integers of the same width that order as they do.
       Both zeros become 0, and a NaN lies above infinity. As many bytes are fetched from
       `ahead`, which may be any address. */
    void (*to_ordinals)(fm_kind kind, const void *scores, size_t n, void *ordinals, uintptr_t ahead);
    /* The greatest of those ordinals, with none stored. */
    int64_t (*top_ordinal)(fm_kind kind, const void *scores, size_t n);
    /* For floats: 1 where the ordinal reaches the threshold's, and otherwise 0. Returns 0 if there
       is a NaN, whose mark is 1. */
    int (*mark_reaching)(fm_kind kind, const void *scores, size_t n, int64_t threshold,
                         uint8_t *marks);
    /* Wherever an ordinal is above its top, it becomes the top, and `place` becomes its place. */
    void (*raise_tops)(const void *ordinals, size_t n, int width, uint32_t place, void *tops,
                       uint32_t *places);
    /* The greatest of each of n adjacent rows of k ordinals, and the first place that has it. */
    void (*top_of_rows)(const void *ordinals, size_t n, size_t k, int width, void *tops,
                        uint32_t *places);

    /* Of aligned native scores. Only FM_F32 and FM_F64 are looked at. */
    int (*all_finite)(fm_kind kind, const void *scores, size_t n);
    fm_key_range (*key_range)(const int64_t *keys, size_t n);
    void (*key_groups)(const int64_t *keys, size_t n, fm_key_range range, int shift,
                       uint32_t *groups);
    /* Each key comes with a start among the pivots, and is compared with FM_WINDOW from there on.
       The start becomes 3 * (start + those that are lower), plus one if any is equal. */
    void (*find_slots)(const int64_t *keys, size_t n, const int64_t *pivots, uint32_t *starts);
    /* Lists the bytes that are not 0, and returns how many there are. `rows` holds n. */
    size_t (*find_marked)(const uint8_t *marks, size_t n, uint32_t *rows);
    /* Labels of 0 and 1 to bytes. Returns which of them it saw, or FM_SAW_OTHER. */
    int (*mark_ones)(const int64_t *labels, size_t n, uint8_t *marks);
    /* The score of a positive, and 1 - score of a negative, which `narrow` rounds to a float. Each
       is then moved to within `least` of 0 and 1. Returns 0 if a score lies outside [0, 1]. */
    int (*probabilities_of_truth)(const double *scores, const uint8_t *positive, size_t n,
                                  int narrow, double least, double *out);
} fm_loops;

/* The sets that this CPU can run, best first; NULL past the last. */
const fm_loops *fm_usable_loops(int rank);

#endif
