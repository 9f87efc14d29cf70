// Logarithms and inverse hyperbolic functions.

// Writes a positive, normal x as m * 2^exponent, with m between sqrt(1/2) and sqrt(2).
//@ T/U/M/E=float/uint/23/127,double/ulong/52/1023
$T __split_normal($T x, private $T *exponent) {
    const $U least = as_$U(($T)M_SQRT1_2);
    $U bits = as_$U(x) + (as_$U(($T)1) - least);
    *exponent = as_$T(bits >> $M | as_$U(($T)0x1p$M)) - ($T)(0x1p$M + $E);
    return as_$T((bits & ((($U)1 << $M) - 1)) + least);
}

// Likewise for any x. When it is not positive and finite, the exponent is its logarithm and m is still in range, so
// that callers need no special cases.
//@ T/M/L=float/23/FLT_MIN,double/52/DBL_MIN
$T __split($T x, private $T *exponent) {
    const $T infinity = INFINITY;
    $T m = __split_normal(x, exponent);
    if (!((x >= $L) & (x < infinity))) {
        m = __split_normal(x * ($T)0x1p$M, exponent);
        $T if_positive = __ir_select(x < infinity, *exponent - $M, infinity);
        *exponent = __ir_select(x > 0, if_positive, __ir_select(x == 0, -infinity, ($T)NAN));
    }
    return m;
}

// log(1 + f), where 1 + f is in the range that `__split` gives.
//@
float __small_log1p(float f) {
    return mad(f * f, __log_fit(f), f);
}

// The logarithm is 2 atanh(s), and 2 s is f - s f.
//@
double __small_log1p(double f) {
    double s = f / (2 + f), z = s * s;
    return mad(s, mad(z + z, __atanh_fit(z), -f), f);
}

//@ T=floats each
$T log($T x) {
    $T exponent, m = __split(x, &exponent);
    return mad(exponent, ($T)M_LN2, __small_log1p(m - 1));
}

//@ T=floats each
$T log2($T x) {
    $T exponent, m = __split(x, &exponent);
    return mad(__small_log1p(m - 1), ($T)M_LOG2E, exponent);
}

//@ T=floats each
$T log10($T x) {
    $T exponent, m = __split(x, &exponent);
    return __add_log10_2_high(__add_log10_2_low(__small_log1p(m - 1) * ($T)M_LOG10E, exponent), exponent);
}

// log((1 + x) * 2^shift).
//@ T=floats U=T.unsigned
$T __shifted_log1p($T x, $T shift) {
    $T sum = 1 + x, exponent, m = __split(sum, &exponent);
    // What rounding took from the sum, scaled as m was. An infinite x leaves a NaN here, which the minimum drops.
    $T lost = __ir_min(x - (sum - 1), ($T)1);
    $T scale = as_$T((as_$U(m) - as_$U(sum) + as_$U(($T)2)) & as_$U(($T)INFINITY)) * 0.5f;
    $T f = mad(lost, __ir_min(scale, ($T)0x1p60f), m - 1);
    exponent += shift;
    return __add_ln2_high(__add_ln2_low(__small_log1p(f), exponent), exponent);
}

//@ T=floats each
$T log1p($T x) {
    return copysign(__shifted_log1p(x, ($T)-0.0f), x);
}

// Above 2^60, this and `acosh` are log(2 x), and squaring could overflow.
//@ T=floats each
$T asinh($T x) {
    $T a = fabs(x), z = x * x;
    bool huge = a > 0x1p60f;
    $T grown = __ir_select(huge, a, a + z / (1 + sqrt(z + 1)));
    return __times_sign(__shifted_log1p(grown, __ir_select(huge, ($T)1, ($T)0)), x);
}

//@ T=floats each
$T acosh($T x) {
    $T over = x - 1;
    bool huge = x > 0x1p60f;
    $T grown = __ir_select(huge, x, over + sqrt(mad(over, over, over + over)));
    return __shifted_log1p(grown, __ir_select(huge, ($T)1, __ir_select(x < 1, ($T)NAN, ($T)0)));
}

//@ T=floats each
$T atanh($T x) {
    $T a = fabs(x);
    return __times_sign(0.5f * __shifted_log1p((a + a) / (1 - a), ($T)-0.0f), x);
}
