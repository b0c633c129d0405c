// The vector layer on AVX2. scalar.h says what each function does.
#pragma once

#include <immintrin.h>

#define TARGET __attribute__((target("avx2,fma")))
#define LANES 8
#include "common.h"
#include "x86.h"

#define TILE_VECTORS 2
#define QUERY_ROWS 6

INLINE Floats muladd(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
INLINE Floats larger(Floats a, Floats b) { return _mm256_max_ps(a, b); }
INLINE Floats smaller(Floats a, Floats b) { return _mm256_min_ps(a, b); }
INLINE Floats from_ints(Words x) { return _mm256_cvtepi32_ps((__m256i)x); }
INLINE Words to_ints(Floats x) { return (Words)_mm256_cvtps_epi32(x); }
INLINE Floats floor_of(Floats x) { return _mm256_floor_ps(x); }

INLINE float sum_of(Floats x) {
    x += _mm256_permute2f128_ps(x, x, 1);
    x += _mm256_permute_ps(x, 0x4e);
    return x[0] + x[1];
}

INLINE float largest_of(Floats x) {
    x = larger(x, _mm256_permute2f128_ps(x, x, 1));
    x = larger(x, _mm256_permute_ps(x, 0x4e));
    return larger(x, _mm256_permute_ps(x, 0xb1))[0];
}

INLINE Words load_int8(const int8_t *from) {
    return (Words)_mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i *)from));
}

INLINE Words narrow(const Words x[4]) {
    __m256i bytes = _mm256_packus_epi16(_mm256_packs_epi32((__m256i)x[0], (__m256i)x[1]),
                                        _mm256_packs_epi32((__m256i)x[2], (__m256i)x[3]));
    return (Words)_mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}
