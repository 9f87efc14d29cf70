// Exact remainders. Below, a and b are magnitudes.

// Whether the quotient has few enough bits for `__cancelling_mad` to be exact, and b is above 2^L, so that no step
// gives a denormal, which the processor may be set to flush.
//@ T/F/H/L=float/23/12/-100,double/30/26/-900
bool __is_short_division($T a, $T b) {
    $T most = __ir_has_fma() ? ($T)0x1p$F : ($T)0x1p$H;
    return a < mad(b, most, ($T)-0x1p$L * most);
}

// a modulo b, for a short division.
//@ T=floats L=T.max
$T __short_modulo($T a, $T b, private int *quotient) {
    $T estimate = trunc(a / b);
    $T rest = __cancelling_mad(estimate, -__ir_min($L, b), a);
    // The division may have rounded up to an integer.
    *quotient = __ir_sub(__ir_to_int(estimate), rest < 0);
    return rest + __ir_select(rest < 0, b, ($T)0);
}

// Likewise, with the quotient rounded to nearest.
//@ T=floats
$T __short_remainder($T a, $T b, private int *quotient) {
    $T rest = __short_modulo(a, b, quotient);
    bool up = (rest + rest > b) | ((rest + rest == b) & ((*quotient & 1) != 0));
    *quotient = __ir_add(*quotient, (int)up);
    return __ir_select(up, rest - b, rest);
}

// A smaller a with the same remainder and the same last seven bits of quotient.
//@
double __shrink_dividend(double a, double b) {
    double modulus = 128 * b;
    int quotient;
    while (a >= modulus)
        a = __short_modulo(a, ldexp(modulus, __ir_max(ilogb(a) - ilogb(modulus) - 25, 0)), &quotient);
    return a;
}

// Any division. A tiny b is scaled up, and so is a, once it is small enough not to overflow.
//@ N/F/V/I=modulo/modulo/rest/NAN,remainder/remainder/rest/NAN,quotient/remainder/quotient/0
__attribute__((cold)) double __long_$N(double a, double b) {
    if (!(a < INFINITY && b > 0))
        return $I;
    double scale = b < 0x1p-890 ? 0x1p200 : 1;
    b *= scale;
    a = __shrink_dividend(__shrink_dividend(a, b) * scale, b);
    int quotient;
    double rest = __short_$F(a, b, &quotient) / scale;
    return $V;
}

//@ T=floats N/F=fmod/modulo,remainder/remainder each
$T $N($T x, $T y) {
    int quotient;
    $T a = fabs(x), b = fabs(y), rest = __short_$F(a, b, &quotient);
    if (!__is_short_division(a, b))
        rest = __long_$F(a, b);
    return __times_sign(rest, x);
}

//@ T=floats each
$T remquo($T x, $T y, private int *quotient) {
    int count;
    $T a = fabs(x), b = fabs(y), rest = __short_remainder(a, b, &count);
    if (!__is_short_division(a, b)) {
        rest = __long_remainder(a, b);
        count = __long_quotient(a, b);
    }
    *quotient = __ir_select((x < 0) != (y < 0), -(count & 127), count & 127);
    return __times_sign(rest, x);
}
