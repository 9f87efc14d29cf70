// Each instruction that has a signed and an unsigned form gets an operand on which they differ.
kernel void k(global int *state) {
    int minus = -7 * ONE;
    uint large = minus;
    CHECK(minus / 2 == -3 && minus % 4 == -3 && minus >> 1 == -4 && (long)minus == -7);
    CHECK(large / 2 == 0x7ffffffc && large % 4 == 1 && large >> 30 == 3 && (ulong)large == 0xfffffff9);
    CHECK(min(minus, 1) == -7 && min(large, 1u) == 1 && abs(minus) == 7 && abs_diff(minus, 3) == 10);
    CHECK(mul_hi(minus, 2) == -1 && mul_hi(large, 2u) == 1 && hadd(minus, 1) == -3 && mad24(minus, 3, 1) == -20);
    CHECK(add_sat(large, 9u) == UINT_MAX && sub_sat(minus, INT_MAX) == INT_MIN && clamp(minus, -2, 2) == -2);
    CHECK(upsample((char)minus, (uchar)minus) == (short)0xf9f9 && rotate(large, 4u) == 0xffffff9f);
    CHECK(clz(ONE) == 31 && ctz(8 * ONE) == 3 && popcount(large) == 30);

    float x = 2.5f * ONE;
    CHECK((float)minus == -7 && (float)large == 0x1p32f && (int)-x == -2 && (uint)(x * 1e9f) == 2500000000u);
    CHECK(convert_int_rte(x) == 2 && convert_int_rtp(x) == 3 && convert_int_rtn(-x) == -3);
    CHECK(convert_float_rtz(large) == 0x1.fffffep31f && convert_float_rtp(1 + 0x1p-40 * ONE) == 0x1.000002p0f);
    CHECK(convert_uchar_sat(minus) == 0 && convert_char_sat(large) == 127 && convert_short_sat(x * 1e9f) == 32767);
    CHECK(SAME(convert_uchar4_sat_rte((float4)(-x, x, 3.5f, 300)), (uchar4)(0, 2, 4, 255)));

    float unordered = NAN * ONE;
    CHECK(!(unordered < x) && !(unordered >= x) && unordered != x && !islessgreater(unordered, x));
    CHECK(isnan(unordered) && isunordered(x, unordered) && isinf(x / 0) && signbit(-x) && isnormal(x));
    CHECK(SAME(isfinite((double2)(x, unordered)), (long2)(-1, 0)) && any((int2)(0, minus)) && !all((int2)(0, minus)));

    int exponent;
    float whole;
    CHECK(frexp(x, &exponent) == 0.625f && exponent == 2 && modf(x, &whole) == 0.5f && whole == 2);
    CHECK(ldexp(x, minus) == x / 128 && ilogb(1 / x) == -2 && fmod(-x, 2) == -0.5f && fma(x, x, 1) == 7.25f);
    CHECK(fabs(sin((double)x) - 0.5984721441039565) < 1e-15 && fabs(pown(x, -2) - 0.16f) < 1e-6f);

    float4 v = (float4)(1, 2, 3, 4) * ONE;
    CHECK(dot(v, v) == 30 && SAME(cross(v.xyz, v.zyx), (float3)(-4, 8, -4)) && v[ONE] == 2);
    CHECK(SAME(shuffle(v, (uint2)(3, ONE)), (float2)(4, 2)) && SAME(select(v, -v, v > 2), (float4)(1, 2, -3, -4)));
    v[2 * ONE] = 9;
    CHECK(SAME(v, (float4)(1, 2, 9, 4)) && as_uint2(1.0 * ONE).y == 0x3ff00000);

    half h = 2048 * ONE;
    CHECK(h + 1.0h == 2048 && h + 3.0h == 2052 && -h / 4096.0h == -0.5h && sqrt(h * 2.0h) == 64 && isinf(h * h));
    CHECK(SAME(convert_half2_rtp((float2)(2049, -2049) * ONE), (half2)(2050, -2048)) && (double)h == 2048);
    ushort bits[4];
    vstore_half4_rtz(v + 2048, 0, (half *)bits);
    CHECK(bits[2] == 0x6804 && vload_half(1, (half *)bits) == 2050);
    CHECK(SAME(vload3(0, bits), (ushort3)(0x6800, 0x6801, 0x6804)));
}
