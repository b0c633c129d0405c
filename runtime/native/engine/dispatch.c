// Say which library this is, and find the kernels that this processor can run.
#include "kernels.h"

static bool is_named(const char *name, const char *wanted) {
    while (*name && *name == *wanted) name++, wanted++;
    return *name == *wanted;
}

#if defined PORTABLE_ONLY // for tests of the rest, where the other sets take too long to compile
#define vector_kernels(name) NULL

#elif defined __x86_64__

typedef struct {
    uint32_t eax, ebx, ecx, edx;
} Registers;

static Registers cpuid(uint32_t leaf, uint32_t subleaf) {
    Registers r;
    __asm__("cpuid" : "=a"(r.eax), "=b"(r.ebx), "=c"(r.ecx), "=d"(r.edx) : "a"(leaf), "c"(subleaf));
    return r;
}

// Which registers the system keeps when it switches threads.
static uint32_t saved_state(void) {
    Registers r;
    __asm__ volatile("xgetbv" : "=a"(r.eax), "=d"(r.edx) : "c"(0));
    return r.eax;
}

static bool has(uint32_t bits, uint32_t wanted) { return (bits & wanted) == wanted; }

static const Kernels *vector_kernels(const char *name) {
    const uint32_t fma_osxsave_avx = 1U << 12 | 1U << 27 | 1U << 28;
    const uint32_t avx512_f_dq_bw_vl = 1U << 16 | 1U << 17 | 1U << 30 | 1U << 31;
    if (cpuid(0, 0).eax < 7 || !has(cpuid(1, 0).ecx, fma_osxsave_avx)) return NULL;
    Registers features = cpuid(7, 0);
    if (!has(saved_state(), 0x6) || !has(features.ebx, 1U << 5)) return NULL;
    bool avx512 = has(saved_state(), 0xe6) && has(features.ebx, avx512_f_dq_bw_vl);
#if defined EMULATE_VNNI        // for tests on a processor without it
    bool avx512vnni = avx512, avxvnni = true;
#elif defined AVXVNNI_AS_AVX512 // the same instruction in AVX-512's encoding, for timing
    bool avx512vnni = avx512 && has(features.ecx, 1U << 11), avxvnni = avx512vnni;
#else
    bool avx512vnni = avx512 && has(features.ecx, 1U << 11);
    bool avxvnni = features.eax >= 1 && has(cpuid(7, 1).eax, 1U << 4);
#endif
    if (avx512vnni && is_named(name, "avx512vnni")) return &edgebert_avx512vnni_kernels;
    if (avx512 && is_named(name, "avx512")) return &edgebert_avx512_kernels;
    if (avxvnni && is_named(name, "avxvnni")) return &edgebert_avxvnni_kernels;
    return is_named(name, "avx2") ? &edgebert_avx2_kernels : NULL;
}

#elif defined __aarch64__

static const Kernels *vector_kernels(const char *name) {
    if (is_named(name, "i8mm")) return &edgebert_i8mm_kernels;
    if (is_named(name, "sdot")) return &edgebert_sdot_kernels;
    return is_named(name, "neon") ? &edgebert_neon_kernels : NULL;
}

#elif defined __wasm__

static const Kernels *vector_kernels(const char *name) {
#ifdef __wasm_relaxed_simd__
    if (is_named(name, "relaxed_simd")) return &edgebert_relaxed_simd_kernels;
#endif
    return is_named(name, "simd128") ? &edgebert_simd128_kernels : NULL;
}

#else
#define vector_kernels(name) NULL
#endif

#if defined _WIN32 && defined ENGINE_ALONE
// The entry point, which a C library would bring.
int DllMainCRTStartup(void) { return 1; }
#endif

#ifndef SOURCE_CHECKSUM
#define SOURCE_CHECKSUM 0
#endif

uint64_t edgebert_engine_version(void) { return (uint64_t)ENGINE_VERSION << 32 | SOURCE_CHECKSUM; }

const Kernels *edgebert_engine_kernels(const char *name) {
#ifndef __wasm__ // where simd128 runs every model, and each kilobyte is downloaded
    if (is_named(name, "portable")) return &edgebert_portable_kernels;
#endif
    return vector_kernels(name);
}
