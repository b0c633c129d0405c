// The part of the vector layer that needs no intrinsics. LANES and TARGET are defined first.
#pragma once

#include "../kernels.h"

#define INLINE static inline __attribute__((always_inline)) TARGET
#define OUTLINE static __attribute__((noinline)) TARGET
// Accumulators stay in registers only if the loops over them are unrolled.
#define ALWAYS_UNROLLED(i, count) _Pragma("GCC unroll 16") for (size_t i = 0; (i) < (count); (i)++)
#ifdef NO_UNROLLING // with sanitizers, it would take minutes to compile
#define UNROLLED(i, count) for (size_t i = 0; (i) < (count); (i)++)
#else
#define UNROLLED ALWAYS_UNROLLED
#endif

#if LANES == 1
#define VECTOR
#else
#define VECTOR __attribute__((vector_size(4 * LANES)))
#endif
typedef float Floats VECTOR;
typedef uint32_t Words VECTOR; // unsigned, so that sums wrap
typedef Floats UnalignedFloats __attribute__((aligned(4)));

INLINE Floats load(const float *from) { return *(const UnalignedFloats *)from; }
INLINE void store(float *to, Floats x) { *(UnalignedFloats *)to = x; }
INLINE Floats splat(float x) { return x - (Floats){0}; }

typedef union {
    Floats floats;
    Words words;
} Bits;

INLINE Words as_words(Floats x) { return (Bits){.floats = x}.words; }
INLINE Floats as_floats(Words x) { return (Bits){.words = x}.floats; }
INLINE Floats absolute(Floats x) { return as_floats(as_words(x) & 0x7fffffffU); }

// Two int16 in each word.
INLINE Words pair(Words low, Words high) { return (low & 0xffffU) | high << 16; }

// The first `count` floats, then zeros. It reads a whole vector unless `count` is under 1.
INLINE Floats load_first(const float *from, ptrdiff_t count) {
    static const int32_t edge[32] = {-1, -1, -1, -1, -1, -1, -1, -1,
                                     -1, -1, -1, -1, -1, -1, -1, -1};
    if (count >= LANES) return load(from);
    if (count <= 0) return splat(0);
    return as_floats(as_words(load(from)) & as_words(load((const float *)edge + 16 - count)));
}
