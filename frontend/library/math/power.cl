// Powers. The logarithm needs more bits than the result has: floats use doubles, and doubles use pairs of them.

// `powr`, with the exponent in two parts.
//@
float __power(float x, double y, double y_low) {
    const double magic = 0x1.8p52 + 1023;
    float exponent;
    double f = __split(x, &exponent) - 1, s = f / (2 + f);
    double z = __limit(y * mad(s, __pow_log2_fit(s * s), (double)exponent), -300.0, 300.0);
    double biased = z + magic;
    return __pow_exp2_fit(z - (biased - magic)) * as_double(as_ulong(biased) << 52);
}

// x * y, and what rounding took from it.
//@
double __long_product(double x, double y, private double *low) {
    double product = x * y;
    *low = __cancelling_mad(x, y, -product);
    return product;
}

// The sum, and what rounding took from it. `large` is 0 or has the larger exponent.
//@
double __long_sum(double large, double small, private double *low) {
    double sum = large + small;
    *low = small - (sum - large);
    return sum;
}

// log(x) to about 63 bits. Its mantissa gives 2 s + 2/3 s^3 + 2 s^5 P(s^2), and the first two terms are pairs.
//@
double __long_log(double x, private double *low) {
    double exponent, f = __split(x, &exponent) - 1;
    double divisor_low, divisor = __long_sum(2.0, f, &divisor_low), inverse = 1 / divisor;
    double s = f * inverse, s_low = mad(-s, divisor_low, __cancelling_mad(-s, divisor, f)) * inverse;

    double z_low, z = __long_product(s, s, &z_low);
    double cube_low, cube = __long_product(s, z, &cube_low);
    double term_low, term = __long_product(cube, 2.0 / 3, &term_low);
    term_low = mad(mad(s, z_low, cube_low), 2.0 / 3, mad(cube, 0x1.5555555555555p-55, term_low));
    // The derivative of atanh(s) is 1 + z + z^2 and so on.
    double rest = mad(cube * z, __atanh_rest_fit(z), mad(s_low, mad(z, z, z), s_low));

    double first_low, first = __long_sum(__add_ln2_high(-0.0, exponent), s + s, &first_low);
    double second_low, second = __long_sum(first, term, &second_low);
    double sum = __long_sum(second, __add_ln2_low(mad(rest, 2.0, term_low) + (first_low + second_low), exponent), low);
    return __ir_select(fabs(exponent) < INFINITY, sum, exponent);
}

// factor * exp(high + low). When `high` is out of range, `low` may be anything.
//@
double __long_exp(double high, double low, double factor) {
    const double magic = 0x1.8p52 + 2 * 1023;
    low = __ir_select(fabs(high) < 1400, low, 0.0);
    high = __limit(high, -1400.0, 1400.0);
    double biased = mad(high, M_LOG2E, magic), count = magic - biased;
    return __scale(mad(factor, __small_expm1(__add_ln2_high(high, count) + __add_ln2_low(low, count)), factor), biased);
}

//@
double __power(double x, double y, double y_low) {
    double log_low, logarithm = __long_log(x, &log_low);
    double low, high = __long_product(y, logarithm, &low);
    return __long_exp(high, mad(y_low, logarithm, mad(y, log_low, low)), 1.0);
}

//@ T=floats each
$T powr($T x, $T y) {
    return __power(x, (double)y, 0.0);
}

//@ T=floats each
$T pow($T x, $T y) {
    // Programs often square this way, and with a constant y nothing else is left.
    if (y == 2)
        return x * x;
    $T power = powr(fabs(x), y);
    if (!((x > 0) & (power == power))) {
        bool whole = rint(y) == y, odd = whole & (2 * rint(y * 0.5f) != y);
        power = __ir_select((y == 0) | (x == 1) | ((x == -1) & whole), ($T)1, power);
        power = __ir_select(odd, __times_sign(power, x), power);
        power = __ir_select((x < 0) & (x > -INFINITY) & !whole, ($T)NAN, power);
    }
    return power;
}

//@ T=floats each
$T pown($T x, int n) {
    if (n == 2)
        return x * x;
    $T power = __power(fabs(x), (double)n, 0.0);
    return __ir_select(n == 0, ($T)1, __ir_select(n & 1, __times_sign(power, x), power));
}

//@ T=floats each
$T rootn($T x, int n) {
    double inverse = 1.0 / n;
    $T root = __power(fabs(x), inverse, __cancelling_mad(-(double)n, inverse, 1.0) * inverse);
    return __ir_select(n & 1, __times_sign(root, x), __ir_select((n == 0) | (x < 0), ($T)NAN, root));
}
