/* The vector operations of bodies.h on a plain 64-bit word, for any CPU. */
#include <string.h>

#include "loops.h"

#define TARGET
#define LOOPS fm_portable
#define LOOPS_NAME "portable"
#define FEW_CLASSES 3

typedef uint64_t vec;

FM_INLINE vec load(const void *from) {
    vec a;
    memcpy(&a, from, sizeof a);
    return a;
}
FM_INLINE void store(void *to, vec a) { memcpy(to, &a, sizeof a); }
FM_INLINE vec repeat(uint64_t word) { return word; }
FM_INLINE vec both(vec a, vec b) { return a & b; }
FM_INLINE vec either(vec a, vec b) { return a | b; }
FM_INLINE vec lower(vec a, vec b) { return 0 - (vec)((int64_t)a < (int64_t)b); }
/* The loops empty their byte counters before one can carry into its neighbour. */
FM_INLINE vec add_bytes(vec a, vec b) { return a + b; }
FM_INLINE vec count_mask(vec counters, vec mask) { return counters + (mask & 0x0101010101010101u); }

FM_INLINE uint32_t mask_bits(vec mask) {
    static const uint8_t bit_of_byte[8] = {1, 2, 4, 8, 16, 32, 64, 128};
    return (uint32_t)((mask & load(bit_of_byte)) * 0x0101010101010101u >> 56);
}

FM_INLINE vec equal(vec a, vec b, int width) {
    const uint64_t element = UINT64_MAX >> (64 - 8 * width);
    const uint64_t low_bits = UINT64_MAX / element * (element >> 1);
    /* Adding the low bits carries into an element's top bit unless they are all zero. */
    vec differs = (((a ^ b) & low_bits) + low_bits) | (a ^ b);
    return ((~differs & ~low_bits) >> (8 * width - 1)) * element;
}

FM_INLINE uint64_t sum_bytes(vec a) {
    vec pairs = (a & 0x00FF00FF00FF00FFu) + (a >> 8 & 0x00FF00FF00FF00FFu);
    return pairs * 0x0001000100010001u >> 48;
}

FM_INLINE vec maximum(vec a, vec b, int width) {
    const uint64_t element = UINT64_MAX >> (64 - 8 * width), sign = element / 2 + 1;
    vec result = 0;
    for (int shift = 0; shift < 64; shift += 8 * width) {
        const uint64_t one = a >> shift & element, other = b >> shift & element;
        result |= ((one ^ sign) > (other ^ sign) ? one : other) << shift;
    }
    return result;
}

FM_INLINE vec greatest(vec a, int width) {
    for (int shift = 32; shift >= 8 * width; shift /= 2)
        a = maximum(a, a << shift | a >> (64 - shift), width);
    return a;
}

#include "bodies.h"
