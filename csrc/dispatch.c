/* Which instruction sets this processor and its operating system can run. */
#include "kernels.h"

extern const wk_kernels wk_kernels_scalar, wk_kernels_sse2, wk_kernels_avx2, wk_kernels_avx512,
    wk_kernels_neon;
extern const wk_kernels wk_fixed_scalar, wk_fixed_sse2, wk_fixed_avx2, wk_fixed_avx512, wk_fixed_neon;

#ifdef WK_X86
#ifdef _MSC_VER
#include <intrin.h>
#else
#include <cpuid.h>
#endif

enum { EAX, EBX, ECX, EDX };

static bool cpu_has(unsigned leaf, int which, unsigned bits) {
    unsigned registers[4] = {0};
#ifdef _MSC_VER
    __cpuid((int *)registers, 0);
    if (registers[EAX] < leaf) return false;
    __cpuidex((int *)registers, (int)leaf, 0);
#else
    __get_cpuid_count(leaf, 0, &registers[EAX], &registers[EBX], &registers[ECX], &registers[EDX]);
#endif
    return (registers[which] & bits) == bits;
}

/* Whether the operating system keeps these groups of registers across a task switch. */
static bool system_saves(unsigned groups) {
    if (!cpu_has(1, ECX, 1u << 27 /* OSXSAVE */)) return false;
#ifdef _MSC_VER
    unsigned saved = (unsigned)_xgetbv(0);
#else
    unsigned saved, high;
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(high) : "c"(0));
#endif
    return (saved & groups) == groups;
}

static bool has_avx2(void) {
    return system_saves(0x06) && cpu_has(1, ECX, 1u << 12 /* FMA */ | 1u << 28 /* AVX */) &&
           cpu_has(7, EBX, 1u << 5 /* AVX2 */);
}

static bool has_avx512(void) {
    return has_avx2() && system_saves(0xE6) &&
           cpu_has(7, EBX, 1u << 16 /* F */ | 1u << 17 /* DQ */ | 1u << 31 /* VL */);
}
#endif

const wk_kernels *wk_kernels_for(const char *name) {
#if defined(WK_X86)
    if (!strcmp(name, "avx512") && has_avx512()) return &wk_kernels_avx512;
    if (!strcmp(name, "avx2") && has_avx2()) return &wk_kernels_avx2;
    if (!strcmp(name, "sse2")) return &wk_kernels_sse2;
#elif defined(WK_ARM)
    if (!strcmp(name, "neon")) return &wk_kernels_neon;
#endif
    return strcmp(name, "scalar") ? NULL : &wk_kernels_scalar;
}

const wk_kernels *wk_fixed_kernels_for(const char *name) {
    const wk_kernels *floats = wk_kernels_for(name);
#if defined(WK_X86)
    /* Only the first processors with AVX-512 lack these. AVX2 gives them the same bytes. */
    if (floats == &wk_kernels_avx512)
        return cpu_has(7, EBX, 1u << 30 /* BW */) && cpu_has(7, ECX, 1u << 11 /* VNNI */)
                   ? &wk_fixed_avx512
                   : &wk_fixed_avx2;
    if (floats == &wk_kernels_avx2) return &wk_fixed_avx2;
    if (floats == &wk_kernels_sse2) return &wk_fixed_sse2;
#elif defined(WK_ARM)
    if (floats == &wk_kernels_neon) return &wk_fixed_neon;
#endif
    return floats ? &wk_fixed_scalar : NULL;
}
