// The exponential and the activations.
#pragma once

#define LOG2_E 1.44269504F

#ifndef HAS_SCALE_BY
INLINE Floats fraction_of(Floats x) { return x - floor_of(x); }

// x times 2 to the floor of `power`.
INLINE Floats scale_by(Floats x, Floats power) {
    return x * as_floats((to_ints(floor_of(power)) + 127) << 23);
}
#endif

// Within 2e-7, or 9e-5 if `rough`. The floor on x keeps clear of subnormal numbers, which are slow.
INLINE Floats power_of_two(Floats x, int rough) {
    x = larger(splat(-80), x);
    Floats f = fraction_of(x), y;
    if (rough) {
        y = muladd(muladd(splat(0.07707214F), f, splat(0.227639448F)), f, splat(0.695118065F));
    } else {
        y = muladd(muladd(splat(0.001867208F), f, splat(0.009016865F)), f, splat(0.055800034F));
        y = muladd(muladd(y, f, splat(0.240164416F)), f, splat(0.693151315F));
    }
    return scale_by(muladd(y, f, splat(1)), x);
}

INLINE Floats sigmoid(Floats x) {
    return 1 / (1 + power_of_two(smaller(splat(80), x * -LOG2_E), 0));
}

// GELU is max(x, 0) less |x| times the normal distribution's tail beyond |x|.
INLINE Floats gelu(Floats x) {
    // Abramowitz and Stegun 7.1.26, as in numpy_ops.py.
    Floats size = absolute(x), t = 1 / muladd(size, splat(0.231641888F), splat(1));
    Floats tail =
        muladd(muladd(splat(0.530702714F), t, splat(-0.726576014F)), t, splat(0.710706871F));
    tail = muladd(muladd(tail, t, splat(-0.142248368F)), t, splat(0.127414796F)) * t;
    return larger(splat(0), x) - size * tail * power_of_two(x * x * (-0.5F * LOG2_E), 0);
}

// The tail is fitted as a cubic's eighth power, which needs no division and no exponential.
INLINE Floats rough_gelu(Floats x) {
    Floats size = smaller(splat(4), absolute(x));
    Floats tail = muladd(splat(0.00534889F), size, splat(-0.0405604F));
    tail = muladd(muladd(tail, size, splat(-0.08665345F)), size, splat(0.91621262F));
    UNROLLED(i, 3) tail *= tail;
    return muladd(-size, tail, larger(splat(0), x));
}

INLINE Floats activate(Activation activation, Floats x) {
    switch (activation) {
    case GELU: return gelu(x);
    case GELU_TANH: return x * sigmoid(x * muladd(x * x, splat(0.0713548163F), splat(1.59576912F)));
    case GELU_ROUGH: return rough_gelu(x);
    case RELU: return larger(splat(0), x);
    case SILU: return x * sigmoid(x);
    case TANH: return muladd(sigmoid(x + x), splat(2), splat(-1));
    default: return x;
    }
}
