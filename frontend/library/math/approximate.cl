// The `native_` functions, good to about 20 bits on ordinary ranges, and the `half_` ones, good to 11.

// Division and the square root are one instruction already. Mending an estimate's edge cases would cost as much.
//@ P=native,half N=widths
float$N $P_divide(float$N x, float$N y) = __ir_div;

//@ N=widths
float$N native_sqrt(float$N x) = __ir_sqrt;

//@ each
float native_recip(float x) {
    return 1 / x;
}

//@ N=widths F=recip,rsqrt
float$N half_$F(float$N x) = __ir_rough_$F;

// Only the processors that have FMA get estimates from the back end, so on others there is nothing to gain.
//@ each
float native_rsqrt(float x) {
    if (!__ir_has_fma())
        return 1 / sqrt(x);
    // One step of Newton's method. The limit replaces the NaN that 0 or an infinity gives.
    float rough = __ir_rough_rsqrt(x), error = __ir_max(mad(-x * rough, rough, 1.0f), -1.0f);
    return rough * mad(error, 0.5f, 1.0f);
}

//@ each
float half_sqrt(float x) {
    if (!__ir_has_fma())
        return sqrt(x);
    return x * (fabs(x) < FLT_MIN ? 0.0f : __ir_max(FLT_MIN, __ir_rough_rsqrt(x)));
}

// Results that would be denormal are 0.
//@ P/F=native/native,half/short each
float $P_exp2(float x) {
    x = __limit(x, -127.0f, 128.0f);
    float whole = floor(x);
    return __$F_exp2_fit(x - whole) * as_float(as_uint(whole + (0x1.8p23f + 127)) << 23);
}

//@ P=native,half F/C=exp/M_LOG2E,exp10/M_LN10*M_LOG2E each
float $P_$F(float x) {
    return $P_exp2(x * (float)($C));
}

// For a positive, normal x. The exponent is converted where it lies, which saves moving it.
//@ P/F=native/native,half/short
float __$P_normal_log2(float x) {
    int exponent = (as_uint(x) - as_uint(M_SQRT1_2_F)) & 0xff800000;
    float f = as_float(as_uint(x) - exponent) - 1;
    return mad(f, __$F_log2_fit(f), __ir_to_float(exponent) * 0x1p-23f);
}

// The sum moves the positive, normal floats to the bottom of the integers, so one comparison finds all the others.
//@ P=native,half each
float $P_log2(float x) {
    float result = __$P_normal_log2(x);
    if (as_int(as_uint(x) + 0x7f800000) >= -0x1000000) {
        float if_positive = __ir_select(x < FLT_MIN, __$P_normal_log2(x * 0x1p23f) - 23, x);
        result = __ir_select(x > 0, if_positive, __ir_select(x == 0, -INFINITY, NAN));
    }
    return result;
}

//@ P=native,half F/C=log/M_LN2,log10/M_LN2*M_LOG10E each
float $P_$F(float x) {
    return $P_log2(x) * (float)($C);
}

// The logarithm's error is multiplied by up to 128, so both use the better one.
//@ P=native,half each
float $P_powr(float x, float y) {
    return $P_exp2(y * native_log2(x));
}

// x less the nearest multiple of pi. The sign bit of `odd` says whether that multiple is odd.
//@
float __rest_of_half_turns(float x, private float *odd) {
    float rounded = mad(x, M_1_PI_F, 0x1.8p23f), n = rounded - 0x1.8p23f;
    *odd = as_float(as_uint(rounded) << 31);
    // The limit keeps the results near the range of a sine when x is too large to reduce.
    return __limit(mad(n, -0x1.fb5444p-11f, mad(n, -0x1.92p1f, x)), -1.6f, 1.6f);
}

//@ each
float native_sin(float x) {
    float odd, rest = __rest_of_half_turns(x, &odd);
    return as_float(as_uint(rest) ^ as_uint(odd)) * __native_sin_fit(rest * rest);
}

//@ each
float native_cos(float x) {
    float odd, rest = __rest_of_half_turns(x, &odd);
    return as_float(as_uint(__native_cos_fit(rest * rest)) ^ as_uint(odd));
}

//@ each
float native_tan(float x) {
    return native_sin(x) / native_cos(x);
}

// These are defined up to 2^16 only. Beyond, the limit keeps their results between -1 and 1.
//@ F/Q=sin/0,cos/1 each
float half_$F(float x) {
    float rest = __limit(__rest_of_angle(x), -0.8f, 0.8f), z = rest * rest;
    return __turn(as_uint(__quadrants(x)) + $Q, rest * __short_sin_fit(z), __short_cos_fit(z));
}

//@ each
float half_tan(float x) {
    return half_sin(x) / half_cos(x);
}
