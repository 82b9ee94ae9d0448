/* Compares every usable set of loops with naive ones. Needs no Python, so it runs under qemu. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "loops.h"

#define MOST 9216
#define CHECK(holds) \
    if (!(holds)) exit(printf("%s: %s fails at n=%zu\n", loops->name, #holds, n) > 0)

static const fm_loops *loops;
static char truth_bytes[8 * MOST + 1], pred_bytes[8 * MOST + 1];
static char *const truth = truth_bytes + 1, *const pred = pred_bytes + 1; /* unaligned */

static int differs(const char *side, size_t i, int width) {
    return memcmp(side + i * width, side + (i - 1) * width, width) != 0;
}

static void put(void *side, size_t i, int width, int64_t value) {
    if (width == 1) ((uint8_t *)side)[i] = (uint8_t)value;
    if (width == 2) ((uint16_t *)side)[i] = (uint16_t)value;
    if (width == 4) ((uint32_t *)side)[i] = (uint32_t)value;
}

/* The window hangs over an end of the type, so a stray from the other end would wrap into it. */
static void check_small_grid(size_t n, fm_kind kind) {
    static uint32_t t[MOST], p[MOST], grid[FM_SMALL_GRID], expected[FM_SMALL_GRID];
    const int width = 1 << (kind - FM_I8) / 2, lane_bits = rand() % 2 * 2, at_top = rand() % 2;
    const int64_t values = (int64_t)1 << 8 * width, least = (kind - FM_I8) % 2 ? 0 : -values / 2;
    const int64_t most = least + values - 1, size = 4 + rand() % (lane_bits ? 125 : 253);
    const int64_t overhang = 1 + rand() % 3, usable = size - overhang;
    const int64_t first = at_top ? most + 1 - usable : least;
    const fm_window labels = {at_top ? first : first - overhang, (uint32_t)size};
    const size_t stray = rand() % (2 * n), taken = (stray < n ? stray : n) / 256 * 256;
    const size_t bytes = (size * size << lane_bits) * sizeof *grid;
    memset(grid, 0, bytes);
    memset(expected, 0, bytes);
    for (size_t i = 0; i < n; i++) {
        int64_t a = first + rand() % usable, b = first + rand() % usable;
        int64_t cell = (a - labels.low) * size + b - labels.low;
        put(t, i, width, a), put(p, i, width, b);
        expected[(cell << lane_bits) + i % (1 << lane_bits)] += i < taken;
    }
    if (stray < n) put(rand() % 2 ? t : p, stray, width, at_top ? least : most);
    CHECK(loops->add_to_small_grid(kind, t, p, n, labels, lane_bits, grid) == taken);
    CHECK(loops->add_to_small_grid(FM_F32, t, p, n, labels, lane_bits, grid) == 0);
    CHECK(loops->add_to_small_grid(kind, t, p, n, (fm_window){most + 1, 4}, 0, grid) == 0);
    CHECK(memcmp(grid, expected, bytes) == 0);
}

static void check_equal(size_t n, int width) {
    size_t same = 0, same_bools = 0;
    for (size_t i = 0; i < n * width; i++) truth[i] = pred[i] = rand() % 2 ? 0 : (char)rand();
    CHECK(loops->count_equal(truth, pred, n, width, 0) == n); /* fills the byte counters */
    for (size_t i = 0; i < n; i++) {
        if (rand() % 3) same++;
        else pred[i * width + rand() % width] ^= (char)(1 << rand() % 8);
    }
    for (size_t i = 0; i < n; i++) same_bools += (truth[i] != 0) == (pred[i] != 0);
    CHECK(loops->count_equal(truth, pred, n, width, 0) == same);
    CHECK(loops->count_equal(truth, pred, n, 1, 1) == same_bools);
}

static void check_two_valued(size_t n, int width) {
    uint64_t patterns[4], sums[3], expected[3] = {0};
    memset(patterns, 0x80, sizeof patterns);
    for (int at = 0; at < 8; at += width) { /* the two values differ in one byte only */
        ((char *)&patterns[1])[at] = 1;
        ((char *)&patterns[2])[at + width - 1] = 0;
    }
    for (size_t i = 0; i < n; i++) {
        int t = rand() % 50 > 0, p = rand() % 3 > 0;
        memcpy(truth + i * width, &patterns[!t], width);
        memcpy(pred + i * width, &patterns[2 + !p], width);
        expected[0] += t, expected[1] += p, expected[2] += t && p;
    }
    CHECK(loops->count_two_valued(truth, pred, n, width, patterns, sums));
    CHECK(memcmp(sums, expected, sizeof sums) == 0);
    (rand() % 2 ? truth : pred)[rand() % (n * width)] = 7;
    CHECK(!loops->count_two_valued(truth, pred, n, width, patterns, sums));
}

static void check_few_classes(size_t n) {
    uint8_t *t = (uint8_t *)truth, *p = (uint8_t *)pred, classes[FM_FEW_CLASSES];
    uint64_t sums[3 * FM_FEW_CLASSES], expected[3 * FM_FEW_CLASSES] = {0};
    const int k = 1 + rand() % FM_FEW_CLASSES, first = rand() % 256, used = rand() % 3 ? k : 1;
    for (int c = 0; c < k; c++) classes[c] = (uint8_t)(first + 16 * c);
    for (size_t i = 0; i < n; i++) { /* one class alone fills the byte counters */
        int a = rand() % used, b = rand() % 2 ? a : rand() % used;
        t[i] = classes[a], p[i] = classes[b];
        expected[3 * a]++, expected[3 * b + 1]++, expected[3 * a + 2] += a == b;
    }
    CHECK(loops->few_classes <= FM_FEW_CLASSES);
    CHECK(loops->count_few_classes(t, p, n, classes, k, sums));
    CHECK(memcmp(sums, expected, 3 * k * sizeof *sums) == 0);
    CHECK(!loops->count_few_classes(t, p, n, classes, 0, sums));
    (rand() % 2 ? t : p)[rand() % n] ^= 1;
    CHECK(!loops->count_few_classes(t, p, n, classes, k, sums));
}

static void check_runs(size_t n, int width) {
    static uint32_t starts[MOST + 32], expected[MOST];
    size_t runs = 1;
    int length = 1 + rand() % 60;
    for (size_t i = 1; i < n; i++) {
        memcpy(truth + i * width, truth + (i - 1) * width, width);
        memcpy(pred + i * width, pred + (i - 1) * width, width);
        if (rand() % length == 0) (rand() % 2 ? truth : pred)[i * width + rand() % width] ^= 0x11;
        if (differs(truth, i, width) || differs(pred, i, width)) expected[runs++] = (uint32_t)i;
    }
    CHECK(loops->find_runs(truth, pred, n, width, runs, starts) == runs);
    CHECK(memcmp(starts, expected, runs * sizeof *starts) == 0);
    CHECK(loops->find_runs(truth, pred, n, width, runs - 1, starts) == 0);
}

static void check_indicators(size_t n) {
    static uint8_t planes[3 * MOST];
    uint8_t *t = (uint8_t *)truth, *p = (uint8_t *)pred;
    uint64_t sums[3], expected[3] = {0};
    for (size_t i = 0; i < n; i++) {
        t[i] = 1, p[i] = rand() % 2;
        if (n < MOST) t[i] = rand() % 2;
        expected[0] += t[i], expected[1] += p[i], expected[2] += t[i] & p[i];
    }
    loops->sum_indicators(t, p, n, sums);
    CHECK(memcmp(sums, expected, sizeof sums) == 0);
    memset(planes, 9, 3 * n);
    CHECK(loops->add_indicators(t, p, n, planes));
    for (size_t i = 0; i < n; i++) {
        CHECK(planes[i] == 9 + t[i] && planes[n + i] == 9 + p[i]);
        CHECK(planes[2 * n + i] == 9 + (t[i] & p[i]));
    }
    p[rand() % n] = 2;
    CHECK(!loops->add_indicators(t, p, n, planes));
}

static void check_slots_and_conversions(size_t n) {
    static int64_t t[MOST], p[MOST];
    static int64_t keys[MOST];
    const fm_window labels = {-5, 16}, wider = {-6, 19}, no_keys = {0, 1}, key_window = {100, 7};
    static uint32_t first[MOST], second[MOST];
    static int8_t bytes[MOST];
    static float floats[MOST];
    static double reals[MOST];
    for (size_t i = 0; i < n; i++) bytes[i] = rand() % 16 - 5, floats[i] = rand() % 16 - 5;
    CHECK(loops->to_integers(FM_I8, bytes, n, t) && loops->to_integers(FM_F32, floats, n, p));
    loops->to_reals(FM_I8, bytes, n, reals);
    for (size_t i = 0; i < n; i++) CHECK(t[i] == bytes[i] && p[i] == floats[i] && reals[i] == t[i]);
    CHECK(loops->grid_slots(NULL, t, p, n, no_keys, labels, 2, first));
    for (size_t i = 0; i < n; i++) CHECK(first[i] == ((t[i] + 5) * 16 + p[i] + 5) * 4 + i % 4);
    for (size_t i = 0; i < n; i++) keys[i] = 100 + rand() % 7;
    CHECK(loops->grid_slots(keys, t, p, n, key_window, wider, 0, first));
    for (size_t i = 0; i < n; i++) CHECK(first[i] == ((keys[i] - 100) * 19 + t[i] + 6) * 19 + p[i] + 6);
    keys[rand() % n] = (int64_t[]){99, 107, 100 + ((int64_t)1 << 32)}[rand() % 3];
    CHECK(!loops->grid_slots(keys, t, p, n, key_window, wider, 0, first));
    for (size_t i = 0; i < n; i++) CHECK(first[i] < 7 * 19 * 19);
    CHECK(loops->class_slots(t, p, n, labels, first, second));
    for (size_t i = 0; i < n; i++) {
        CHECK((int64_t)first[i] == t[i] + 5 + (t[i] == p[i] ? 0 : 16));
        CHECK(t[i] == p[i] ? second[i] >= 48 : (int64_t)second[i] == 32 + p[i] + 5);
    }
    t[rand() % n] = rand() % 2 ? -6 : 11;
    CHECK(!loops->grid_slots(NULL, t, p, n, no_keys, labels, 2, first));
    CHECK(!loops->class_slots(t, p, n, labels, first, second));
    floats[rand() % n] = 0.5f;
    CHECK(!loops->to_integers(FM_F32, floats, n, p));
}

static void check_scores(size_t n) {
    static double scores[MOST];
    static uint8_t positive[MOST];
    static uint64_t keys[MOST], terms[3][MOST];
    static uint32_t outcomes[MOST];
    const double unit = 1.0 / 70368744177664.0, edges[] = {-3, 0, 1e-300, 0.5, 1 - 1e-15, 1, 7};
    size_t improper = 0;
    for (size_t i = 0; i < n; i++) {
        scores[i] = rand() % 4 ? rand() / (RAND_MAX + 1.0) : edges[rand() % 7];
        positive[i] = rand() % 2 * 3;
        improper += scores[i] < 0 || scores[i] > 1;
    }
    loops->score_keys(scores, n, keys);
    for (size_t i = 1; i < n; i++) CHECK((keys[i] < keys[i - 1]) == (scores[i] < scores[i - 1]));
    CHECK(loops->loss_terms(scores, positive, n, 1e-9, terms[0], terms[1], terms[2], outcomes) == improper);
    for (size_t i = 0; i < n; i++) {
        double chance = fmin(fmax(scores[i], 0), 1), of_truth = positive[i] ? chance : 1 - chance;
        CHECK(fabs(terms[0][i] * unit + log(fmin(fmax(of_truth, 1e-9), 1 - 1e-9))) < 2 * unit);
        CHECK(fabs(terms[1][i] * unit - pow(1 - of_truth, 2)) < unit);
        CHECK(fabs(terms[2][i] * unit - chance) < unit);
        CHECK(outcomes[i] == 2 * fmax(ceil(15 * chance) - 1, 0) + !!positive[i]);
    }
}

static int64_t ordinal_at(const void *ordinals, size_t i, int width) {
    return width == 1   ? ((const int8_t *)ordinals)[i]
           : width == 2 ? ((const int16_t *)ordinals)[i]
           : width == 4 ? ((const int32_t *)ordinals)[i]
                        : ((const int64_t *)ordinals)[i];
}

/* Any bits, but often those around zero, the infinities and the ends of a type. */
static void put_awkward(void *to, size_t i, int width) {
    static const uint64_t tops[] = {0, 0, 0x7C00, 0x7F80, 0x7FF0, 0x8000, 0xFC00, 0xFF80, 0xFFF0};
    uint64_t bits = ((tops[rand() % 9] << 48) >> (64 - 8 * width)) + rand() % 3 - 1;
    if (rand() % 3 == 0) bits = (uint64_t)rand() << 49 ^ (uint64_t)rand() << 24 ^ (uint64_t)rand();
    if (width == 8) ((uint64_t *)to)[i] = bits;
    put(to, i, width, (int64_t)bits);
}

static long double score_at(fm_kind kind, const void *scores, size_t i, int width) {
    const uint64_t bits = (uint64_t)ordinal_at(scores, i, width) & UINT64_MAX >> (64 - 8 * width);
    const int fraction_bits = kind == FM_F16 ? 10 : kind == FM_BF16 ? 7 : kind == FM_F32 ? 23 : 52;
    if (kind == FM_BOOL) return bits != 0;
    if (kind < FM_F16) return (kind - FM_I8) % 2 ? (long double)bits : ordinal_at(scores, i, width);
    const int all = (1 << (8 * width - 1 - fraction_bits)) - 1, power = bits >> fraction_bits & all;
    const uint64_t one = (uint64_t)1 << fraction_bits, fraction = bits % one;
    const long double size = power == all ? (fraction ? NAN : INFINITY)
                             : ldexpl(power ? one + fraction : 2 * fraction, power - all / 2);
    return bits >> (8 * width - 1) ? -size : size;
}

static void check_ordinals(size_t n, fm_kind kind) {
    static uint64_t scores[MOST], ordinals[MOST];
    const int width = (int[]){1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 4, 8, 2}[kind];
    for (size_t i = 0; i < n; i++) put_awkward(scores, i, width);
    loops->to_ordinals(kind, scores, n, ordinals, 0);
    int64_t top = INT64_MIN;
    for (size_t i = 0; i < n; i++) {
        const size_t j = rand() % n;
        const long double a = score_at(kind, scores, i, width), b = score_at(kind, scores, j, width);
        const int64_t ours = ordinal_at(ordinals, i, width);
        CHECK((a != a) == (ours > fm_last_ordinal(kind)));
        if (a == a && b == b) CHECK((a < b) == (ours < ordinal_at(ordinals, j, width)));
        top = ours > top ? ours : top;
    }
    CHECK(loops->top_ordinal(kind, scores, n) == top);
    if (kind < FM_F16) return;
    static uint8_t marks[MOST];
    const int64_t threshold = ordinal_at(ordinals, rand() % n, width);
    CHECK(loops->mark_reaching(kind, scores, n, threshold, marks) == (top <= fm_last_ordinal(kind)));
    for (size_t i = 0; i < n; i++) CHECK(marks[i] == (ordinal_at(ordinals, i, width) >= threshold));
}

static void check_tops(size_t n, int width) {
    static uint64_t ordinals[MOST + FM_ROW_PADDING / 8], tops[MOST], raised[MOST];
    static uint32_t places[MOST];
    const size_t k = 1 + rand() % (rand() % 2 && n > 40 ? 40 : n);
    for (size_t i = 0; i < n; i++) put_awkward(ordinals, i, width);
    loops->top_of_rows(ordinals, n / k, k, width, tops, places);
    for (size_t row = 0; row < n / k; row++) {
        size_t best = row * k;
        for (size_t i = best; i < (row + 1) * k; i++)
            if (ordinal_at(ordinals, i, width) > ordinal_at(ordinals, best, width)) best = i;
        CHECK(places[row] == best - row * k);
        CHECK(ordinal_at(tops, row, width) == ordinal_at(ordinals, best, width));
    }
    for (size_t i = 0; i < n; i++) put_awkward(tops, i, width), places[i] = 5;
    memcpy(raised, tops, n * width);
    loops->raise_tops(ordinals, n, width, 70000, raised, places);
    for (size_t i = 0; i < n; i++) {
        const int above = ordinal_at(ordinals, i, width) > ordinal_at(tops, i, width);
        CHECK(places[i] == (above ? 70000 : 5));
        CHECK(ordinal_at(raised, i, width) == ordinal_at(above ? ordinals : tops, i, width));
    }
}

static void check_ranking(size_t n) {
    static int64_t keys[MOST], pivots[MOST + FM_WINDOW];
    static uint32_t found[MOST], starts[MOST];
    static uint8_t marks[MOST];
    fm_key_range range = {INT64_MAX, INT64_MIN};
    size_t marked = 0;
    for (size_t i = 0; i < n + FM_WINDOW; i++) put_awkward(pivots, i, 8);
    for (size_t i = 0; i < n; i++) {
        found[i] = starts[i] = (uint32_t)(rand() % n);
        put_awkward(keys, i, 8);
        if (rand() % 2) keys[i] = pivots[starts[i] + rand() % FM_WINDOW];
        if (keys[i] < range.least) range.least = keys[i];
        if (keys[i] > range.greatest) range.greatest = keys[i];
        marks[i] = rand() % 3 ? 0 : (uint8_t)rand();
    }
    CHECK(loops->key_range(keys, n).least == range.least);
    CHECK(loops->key_range(keys, n).greatest == range.greatest);

    loops->find_slots(keys, n, pivots, found);
    for (size_t i = 0; i < n; i++) {
        uint32_t lower = starts[i], tied = 0;
        for (size_t at = starts[i]; at < starts[i] + FM_WINDOW; at++)
            lower += pivots[at] < keys[i], tied |= pivots[at] == keys[i];
        CHECK(found[i] == 3 * lower + tied);
    }

    const int64_t one = keys[rand() % n], other = keys[rand() % n];
    const int shift = 32 + rand() % 32;
    range = one < other ? (fm_key_range){one, other} : (fm_key_range){other, one};
    loops->key_groups(keys, n, range, shift, found);
    for (size_t i = 0; i < n; i++) {
        const uint64_t key = (uint64_t)(keys[i] > range.greatest ? range.greatest : keys[i]);
        CHECK(found[i] == (keys[i] < range.least ? 0 : (key - (uint64_t)range.least) >> shift));
    }

    const size_t listed = loops->find_marked(marks, n, found);
    for (size_t i = 0; i < n; i++)
        if (marks[i]) CHECK(found[marked++] == i);
    CHECK(listed == marked);
}

static void check_plain_scores(size_t n) {
    static double scores[MOST], own[MOST];
    static float narrow[MOST];
    static int64_t labels[MOST];
    static uint8_t marks[MOST];
    const double strays[] = {-1e-30, 1.5, 3e38, INFINITY, -INFINITY, NAN};
    const int only = rand() % 4, stray = rand() % 6;
    const size_t at = rand() % n;
    int seen = 0;
    for (size_t i = 0; i < n; i++) {
        labels[i] = only < 2 ? only : rand() % 2;
        seen |= labels[i] ? FM_SAW_ONE : FM_SAW_ZERO;
        scores[i] = narrow[i] = rand() % 9 ? (float)pow(rand() / (double)RAND_MAX, 9) : rand() % 2;
    }
    CHECK(loops->mark_ones(labels, n, marks) == seen);
    for (int rounded = 0; rounded < 2; rounded++) {
        CHECK(loops->probabilities_of_truth(scores, marks, n, rounded, 1e-7, own));
        for (size_t i = 0; i < n; i++) {
            const double other = rounded ? 1 - narrow[i] : 1 - scores[i];
            CHECK(own[i] == fmin(fmax(labels[i] ? scores[i] : other, 1e-7), 1 - 1e-7));
        }
    }
    scores[at] = narrow[at] = (float)strays[stray];
    labels[at] = stray % 2 ? -1 : 256;
    CHECK(loops->mark_ones(labels, n, marks) == FM_SAW_OTHER);
    CHECK(!loops->probabilities_of_truth(scores, marks, n, 0, 1e-7, own));
    CHECK(loops->all_finite(FM_F32, narrow, n) == (stray < 3));
    CHECK(loops->all_finite(FM_F64, scores, n) == (stray < 3));
}

int main(void) {
    for (int rank = 0; (loops = fm_usable_loops(rank)); rank++) {
        for (size_t n = 1; n <= MOST; n += n < 128 ? 1 : 284) {
            for (int width = 1; width <= 8; width *= 2) {
                check_two_valued((n + 31) / 32 * 32, width);
                check_runs(n, width);
                check_equal(n, width);
                check_tops(n, width);
            }
            for (fm_kind kind = FM_BOOL; kind <= FM_BF16; kind++) check_ordinals(n, kind);
            for (fm_kind kind = FM_I8; kind <= FM_U32; kind++) check_small_grid(n, kind);
            check_few_classes((n + 63) / 64 * 64);
            check_indicators(n);
            check_scores(n);
            check_ranking(n);
            check_plain_scores(n);
            check_slots_and_conversions(n);
        }
        puts(loops->name);
    }
    return 0;
}
