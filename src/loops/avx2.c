/* The vector operations of bodies.h in AVX2. Only these functions are compiled for it. */
#include "loops.h"

#ifdef FM_X86_64
#include <immintrin.h>
#if defined(__clang__) && defined(_MSC_VER) /* there it leaves out what the flags do not enable */
#include <smmintrin.h>
#include <avxintrin.h>
#include <avx2intrin.h>
#endif

#if defined(__GNUC__) || defined(__clang__)
#define TARGET __attribute__((target("avx2")))
#else
#define TARGET
#endif
#define LOOPS fm_avx2
#define LOOPS_NAME "avx2"
#define FEW_CLASSES 16

typedef __m256i vec;

TARGET FM_INLINE vec load(const void *from) { return _mm256_loadu_si256((const vec *)from); }
TARGET FM_INLINE void store(void *to, vec a) { _mm256_storeu_si256((vec *)to, a); }
TARGET FM_INLINE vec repeat(uint64_t word) { return _mm256_set1_epi64x((int64_t)word); }
TARGET FM_INLINE vec both(vec a, vec b) { return _mm256_and_si256(a, b); }
TARGET FM_INLINE vec either(vec a, vec b) { return _mm256_or_si256(a, b); }
TARGET FM_INLINE vec lower(vec a, vec b) { return _mm256_cmpgt_epi64(b, a); }
TARGET FM_INLINE vec add_bytes(vec a, vec b) { return _mm256_add_epi8(a, b); }
TARGET FM_INLINE vec count_mask(vec counters, vec mask) { return _mm256_sub_epi8(counters, mask); }
TARGET FM_INLINE uint32_t mask_bits(vec mask) { return (uint32_t)_mm256_movemask_epi8(mask); }

TARGET FM_INLINE vec equal(vec a, vec b, int width) {
    return width == 1   ? _mm256_cmpeq_epi8(a, b)
           : width == 2 ? _mm256_cmpeq_epi16(a, b)
           : width == 4 ? _mm256_cmpeq_epi32(a, b)
                        : _mm256_cmpeq_epi64(a, b);
}

TARGET FM_INLINE uint64_t sum_bytes(vec a) {
    vec quarters = _mm256_sad_epu8(a, _mm256_setzero_si256());
    __m128i halves =
        _mm_add_epi64(_mm256_castsi256_si128(quarters), _mm256_extracti128_si256(quarters, 1));
    return (uint64_t)(_mm_cvtsi128_si64(halves) + _mm_extract_epi64(halves, 1));
}

TARGET FM_INLINE vec maximum(vec a, vec b, int width) {
    return width == 1   ? _mm256_max_epi8(a, b)
           : width == 2 ? _mm256_max_epi16(a, b)
           : width == 4 ? _mm256_max_epi32(a, b)
                        : _mm256_blendv_epi8(a, b, _mm256_cmpgt_epi64(b, a));
}

TARGET FM_INLINE vec greatest(vec a, int width) {
    a = maximum(a, _mm256_permute2x128_si256(a, a, 1), width);
    a = maximum(a, _mm256_alignr_epi8(a, a, 8), width);
    if (width <= 4) a = maximum(a, _mm256_alignr_epi8(a, a, 4), width);
    if (width <= 2) a = maximum(a, _mm256_alignr_epi8(a, a, 2), width);
    return width == 1 ? maximum(a, _mm256_alignr_epi8(a, a, 1), width) : a;
}

#include "bodies.h"
#endif
