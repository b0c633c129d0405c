// The few functions of <math.h> that are needed, each within a few parts in 1e15.
#pragma once

#include <stdint.h>

#define LN_2 0.6931471805599453
#define TWO_PI 6.283185307179586

typedef union {
    double value;
    uint64_t bits;
} Double;

// The nearest whole number, for x under 2^51.
static inline double nearest(double x) { return (x + 0x1.8p52) - 0x1.8p52; }

static inline double exponential(double x) {
    if (!(x > -708)) return 0;
    if (x > 709) x = 709;
    double twos = nearest(x / LN_2), rest = x - twos * LN_2, sum = 1;
    for (int n = 13; n; n--) sum = 1 + sum * rest / n;
    return sum * (Double){.bits = (uint64_t)(twos + 1023) << 52}.value;
}

// For a finite x above 0.
static inline double logarithm(double x) {
    Double mantissa = {x};
    double twos = (double)(mantissa.bits >> 52) - 1023, sum = 0;
    mantissa.bits = mantissa.bits << 12 >> 12 | (uint64_t)1023 << 52;
    double ratio = (mantissa.value - 1) / (mantissa.value + 1);
    for (int n = 33; n > 0; n -= 2) sum = 1.0 / n + sum * ratio * ratio;
    return twos * LN_2 + 2 * ratio * sum;
}

// For a base from 0 up.
static inline double power(double base, double exponent) {
    if (exponent == 0 || exponent == 1) return exponent == 0 ? 1 : base;
    return base > 0 ? exponential(exponent * logarithm(base)) : 0;
}

typedef struct {
    double cos, sin;
} Rotation;

// The series is summed for half of the angle, where it is short.
static inline Rotation rotation_by(double turns) {
    double half = (turns - nearest(turns)) * (TWO_PI / 2), cos = 1, sin = 1;
    for (int n = 20; n; n -= 2) {
        cos = 1 - cos * half * half * (1.0 / (n * (n - 1)));
        sin = 1 - sin * half * half * (1.0 / (n * (n + 1)));
    }
    sin *= half;
    return (Rotation){cos * cos - sin * sin, 2 * sin * cos};
}
