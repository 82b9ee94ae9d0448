/* Every loop of loops.h, written once. A file for an instruction set defines TARGET, LOOPS,
   LOOPS_NAME, FEW_CLASSES, the type `vec` and these operations on it, then includes this one:

     load, store      unaligned                   repeat      a 64-bit word in every place
     both, either     bitwise and, or             equal       all-ones where elements match
     add_bytes        bytewise sum                count_mask  one more in each byte under a mask
     mask_bits        one bit per byte of a mask  sum_bytes   the total of all bytes
     maximum          of signed elements          greatest    the greatest element in every place
     lower            all-ones where a signed 64-bit element is lower than the other

   Loops that use none of them are left to the compiler, which vectorises them for TARGET. */
#include <string.h>

#define VEC_BYTES sizeof(vec)
#define ALL_BITS (UINT32_MAX >> (32 - VEC_BYTES))
#define BYTE_COUNTER_MAX 255

/* Gives each width its own copy of a loop, with `equal` resolved. */
#define BY_WIDTH(loop, ...)                  \
    (width == 1   ? loop(1, __VA_ARGS__)     \
     : width == 2 ? loop(2, __VA_ARGS__)     \
     : width == 4 ? loop(4, __VA_ARGS__)     \
                  : loop(8, __VA_ARGS__))

TARGET FM_INLINE double from_half(uint16_t half) {
    uint32_t bits = (uint32_t)(half & 0x8000) << 16 | (uint32_t)(half & 0x7FFF) << 13;
    float value;
    bits |= (half & 0x7C00) == 0x7C00 ? 0x7F800000u : 0; /* infinity and NaN stay so */
    memcpy(&value, &bits, sizeof value);
    return value * 5192296858534827628530496329220096.0f; /* 2**112: the exponents' biases differ */
}

#define CONVERT(kind, from, to, expression)         \
    case kind:                                      \
        for (size_t i = 0; i < n; i++) {            \
            from value = ((const from *)values)[i]; \
            out[i] = (to)(expression);              \
        }                                           \
        break;

#define CONVERT_INTEGERS(to)                  \
    CONVERT(FM_BOOL, uint8_t, to, value != 0) \
    CONVERT(FM_I8, int8_t, to, value)         \
    CONVERT(FM_U8, uint8_t, to, value)        \
    CONVERT(FM_I16, int16_t, to, value)       \
    CONVERT(FM_U16, uint16_t, to, value)      \
    CONVERT(FM_I32, int32_t, to, value)       \
    CONVERT(FM_U32, uint32_t, to, value)      \
    CONVERT(FM_I64, int64_t, to, value)       \
    CONVERT(FM_U64, uint64_t, to, value)

TARGET static void to_reals(fm_kind kind, const void *values, size_t n, double *out) {
    switch (kind) {
        CONVERT_INTEGERS(double)
        CONVERT(FM_F16, uint16_t, double, from_half(value))
        CONVERT(FM_F32, float, double, value)
        CONVERT(FM_F64, double, double, value)
        case FM_BF16: break;
    }
}

TARGET FM_INLINE double real_at(fm_kind kind, const void *values, size_t i) {
    return kind == FM_F16   ? from_half(((const uint16_t *)values)[i])
           : kind == FM_F32 ? ((const float *)values)[i]
                            : ((const double *)values)[i];
}

TARGET FM_INLINE int whole_floats(fm_kind kind, const void *values, size_t n, int64_t *out) {
    /* Adding 1.5 * 2**52 leaves a value below 2**51, rounded, in the low bits. Unlike a cast, that
       is defined for every input and has a vector form. */
    const double shift = 6755399441055744.0;
    uint64_t doubt = 0;
    for (size_t i = 0; i < n; i++) {
        double value = real_at(kind, values, i), shifted = value + shift;
        double fraction = (shifted - shift) - value;
        uint64_t bits, fraction_bits;
        memcpy(&bits, &shifted, sizeof bits);
        memcpy(&fraction_bits, &fraction, sizeof bits);
        out[i] = (int64_t)(bits - 0x4338000000000000u);
        doubt |= (bits >> 52 ^ 0x433) | fraction_bits << 1;
    }
    for (size_t i = 0; doubt && i < n; i++) {
        double value = real_at(kind, values, i);
        if (!(value >= -9223372036854775808.0 && value < 9223372036854775808.0)) return 0;
        out[i] = (int64_t)value;
        if ((double)out[i] != value) return 0;
    }
    return 1;
}

TARGET static int to_integers(fm_kind kind, const void *values, size_t n, int64_t *out) {
    switch (kind) {
        CONVERT_INTEGERS(int64_t)
        case FM_F16: return whole_floats(FM_F16, values, n, out);
        case FM_F32: return whole_floats(FM_F32, values, n, out);
        case FM_F64: return whole_floats(FM_F64, values, n, out);
        case FM_BF16: return 0;
    }
    return 1;
}

TARGET FM_INLINE uint32_t larger(uint32_t a, uint32_t b) { return a > b ? a : b; }
TARGET FM_INLINE uint32_t smaller(uint32_t a, uint32_t b) { return a < b ? a : b; }

/* One OR proves that all offsets fit 32 bits, and the rest of the work is done in that width. The
   cap keeps the slots in bounds even if another thread changes a value between two reads of it. */
TARGET FM_INLINE int cells(int keyed, const int64_t *keys, const int64_t *truth,
                           const int64_t *pred, size_t n, fm_window key_window, fm_window labels,
                           int lane_bits, uint32_t *__restrict slots) {
    const uint32_t k = labels.size, last = key_window.size * k * k - 1;
    const uint32_t lane_mask = (1u << lane_bits) - 1;
    uint32_t top_label = 0, top_key = 0, lane = 0;
    uint64_t seen = 0;
    for (size_t i = 0; i < n; i++, lane++) {
        uint64_t t = (uint64_t)truth[i] - (uint64_t)labels.low;
        uint64_t p = (uint64_t)pred[i] - (uint64_t)labels.low;
        uint64_t g = keyed ? (uint64_t)keys[i] - (uint64_t)key_window.low : 0;
        uint32_t cell = ((uint32_t)g * k + (uint32_t)t) * k + (uint32_t)p;
        seen |= g | t | p;
        top_label = larger(top_label, larger((uint32_t)t, (uint32_t)p));
        top_key = larger(top_key, (uint32_t)g);
        slots[i] = smaller(cell, last) << lane_bits | (lane & lane_mask);
    }
    return seen >> 32 == 0 && top_label < k && top_key < key_window.size;
}

TARGET static int grid_slots(const int64_t *keys, const int64_t *truth, const int64_t *pred,
                             size_t n, fm_window key_window, fm_window labels, int lane_bits,
                             uint32_t *__restrict slots) {
    return keys ? cells(1, keys, truth, pred, n, key_window, labels, lane_bits, slots)
                : cells(0, keys, truth, pred, n, key_window, labels, lane_bits, slots);
}

/* The planes span a power of two, so the OR alone proves the range, and masks keep the bounds. */
TARGET static int class_slots(const int64_t *truth, const int64_t *pred, size_t n, fm_window labels,
                              uint32_t *__restrict by_truth, uint32_t *__restrict by_pred) {
    const uint32_t plane = labels.size;
    uint32_t spare = 0;
    uint64_t seen = 0;
    for (size_t i = 0; i < n; i++, spare++) {
        uint64_t t = (uint64_t)truth[i] - (uint64_t)labels.low;
        uint64_t p = (uint64_t)pred[i] - (uint64_t)labels.low;
        uint32_t hit = (uint32_t)t == (uint32_t)p ? UINT32_MAX : 0;
        seen |= t | p;
        by_truth[i] = ((uint32_t)t & (plane - 1)) | (plane & ~hit);
        by_pred[i] = ((2 * plane + ((uint32_t)p & (plane - 1))) & ~hit) |
                     ((3 * plane + spare % FM_SPARE_SLOTS) & hit);
    }
    return seen < plane;
}

#define SMALL_BLOCK 256 /* rows; short enough for one block's additions to overlap the next's reads */

/* Offsets from `first` wrap at the input's width. That is sound because first .. first + reach lies
   within its type. As in `cells`, the cap keeps the slots in bounds whatever is read. */
#define SMALL_SLOTS(name, type)                                                                  \
    TARGET FM_INLINE int name(const type *truth, const type *pred, type first, type reach,       \
                              uint16_t per_truth, uint16_t per_pred, uint16_t *__restrict slots) { \
        const uint16_t last = (uint16_t)(reach * (per_truth + per_pred));                        \
        type top = 0;                                                                            \
        for (size_t i = 0; i < SMALL_BLOCK; i++) {                                               \
            type t = (type)(truth[i] - first), p = (type)(pred[i] - first), most = t > p ? t : p; \
            uint16_t slot = (uint16_t)((uint32_t)t * per_truth + (uint32_t)p * per_pred);        \
            top = most > top ? most : top;                                                       \
            slots[i] = slot < last ? slot : last;                                                \
        }                                                                                        \
        return top <= reach;                                                                     \
    }
SMALL_SLOTS(slots_of_8_bits, uint8_t)
SMALL_SLOTS(slots_of_16_bits, uint16_t)
SMALL_SLOTS(slots_of_32_bits, uint32_t)

TARGET FM_INLINE size_t small_grid(int width, int is_signed, const char *truth, const char *pred,
                                   size_t n, fm_window labels, int lane_bits, uint32_t *grid) {
    const int64_t values = (int64_t)1 << 8 * width, least = is_signed ? -values / 2 : 0;
    const int64_t first = labels.low > least ? labels.low : least, high = labels.low + labels.size;
    const int64_t reach = (high < least + values ? high : least + values) - 1 - first;
    const uint16_t per_pred = (uint16_t)(1 << lane_bits);
    const uint16_t per_truth = (uint16_t)(labels.size << lane_bits);
    uint16_t slots[SMALL_BLOCK];
    uint32_t *lanes[4];
    size_t row = 0;
    if (reach < 0) return 0;
    for (int lane = 0; lane < 4; lane++)
        lanes[lane] = grid + (first - labels.low) * (per_truth + per_pred) + lane % per_pred;
    for (; row + SMALL_BLOCK <= n; row += SMALL_BLOCK) {
        const void *t = truth + row * width, *p = pred + row * width;
#define SLOTS_OF(bits)                                                                        \
    slots_of_##bits##_bits(t, p, (uint##bits##_t)first, (uint##bits##_t)reach, per_truth, per_pred, \
                           slots)
        if (!(width == 1 ? SLOTS_OF(8) : width == 2 ? SLOTS_OF(16) : SLOTS_OF(32))) break;
        for (size_t line = 0; line < SMALL_BLOCK; line += 64 / width) {
            /* The additions leave memory idle. */
            fm_prefetch((uintptr_t)t + line * width + 2048);
            fm_prefetch((uintptr_t)p + line * width + 2048);
            for (int i = 0; i < 64 / width; i += 4)
                for (int lane = 0; lane < 4; lane++) lanes[lane][slots[line + i + lane]]++;
        }
    }
    return row;
}

TARGET static size_t add_to_small_grid(fm_kind kind, const void *truth, const void *pred, size_t n,
                                       fm_window labels, int lane_bits, uint32_t *grid) {
    const int is_signed = kind == FM_I8 || kind == FM_I16 || kind == FM_I32;
    switch (kind) {
        case FM_I8:
        case FM_U8: return small_grid(1, is_signed, truth, pred, n, labels, lane_bits, grid);
        case FM_I16:
        case FM_U16: return small_grid(2, is_signed, truth, pred, n, labels, lane_bits, grid);
        case FM_I32:
        case FM_U32: return small_grid(4, is_signed, truth, pred, n, labels, lane_bits, grid);
        default: return 0;
    }
}

TARGET FM_INLINE size_t equal_rows(int width, int bools, const char *truth, const char *pred,
                                   size_t n) {
    const size_t bytes = n * width, step = 4 * VEC_BYTES, stretch = BYTE_COUNTER_MAX / 4 * step;
    const vec zero = repeat(0);
    size_t at = 0, sum = 0;
    while (bytes - at >= step) {
        const size_t stop = at + (bytes - at < stretch ? (bytes - at) / step * step : stretch);
        vec count = zero;
        for (; at < stop; at += step) {
            for (size_t part = 0; part < step; part += VEC_BYTES) {
                vec t = load(truth + at + part), p = load(pred + at + part);
                if (bools) t = equal(t, zero, 1), p = equal(p, zero, 1);
                count = count_mask(count, equal(t, p, width));
            }
        }
        sum += sum_bytes(count) / width;
    }
    for (; at < bytes; at += width)
        sum += bools ? !truth[at] == !pred[at] : memcmp(truth + at, pred + at, width) == 0;
    return sum;
}

TARGET static size_t count_equal(const char *truth, const char *pred, size_t n, int width,
                                 int bools) {
    return bools ? equal_rows(1, 1, truth, pred, n) : BY_WIDTH(equal_rows, 0, truth, pred, n);
}

TARGET FM_INLINE int two_valued(int width, const char *truth, const char *pred, size_t n,
                                const uint64_t patterns[4], uint64_t sums[3]) {
    const vec t_first = repeat(patterns[0]), t_second = repeat(patterns[1]);
    const vec p_first = repeat(patterns[2]), p_second = repeat(patterns[3]);
    const size_t bytes = n * width, stretch = BYTE_COUNTER_MAX * VEC_BYTES;
    uint64_t t_sum = 0, p_sum = 0, both_sum = 0;
    for (size_t start = 0; start < bytes; start += stretch) {
        const size_t stop = bytes - start < stretch ? bytes : start + stretch;
        vec known = repeat(UINT64_MAX), t_count = repeat(0), p_count = t_count, both_count = t_count;
        for (size_t at = start; at < stop; at += VEC_BYTES) {
            vec t = load(truth + at), p = load(pred + at);
            vec t_mask = equal(t, t_first, width), p_mask = equal(p, p_first, width);
            known = both(known, both(either(t_mask, equal(t, t_second, width)),
                                     either(p_mask, equal(p, p_second, width))));
            t_count = count_mask(t_count, t_mask);
            p_count = count_mask(p_count, p_mask);
            both_count = count_mask(both_count, both(t_mask, p_mask));
        }
        if (mask_bits(known) != ALL_BITS) return 0;
        t_sum += sum_bytes(t_count);
        p_sum += sum_bytes(p_count);
        both_sum += sum_bytes(both_count);
    }
    sums[0] = t_sum / width;
    sums[1] = p_sum / width;
    sums[2] = both_sum / width;
    return 1;
}

TARGET static int count_two_valued(const char *truth, const char *pred, size_t n, int width,
                                   const uint64_t patterns[4], uint64_t sums[3]) {
    return BY_WIDTH(two_valued, truth, pred, n, patterns, sums);
}

#define CLASS_BLOCK (128 * VEC_BYTES) /* rows; they stay in cache, and fill no byte counter */

TARGET static int count_few_classes(const uint8_t *truth, const uint8_t *pred, size_t n,
                                    const uint8_t *classes, int k, uint64_t *sums) {
    size_t t_total = 0, p_total = 0;
    memset(sums, 0, 3 * k * sizeof *sums);
    for (size_t start = 0; start < n; start += CLASS_BLOCK) {
        const size_t stop = n - start < CLASS_BLOCK ? n : start + CLASS_BLOCK;
        size_t ahead = 0;
        for (int c = 0; c < k; c++) {
            const vec label = repeat(classes[c] * 0x0101010101010101u);
            vec t_count = repeat(0), p_count = t_count, both_count = t_count;
            /* The passes would leave memory idle, so each fetches its share of the next block. */
            for (; ahead * k < (c + 1) * CLASS_BLOCK; ahead += 64) {
                fm_prefetch((uintptr_t)truth + stop + ahead);
                fm_prefetch((uintptr_t)pred + stop + ahead);
            }
            for (size_t at = start; at < stop; at += 2 * VEC_BYTES) {
                for (size_t part = 0; part < 2 * VEC_BYTES; part += VEC_BYTES) {
                    vec t_mask = equal(load(truth + at + part), label, 1);
                    vec p_mask = equal(load(pred + at + part), label, 1);
                    t_count = count_mask(t_count, t_mask);
                    p_count = count_mask(p_count, p_mask);
                    both_count = count_mask(both_count, both(t_mask, p_mask));
                }
            }
            sums[3 * c] += sum_bytes(t_count);
            sums[3 * c + 1] += sum_bytes(p_count);
            sums[3 * c + 2] += sum_bytes(both_count);
        }
    }
    for (int c = 0; c < k; c++) t_total += sums[3 * c], p_total += sums[3 * c + 1];
    return t_total == n && p_total == n;
}

TARGET FM_INLINE size_t runs(int width, const char *truth, const char *pred, size_t n, size_t limit,
                             uint32_t *starts) {
    const uint32_t first_bytes = ALL_BITS / ((1u << width) - 1);
    const size_t bytes = n * width;
    size_t found = 1, at = width;
    starts[0] = 0;
    for (; at + VEC_BYTES <= bytes && found <= limit; at += VEC_BYTES) {
        /* Mispredicted edges keep the CPU from reading ahead by itself. */
        fm_prefetch((uintptr_t)truth + at + 2048);
        fm_prefetch((uintptr_t)pred + at + 2048);
        vec same = both(equal(load(truth + at), load(truth + at - width), width),
                        equal(load(pred + at), load(pred + at - width), width));
        uint32_t edges = ~mask_bits(same) & first_bytes;
        /* Most vectors hold no edge or one, at random: the first is taken without a branch. */
        starts[found] = (uint32_t)((at + fm_lowest_bit(edges | 1u << 31)) / width);
        found += edges != 0;
        while (edges &= edges - 1) starts[found++] = (uint32_t)((at + fm_lowest_bit(edges)) / width);
    }
    for (; at < bytes && found <= limit; at += width) {
        starts[found] = (uint32_t)(at / width);
        found += (memcmp(truth + at, truth + at - width, width) != 0) ||
                 (memcmp(pred + at, pred + at - width, width) != 0);
    }
    return found <= limit ? found : 0;
}

TARGET static size_t find_runs(const char *truth, const char *pred, size_t n, int width,
                               size_t limit, uint32_t *starts) {
    return BY_WIDTH(runs, truth, pred, n, limit, starts);
}

TARGET static int add_indicators(const uint8_t *truth, const uint8_t *pred, size_t n,
                                 uint8_t *planes) {
    uint8_t *t_count = planes, *p_count = planes + n, *both_count = planes + 2 * n, seen_last = 0;
    vec seen = repeat(0);
    size_t i = 0;
    for (; i + VEC_BYTES <= n; i += VEC_BYTES) {
        vec t = load(truth + i), p = load(pred + i);
        seen = either(seen, either(t, p));
        store(t_count + i, add_bytes(load(t_count + i), t));
        store(p_count + i, add_bytes(load(p_count + i), p));
        store(both_count + i, add_bytes(load(both_count + i), both(t, p)));
    }
    for (; i < n; i++) {
        uint8_t t = truth[i], p = pred[i];
        seen_last |= t | p;
        t_count[i] += t;
        p_count[i] += p;
        both_count[i] += t & p;
    }
    return seen_last <= 1 && sum_bytes(both(seen, repeat(0xFEFEFEFEFEFEFEFEu))) == 0;
}

TARGET static void sum_indicators(const uint8_t *truth, const uint8_t *pred, size_t n,
                                  uint64_t sums[3]) {
    uint64_t t_sum = 0, p_sum = 0, both_sum = 0;
    size_t i = 0;
    while (i + VEC_BYTES <= n) {
        vec t_count = repeat(0), p_count = t_count, both_count = t_count;
        for (int step = 0; step < BYTE_COUNTER_MAX && i + VEC_BYTES <= n; step++, i += VEC_BYTES) {
            vec t = load(truth + i), p = load(pred + i);
            t_count = add_bytes(t_count, t);
            p_count = add_bytes(p_count, p);
            both_count = add_bytes(both_count, both(t, p));
        }
        t_sum += sum_bytes(t_count);
        p_sum += sum_bytes(p_count);
        both_sum += sum_bytes(both_count);
    }
    for (; i < n; i++) {
        t_sum += truth[i];
        p_sum += pred[i];
        both_sum += truth[i] & pred[i];
    }
    sums[0] = t_sum;
    sums[1] = p_sum;
    sums[2] = both_sum;
}

TARGET static void score_keys(const double *scores, size_t n, uint64_t *__restrict keys) {
    for (size_t i = 0; i < n; i++) keys[i] = fm_score_key(scores[i]);
}

TARGET FM_INLINE double from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Of a positive normal number. The library's has no vector form, and differs between systems. */
TARGET FM_INLINE double logarithm(double value) {
    const uint64_t root_half = 0x3FE6A09E667F3BCDu, one = 0x3FF0000000000000u;
    const uint64_t exponent = (fm_bits_of(value) - root_half + one) >> 52;
    const double near_one = from_bits(fm_bits_of(value) - (exponent << 52) + one);
    const double power = from_bits(exponent | 0x4330000000000000u) - (4503599627370496.0 + 1023);
    const double s = (near_one - 1) / (near_one + 1), z = s * s, zz = z * z;
    /* The series of 2 atanh(s), in two halves that do not wait for each other. */
    const double even = 2 + zz * (2. / 5 + zz * (2. / 9 + zz * (2. / 13 + zz * (2. / 17))));
    const double odd = 2. / 3 + zz * (2. / 7 + zz * (2. / 11 + zz * (2. / 15 + zz * (2. / 19))));
    return power * 0.6931471805599453 + s * (even + z * odd);
}

/* Adding 64 rounds a smaller number to 2**-46, and leaves that count in the low bits. */
TARGET FM_INLINE uint64_t in_units(double value) { return fm_bits_of(value + 64) - fm_bits_of(64); }

/* Floats that are not negative order as their bits do, and compilers vectorise those. */
TARGET FM_INLINE double clamped(double value, double low, double high) {
    int64_t bits = (int64_t)fm_bits_of(value);
    bits = bits < (int64_t)fm_bits_of(low) ? (int64_t)fm_bits_of(low) : bits;
    bits = bits > (int64_t)fm_bits_of(high) ? (int64_t)fm_bits_of(high) : bits;
    return from_bits((uint64_t)bits);
}

TARGET static size_t loss_terms(const double *scores, const uint8_t *positive, size_t n,
                                double least, uint64_t *__restrict surprises,
                                uint64_t *__restrict errors, uint64_t *__restrict chances,
                                uint32_t *__restrict outcomes) {
    uint64_t improper = 0;
    for (size_t i = 0; i < n; i++) errors[i] = positive[i] ? 0 : fm_bits_of(1);
    for (size_t i = 0; i < n; i++) {
        const double score = scores[i], chance = clamped(score, 0, 1);
        const double of_truth = from_bits(fm_bits_of(from_bits(errors[i]) - chance) << 1 >> 1);
        improper += score != chance;
        surprises[i] = in_units(-logarithm(clamped(of_truth, least, 1 - least)));
        errors[i] = in_units((1 - of_truth) * (1 - of_truth));
        chances[i] = in_units(chance);
    }
    for (size_t i = 0; i < n; i++) { /* a bin holds its upper edge, and the first holds 0 too */
        const int32_t below_one = (int32_t)(15 - 15 * clamped(scores[i], 0, 1));
        outcomes[i] = 2 * (14 - smaller((uint32_t)below_one, 14)) + (positive[i] != 0);
    }
    return (size_t)improper;
}

#define ORDINALS_AT_ONCE 128 /* bytes */

#define ORDINALS(kind, type, expression)                                           \
    case kind: {                                                                   \
        const size_t step = ORDINALS_AT_ONCE / sizeof(type);                       \
        const type *in = scores;                                                   \
        type *out = ordinals;                                                      \
        for (; n >= step; n -= step, in += step, out += step) {                    \
            for (int line = 0; line < ORDINALS_AT_ONCE; line += 64, ahead += 64)   \
                fm_prefetch_far(ahead);                                            \
            for (size_t i = 0; i < step; i++) {                                    \
                const type bits = in[i];                                           \
                out[i] = (type)(expression);                                       \
            }                                                                      \
        }                                                                          \
        for (size_t i = 0; i < n; i++) {                                           \
            const type bits = in[i];                                               \
            out[i] = (type)(expression);                                           \
        }                                                                          \
        break;                                                                     \
    }

/* A float is a sign and a size, and sizes order as their bits do. Read as integers, the negative
   floats are those up to minus infinity, which leaves a NaN of either sign above infinity. */
#define NEGATED_IF(negative, size) (((size) ^ -(negative)) + (negative))
#define OF_FLOAT(type, most, infinity) \
    NEGATED_IF((type)(bits <= (type)(infinity - most - 1)), bits & most)

#define FOR_EACH_FLOAT(LOOP)                                               \
    LOOP(FM_F16, int16_t, OF_FLOAT(int16_t, INT16_MAX, FM_F16_INFINITY))   \
    LOOP(FM_BF16, int16_t, OF_FLOAT(int16_t, INT16_MAX, FM_BF16_INFINITY)) \
    LOOP(FM_F32, int32_t, OF_FLOAT(int32_t, INT32_MAX, FM_F32_INFINITY))   \
    LOOP(FM_F64, int64_t, OF_FLOAT(int64_t, INT64_MAX, FM_F64_INFINITY))

#define FOR_EACH_KIND(LOOP)                                                \
    LOOP(FM_BOOL, int8_t, bits != 0)                                       \
    LOOP(FM_I8, int8_t, bits)                                              \
    LOOP(FM_U8, int8_t, bits ^ INT8_MIN)                                   \
    LOOP(FM_I16, int16_t, bits)                                            \
    LOOP(FM_U16, int16_t, bits ^ INT16_MIN)                                \
    LOOP(FM_I32, int32_t, bits)                                            \
    LOOP(FM_U32, int32_t, bits ^ INT32_MIN)                                \
    LOOP(FM_I64, int64_t, bits)                                            \
    LOOP(FM_U64, int64_t, bits ^ INT64_MIN)                                \
    FOR_EACH_FLOAT(LOOP)

TARGET static void to_ordinals(fm_kind kind, const void *__restrict scores, size_t n,
                               void *__restrict ordinals, uintptr_t ahead) {
    switch (kind) { FOR_EACH_KIND(ORDINALS) }
}

#define TOP_ORDINAL(kind, type, expression)                                            \
    case kind: {                                                                       \
        type top = (type)((uint64_t)1 << (8 * sizeof(type) - 1));                      \
        for (size_t i = 0; i < n; i++) {                                               \
            const type bits = ((const type *)scores)[i], ordinal = (type)(expression); \
            top = ordinal > top ? ordinal : top;                                       \
        }                                                                              \
        return top;                                                                    \
    }

TARGET static int64_t top_ordinal(fm_kind kind, const void *scores, size_t n) {
    switch (kind) { FOR_EACH_KIND(TOP_ORDINAL) }
    return 0;
}

#define MARK_REACHING(kind, type, expression)                                          \
    case kind: {                                                                       \
        type top = 0;                                                                  \
        for (size_t i = 0; i < n; i++) {                                               \
            const type bits = ((const type *)scores)[i], ordinal = (type)(expression); \
            top = ordinal > top ? ordinal : top;                                       \
            marks[i] = ordinal >= (type)threshold;                                     \
        }                                                                              \
        return top <= fm_last_ordinal(kind);                                           \
    }

TARGET static int mark_reaching(fm_kind kind, const void *__restrict scores, size_t n,
                                int64_t threshold, uint8_t *__restrict marks) {
    switch (kind) {
        FOR_EACH_FLOAT(MARK_REACHING)
        default: return 0;
    }
}

/* The mask keeps compilers from a branch or a masked store, either of which is slower. */
#define RAISE_TOPS(type)                                                              \
    for (size_t i = 0; i < n; i++) {                                                  \
        const type ordinal = ((const type *)ordinals)[i], top = ((type *)tops)[i];    \
        ((type *)tops)[i] = ordinal > top ? ordinal : top;                            \
        places[i] ^= (places[i] ^ place) & (0 - (uint32_t)(ordinal > top));           \
    }

TARGET static void raise_tops(const void *__restrict ordinals, size_t n, int width, uint32_t place,
                              void *__restrict tops, uint32_t *__restrict places) {
    if (width == 1) RAISE_TOPS(int8_t)
    if (width == 2) RAISE_TOPS(int16_t)
    if (width == 4) RAISE_TOPS(int32_t)
    if (width == 8) RAISE_TOPS(int64_t)
}

/* A bit for each of 64 bytes, set within the elements that equal `wanted`. */
TARGET FM_INLINE uint64_t matches(const char *from, vec wanted, int width) {
    uint64_t bits = 0;
    for (size_t at = 0; at < 64; at += VEC_BYTES)
        bits |= (uint64_t)mask_bits(equal(load(from + at), wanted, width)) << at;
    return bits;
}

TARGET FM_INLINE void row_tops(int width, const char *row, size_t n, size_t bytes, size_t vectors,
                               char *tops, uint32_t *places) {
    const size_t last = (vectors - 1) * VEC_BYTES;
    const uint64_t element = UINT64_MAX >> (64 - 8 * width);
    const vec least = repeat(UINT64_MAX / element * (element / 2 + 1));
    unsigned char spare[VEC_BYTES];
    /* A row's last vector runs into the next row. That part is replaced by the least integer. */
    for (size_t at = 0; at < VEC_BYTES; at++) spare[at] = last + at < bytes ? 0xFF : 0;
    const vec inside = load(spare), filling = both(least, equal(inside, repeat(0), 1));
    for (size_t i = 0; i < n; i++, row += bytes) {
        vec top = either(both(load(row + last), inside), filling);
        size_t at = 0;
        uint64_t found;
        for (; at + 2 * VEC_BYTES <= last; at += 2 * VEC_BYTES)
            top = maximum(top, maximum(load(row + at), load(row + at + VEC_BYTES), width), width);
        if (at < last) top = maximum(top, load(row + at), width);
        top = greatest(top, width);
        for (at = 0; !(found = matches(row + at, top, width)) && at + 64 <= last;) at += 64;
        places[i] = (uint32_t)((at + fm_lowest_bit_of_64(found)) / width);
        store(spare, top);
        memcpy(tops + i * width, spare, width);
    }
}

TARGET static void top_of_rows(const void *ordinals, size_t n, size_t k, int width, void *tops,
                               uint32_t *places) {
    const size_t bytes = k * width, vectors = (bytes + VEC_BYTES - 1) / VEC_BYTES;
    /* A constant frees short rows of the inner loops. */
    if (vectors == 1) BY_WIDTH(row_tops, ordinals, n, bytes, 1, tops, places);
    else if (vectors == 2) BY_WIDTH(row_tops, ordinals, n, bytes, 2, tops, places);
    else if (vectors == 3) BY_WIDTH(row_tops, ordinals, n, bytes, 3, tops, places);
    else BY_WIDTH(row_tops, ordinals, n, bytes, vectors, tops, places);
}

#define ALL_FINITE(type, infinity)                                                     \
    {                                                                                  \
        type beyond = 0; /* one more carries a full exponent into the sign */          \
        for (size_t i = 0; i < n; i++)                                                 \
            beyond |= (((const type *)scores)[i] & infinity) + (infinity & -infinity); \
        return !(beyond >> (8 * sizeof(type) - 1));                                    \
    }

TARGET static int all_finite(fm_kind kind, const void *scores, size_t n) {
    if (kind == FM_F32) ALL_FINITE(uint32_t, FM_F32_INFINITY)
    if (kind == FM_F64) ALL_FINITE(uint64_t, FM_F64_INFINITY)
    return 1;
}

TARGET static fm_key_range key_range(const int64_t *keys, size_t n) {
    int64_t least = INT64_MAX, greatest = INT64_MIN;
    for (size_t i = 0; i < n; i++) {
        least = keys[i] < least ? keys[i] : least;
        greatest = keys[i] > greatest ? keys[i] : greatest;
    }
    return (fm_key_range){least, greatest};
}

TARGET static void key_groups(const int64_t *keys, size_t n, fm_key_range range, int shift,
                              uint32_t *__restrict groups) {
    for (size_t i = 0; i < n; i++) groups[i] = fm_key_group(keys[i], range, shift);
}

TARGET static void find_slots(const int64_t *keys, size_t n, const int64_t *pivots,
                              uint32_t *__restrict starts) {
    for (size_t i = 0; i < n; i++) {
        const vec key = repeat((uint64_t)keys[i]);
        vec below = repeat(0), tied = repeat(0);
        for (size_t at = 0; at < FM_WINDOW; at += VEC_BYTES / 8) {
            const vec some = load(pivots + starts[i] + at);
            below = count_mask(below, lower(some, key));
            tied = either(tied, equal(some, key, 8));
        }
        starts[i] = 3 * (starts[i] + (uint32_t)(sum_bytes(below) / 8)) + (mask_bits(tied) != 0);
    }
}

TARGET static size_t find_marked(const uint8_t *marks, size_t n, uint32_t *__restrict rows) {
    size_t count = 0, i = 0;
    for (; i + 64 <= n; i += 64)
        for (uint64_t bits = ~matches((const char *)marks + i, repeat(0), 1); bits; bits &= bits - 1)
            rows[count++] = (uint32_t)i + fm_lowest_bit_of_64(bits);
    for (; i < n; i++) {
        rows[count] = (uint32_t)i;
        count += marks[i] != 0;
    }
    return count;
}

TARGET static int mark_ones(const int64_t *labels, size_t n, uint8_t *__restrict marks) {
    uint64_t any = 0, all = 1;
    for (size_t i = 0; i < n; i++) {
        const uint64_t label = (uint64_t)labels[i];
        any |= label, all &= label, marks[i] = (uint8_t)label;
    }
    return any > 1 ? FM_SAW_OTHER : (all ? 0 : FM_SAW_ZERO) | (any ? FM_SAW_ONE : 0);
}

TARGET FM_INLINE int of_truth(int narrow, const double *scores, const uint8_t *positive, size_t n,
                              double least, double *__restrict out) {
    uint64_t improper = 0;
    for (size_t i = 0; i < n; i++) out[i] = from_bits(positive[i] ? 0 : fm_bits_of(1));
    for (size_t i = 0; i < n; i++) {
        const double score = scores[i], distance = from_bits(fm_bits_of(score - out[i]) << 1 >> 1);
        improper |= 0 - (uint64_t)(score != clamped(score, 0, 1));
        out[i] = clamped(narrow ? (float)distance : distance, least, 1 - least);
    }
    return !improper;
}

TARGET static int probabilities_of_truth(const double *scores, const uint8_t *positive, size_t n,
                                         int narrow, double least, double *out) {
    return narrow ? of_truth(1, scores, positive, n, least, out)
                  : of_truth(0, scores, positive, n, least, out);
}

const fm_loops LOOPS = {
    LOOPS_NAME, FEW_CLASSES, to_integers, to_reals, grid_slots, class_slots, add_to_small_grid,
    count_equal, count_two_valued, count_few_classes, find_runs, add_indicators, sum_indicators,
    score_keys, loss_terms, to_ordinals, top_ordinal, mark_reaching, raise_tops, top_of_rows,
    all_finite, key_range, key_groups, find_slots, find_marked, mark_ones, probabilities_of_truth,
};
