#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define CLASS(x) __builtin_fpclassify(1, 2, 3, 4, 5, x)

constant int classes[] = {CLASS(__builtin_nan("")), CLASS(-__builtin_inff()), CLASS(1.0), CLASS(0x1p-127f), CLASS(-0.0)};
constant double folded[] = {__builtin_fabs(-2.0), __builtin_copysignf(3, -0.0f), __builtin_isinf_sign(-__builtin_inf())};
_Static_assert(__builtin_isnan(__builtin_nansf("")) && !__builtin_isnormal(0.0) && __builtin_isfinite(0.0), "");

kernel void k(global int *state) {
    float one = ONE, nan = __builtin_nanf("") * one, infinity = __builtin_huge_valf() * one;
    CHECK(classes[0] == 1 && classes[1] == 2 && classes[2] == 3 && classes[3] == 4 && classes[4] == 5);
    CHECK(folded[0] == 2 && folded[1] == -3 && folded[2] == -1);
    CHECK(CLASS(nan) == 1 && CLASS(infinity) == 2 && CLASS(0x1p-1022 * one) == 3 && CLASS(0x1p-149f * one) == 4);
    CHECK(CLASS(one - 1) == 5 && __builtin_isinf_sign(infinity) == 1 && __builtin_isinf_sign(nan) == 0);
    CHECK(__builtin_isnan(-nan) && __builtin_isinf(-infinity) && !__builtin_isfinite(nan) && __builtin_isnormal(-one));
    CHECK(__builtin_signbit(-0.0 * one) && !__builtin_signbitf(one) && __builtin_isunordered(one, nan));
    CHECK(__builtin_isgreater(one, 0.5) && !__builtin_islessequal(nan, one) && !__builtin_islessgreater(one, 1));
    CHECK(__builtin_astype(__builtin_nanf("0x12"), int) == 0x7fc00012);
    CHECK(__builtin_astype(__builtin_nans(""), long) == 0x7ff4000000000000);
    CHECK(__builtin_fmaxf(nan, one) == 1 && __builtin_fmin(one, nan) == 1 && __builtin_fmax(one, 2) == 2);
    CHECK(__builtin_copysign(2, -one) == -2 && __builtin_nearbyintf(2.5f * one) == 2 && __builtin_ilogb(9 * one) == 3);
    CHECK(__builtin_lroundf(-2.5f * one) == -3 && __builtin_lrint(2.5 * one) == 2 && __builtin_powif(2 * one, -2) == 0.25f);
    CHECK(__builtin_scalbnf(one, 3) == 8 && __builtin_scalbln(one, 1L << 32) == infinity && __builtin_ldexp(3, ONE) == 6);
    CHECK(__builtin_llround(0x1p40 * one) == 1L << 40 && __builtin_flt_rounds() == 1);

    int exponent;
    double whole;
    CHECK(__builtin_frexpf(6 * one, &exponent) == 0.75f && exponent == 3);
    CHECK(__builtin_modf(-1.5 * one, &whole) == -0.5 && whole == -1);
    CHECK(__builtin_remquo(7, 2 * one, &exponent) == -1 && exponent == 4);

    half small;
    __builtin_store_halff(2049 * one, &small);
    CHECK(__builtin_load_half(&small) == 2048 && __builtin_fabsf16(-small) == small && __builtin_inff16() == infinity);

    float _Complex z = __builtin_complex(3 * one, infinity);
    CHECK(__builtin_crealf(z) == 3 && __builtin_cimag(__builtin_conjf(z)) == -infinity);
    CHECK(__builtin_cabs(__builtin_complex(3.0, 4.0 * one)) == 5 && __builtin_cargf(one) == 0);

#if __has_builtin(__builtin_isfpclass)
    CHECK(__builtin_isfpclass(-one, 0x008) && !__builtin_isfpclass(-one, 0x3f7) && __builtin_isfpclass(-nan, 2));
    CHECK(__builtin_issubnormal(0x1p-1074 * one) && __builtin_iszero(-0.0f * one) && !__builtin_issignaling(nan));
#else
    state[1] += 2;
#endif

    CHECK(__builtin_nexttowardf(ONE, 1 + 0x1p-100L) == 0x1.000002p0f && __builtin_nexttowardf(ONE, 1) == 1);
    CHECK(__builtin_nexttoward(ONE, 1 - 0x1p-100L) == 0x1.fffffffffffffp-1 && isnan(__builtin_nexttoward(ONE, NAN)));
}
