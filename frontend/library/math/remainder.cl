// Exact remainders. Below, a and b are magnitudes.

// a modulo b, where the quotient has few enough bits for `__cancelling_mad` to be exact.
//@ T=floats L=T.max
$T __short_modulo($T a, $T b, private $T *quotient) {
    $T estimate = trunc(a / b);
    $T rest = __cancelling_mad(estimate, -__ir_min($L, b), a);
    // The division may have rounded up to an integer.
    *quotient = estimate - __ir_select(rest < 0, ($T)1, ($T)0);
    return rest + __ir_select(rest < 0, b, ($T)0);
}

// A smaller a with the same remainder and the same last seven bits of quotient, or a NaN if there is no remainder.
//@ T=floats
__attribute__((cold)) $T __shrink_dividend($T a, $T b) {
    if (!(a < INFINITY && b > 0))
        return NAN;
    double rest = a, modulus = 128 * (double)b, quotient;
    while (rest >= modulus)
        rest = __short_modulo(rest, ldexp(modulus, __ir_max(ilogb(rest) - ilogb(modulus) - 25, 0)), &quotient);
    return rest;
}

//@ T/F/H=float/23/12,double/30/26
$T __modulo($T a, $T b, private $T *quotient) {
    if (!(a < b * (__ir_has_fma() ? ($T)0x1p$F : ($T)0x1p$H)))
        a = __shrink_dividend(a, b);
    return __short_modulo(a, b, quotient);
}

//@ T=floats each
$T fmod($T x, $T y) {
    $T quotient;
    return __times_sign(__modulo(fabs(x), fabs(y), &quotient), x);
}

//@ T=floats each
$T remquo($T x, $T y, private int *quotient) {
    $T whole, b = fabs(y), rest = __modulo(fabs(x), b, &whole);
    // A NaN becomes the least integer, whose low bits are 0.
    int count = __ir_to_int(whole);
    bool up = (rest + rest > b) | ((rest + rest == b) & ((count & 1) != 0));
    count = (count + up) & 127;
    *quotient = __ir_select((x < 0) != (y < 0), -count, count);
    return __times_sign(__ir_select(up, rest - b, rest), x);
}

//@ T=floats each
$T remainder($T x, $T y) {
    int quotient;
    return remquo(x, y, &quotient);
}
