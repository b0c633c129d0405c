// The vector layer on AVX-512. scalar.h says what each function does.
#pragma once

#include <immintrin.h>

#if defined __clang__ && __clang_major__ >= 18 && __clang_major__ < 22 // these ask for the width
#define TARGET __attribute__((target("avx2,fma,avx512f,avx512dq,avx512bw,avx512vl,evex512")))
#else
#define TARGET __attribute__((target("avx2,fma,avx512f,avx512dq,avx512bw,avx512vl")))
#endif
#define LANES 16
#include "common.h"
#include "x86.h"

#define TILE_ROWS 6
#define TILE_VECTORS 4
#define QUERY_ROWS 8

INLINE Floats muladd(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
INLINE Floats larger(Floats a, Floats b) { return _mm512_max_ps(a, b); }
INLINE Floats smaller(Floats a, Floats b) { return _mm512_min_ps(a, b); }
INLINE float sum_of(Floats x) { return _mm512_reduce_add_ps(x); }
INLINE float largest_of(Floats x) { return _mm512_reduce_max_ps(x); }
INLINE Floats from_ints(Words x) { return _mm512_cvtepi32_ps((__m512i)x); }
INLINE Words to_ints(Floats x) { return (Words)_mm512_cvtps_epi32(x); }

INLINE Words load_int8(const int8_t *from) {
    return (Words)_mm512_cvtepi8_epi32(_mm_loadu_si128((const __m128i *)from));
}

INLINE Words narrow(const Words x[4]) {
    __m512i bytes = _mm512_packus_epi16(_mm512_packs_epi32((__m512i)x[0], (__m512i)x[1]),
                                        _mm512_packs_epi32((__m512i)x[2], (__m512i)x[3]));
    __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    return (Words)_mm512_permutexvar_epi32(order, bytes);
}

#define HAS_SCALE_BY
INLINE Floats fraction_of(Floats x) {
    return _mm512_reduce_ps(x, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
}
INLINE Floats scale_by(Floats x, Floats power) { return _mm512_scalef_ps(x, power); }
