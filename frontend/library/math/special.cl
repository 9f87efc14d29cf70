// The error and gamma functions.

// erfc(a) for a positive a, as exp(-a^2) times a ratio. It is 0 from L on.
//@ T/U/M/E/L=float/uint/23/127/11,double/ulong/52/1023/27.5
$T __upper_erfc($T a) {
    // The power of two is 2^100 too large, so that it is normal when the result is not.
    const $T magic = 0x1.8p$M + $E + 100;
    a = __ir_min(($T)$L, a);
    $T biased = mad(a * a, ($T)-M_LOG2E, magic), count = magic - biased;
    $T rest = __add_ln2_low(__cancelling_mad(-a, a, __add_ln2_high(($T)-0.0f, count)), count);
    $T divisor, dividend = __erfc_fit(a, &divisor);
    return __exp_fit(rest) * (dividend / divisor * 0x1p-100f) * as_$T(as_$U(biased) << $M);
}

//@ T=floats each
$T erfc($T x) {
    $T upper = __upper_erfc(fabs(x));
    return __ir_select(x < 0, 2 - upper, upper);
}

//@ each
float erf(float x) {
    float a = fabs(x), divisor, dividend = a * __erf_fit(a * a, &divisor);
    return __times_sign(__ir_select(a > 3.92f, 1.0f, __ir_min(1.0f, dividend / divisor)), x);
}

//@ each
double erf(double x) {
    if (fabs(x) < 1)
        return x * __erf_fit(x * x);
    return __times_sign(1 - __upper_erfc(fabs(x)), x);
}

// For a small x, gamma(x) is product / (1 + excess), or if x is below 1/2, 1 / (product * (1 + excess)). Each factor
// of the product is exact.
//@
double __gamma_product(double x, private double *excess) {
    double product = 1;
    for (; x < 0.5; x += 1)
        product *= x;
    while (x > 1.5)
        product *= --x;
    *excess = (x - 1) * __gamma_fit(x - 1);
    return product;
}

// log(gamma(a)) - (a - 1/2) log(a) + a - log(2 pi) / 2, from 12 on.
//@
double __stirling(double a) {
    double inverse = 1 / a;
    return inverse * __stirling_fit(inverse * inverse);
}

// Whether x is a negative integer or minus infinity.
//@
bool __is_negative_pole(double x) {
    return (x < 0) & (x == rint(x));
}

//@ each
double tgamma(double x) {
    double result, a = fabs(x);
    if (a < 16) {
        double excess, product = __gamma_product(x, &excess);
        result = __ir_select(x < 0.5, 1.0, product) / ((1 + excess) * __ir_select(x < 0.5, product, 1.0));
    } else {
        a = __ir_min(200.0, a);
        double log_low, logarithm = __long_log(a, &log_low);
        double product_low, product = __long_product(a - 0.5, logarithm, &product_low);
        double low, high = __long_sum(product, -a, &low);
        high = __long_sum(high, mad(a - 0.5, log_low, product_low + low) + __stirling(a), &low);
        // gamma(-a) is pi / (a sinpi(-a) gamma(a)). The constants are sqrt(2 pi) and pi over that.
        double factor = 2.5066282746310005;
        if (x < 0)
            factor = 1.2533141373155003 / (a * sinpi(x));
        result = __long_exp(__times_sign(high, x), __times_sign(low, x), factor);
    }
    return __ir_select(__is_negative_pole(x), (double)NAN, result);
}

//@ each
double lgamma(double x) {
    double a = fabs(x);
    if (a < 16) {
        double excess, logarithm = log(fabs(__gamma_product(x, &excess)));
        return __ir_select(x < 0.5, -logarithm, logarithm) - log1p(excess);
    }
    // The constant is log(2 pi) / 2 - 1/2.
    double result = mad(a - 0.5, log(a) - 1, __stirling(a) + 0.41893853320467274);
    if (x < 0)
        result = __ir_select(__is_negative_pole(x), (double)INFINITY, -log(fabs(sinpi(x)) * M_1_PI * a) - result);
    return result;
}

//@ F=tgamma,lgamma each
float $F(float x) {
    return $F((double)x);
}

//@ T=floats each
$T lgamma_r($T x, private int *sign) {
    $T half_floor = floor(x) * 0.5f;
    bool negative = (x < 0) & (half_floor != floor(half_floor));
    *sign = __ir_select((x <= 0) & (x == rint(x)), 0, __ir_select(negative, -1, 1));
    return lgamma(x);
}
