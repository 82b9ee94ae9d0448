/* The vector operations of bodies.h in NEON. */
#include "loops.h"

#ifdef FM_ARM64
#include <arm_neon.h>

#define TARGET
#define LOOPS fm_neon
#define LOOPS_NAME "neon"
#define FEW_CLASSES 6

typedef uint8x16_t vec;

FM_INLINE vec load(const void *from) { return vld1q_u8((const uint8_t *)from); }
FM_INLINE void store(void *to, vec a) { vst1q_u8((uint8_t *)to, a); }
FM_INLINE vec repeat(uint64_t word) { return vreinterpretq_u8_u64(vdupq_n_u64(word)); }
FM_INLINE vec both(vec a, vec b) { return vandq_u8(a, b); }
FM_INLINE vec either(vec a, vec b) { return vorrq_u8(a, b); }
FM_INLINE vec add_bytes(vec a, vec b) { return vaddq_u8(a, b); }
FM_INLINE vec count_mask(vec counters, vec mask) { return vsubq_u8(counters, mask); }
FM_INLINE uint64_t sum_bytes(vec a) { return vaddlvq_u8(a); }

FM_INLINE uint32_t mask_bits(vec mask) {
    vec bits = both(mask, repeat(0x8040201008040201u));
    return vaddv_u8(vget_low_u8(bits)) | (uint32_t)vaddv_u8(vget_high_u8(bits)) << 8;
}

FM_INLINE vec equal(vec a, vec b, int width) {
    vec difference = veorq_u8(a, b);
    if (width == 1) return vceqzq_u8(difference);
    if (width == 2) return vreinterpretq_u8_u16(vceqzq_u16(vreinterpretq_u16_u8(difference)));
    if (width == 4) return vreinterpretq_u8_u32(vceqzq_u32(vreinterpretq_u32_u8(difference)));
    return vreinterpretq_u8_u64(vceqzq_u64(vreinterpretq_u64_u8(difference)));
}

#define AS_SIGNED(bits, a) vreinterpretq_s##bits##_u8(a)
#define MAXIMUM(bits) \
    vreinterpretq_u8_s##bits(vmaxq_s##bits(AS_SIGNED(bits, a), AS_SIGNED(bits, b)))
#define GREATEST(bits) vreinterpretq_u8_s##bits(vdupq_n_s##bits(vmaxvq_s##bits(AS_SIGNED(bits, a))))

FM_INLINE vec lower(vec a, vec b) {
    return vreinterpretq_u8_u64(vcltq_s64(AS_SIGNED(64, a), AS_SIGNED(64, b)));
}

FM_INLINE vec maximum(vec a, vec b, int width) {
    if (width < 8) return width == 1 ? MAXIMUM(8) : width == 2 ? MAXIMUM(16) : MAXIMUM(32);
    return vbslq_u8(vreinterpretq_u8_u64(vcgtq_s64(AS_SIGNED(64, a), AS_SIGNED(64, b))), a, b);
}

FM_INLINE vec greatest(vec a, int width) {
    if (width < 8) return width == 1 ? GREATEST(8) : width == 2 ? GREATEST(16) : GREATEST(32);
    return maximum(a, vextq_u8(a, a, 8), width);
}

#include "bodies.h"
#endif
