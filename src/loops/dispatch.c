/* Asks the CPU which instruction sets it has. */
#include "loops.h"

extern const fm_loops fm_portable, fm_avx2, fm_neon;

#if defined(FM_X86_64) && defined(_MSC_VER)
#include <intrin.h>
#ifdef __clang__
__attribute__((target("xsave")))
#endif
static int has_avx2(void) {
    int registers[4];
    __cpuid(registers, 0);
    if (registers[0] < 7) return 0;
    __cpuid(registers, 1);
    /* The system must also save the wide registers when it switches threads. */
    if (!(registers[2] & (1 << 27)) || (_xgetbv(0) & 6) != 6) return 0;
    __cpuidex(registers, 7, 0);
    return (registers[1] >> 5) & 1;
}
#elif defined(FM_X86_64)
static int has_avx2(void) { return __builtin_cpu_supports("avx2"); }
#endif

const fm_loops *fm_usable_loops(int rank) {
#if defined(FM_X86_64)
    if (has_avx2() && rank-- == 0) return &fm_avx2;
#elif defined(FM_ARM64)
    if (rank-- == 0) return &fm_neon; /* part of every 64-bit Arm CPU */
#endif
    return rank == 0 ? &fm_portable : NULL;
}
