#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define BITS(x) as_ushort((half)(x))

constant half folded[] = {2048.0h + 1.0h, 1.0h / 3, -0.0h, 1 + 0x1p-11 + 0x1p-40, 2.5h < 3 ? 7 : 8};

half twice(half x) {
    return x + x;
}

kernel void k(global int *state) {
    int one = ONE;
    half h = one, big = 2048 * one;
    CHECK(sizeof(1.0h) == 2 && sizeof(h + 1L) == 2 && sizeof(h + 1.0f) == 4 && sizeof(half3) == 8);
    CHECK(BITS(0x1.ffcp15h) == 0x7bff && BITS(0x1p-24h) == 1 && BITS(65520.0h) == 0x7c00 && BITS(0.1h) == 0x2e66);
    CHECK(HALF_MAX == 65504 && HALF_MIN == 0x1p-14 && HALF_EPSILON == 0x1p-10 && BITS(M_PI_H) == 0x4248);
    CHECK(folded[0] == 2048 && BITS(folded[1]) == 0x3555 && BITS(folded[2]) == 0x8000);
    CHECK(BITS(folded[3]) == 0x3c01 && folded[4] == 7);

    // Each operation is rounded to a half, and each conversion is rounded once.
    CHECK(big + h + h == 2048 && big + twice(h) == 2050 && BITS(h / 3) == 0x3555);
    CHECK(BITS(one + 0x1p-11 + 0x1p-40) == 0x3c01 && BITS(one + 0x1p-11) == 0x3c00 && BITS(one * 1e300) == 0x7c00);
    CHECK(BITS(2049L * one) == 0x6800 && BITS(ULONG_MAX * one) == 0x7c00 && BITS((short)-one) == 0xbc00);
    CHECK((short)(h * -2.5h) == -2 && (ushort)big == 2048 && (double)-h == -1);
    int sum = 2049;
    sum += h;
    CHECK(sum == 2048 && h++ == 1 && --h == 1);

    half zero = h - h, nan = zero / zero;
    CHECK(!-zero && -zero == zero && nan && nan != nan && !(nan < h) && -h < h);

    half4 v = (half4)(h, 2, 3.0f, 4.0) * 0.5h + 1;
    short4 less = v < 2.5h;
    CHECK(v.x == 1.5h && v.w == 3 && less.y == -1 && less.z == 0 && (less ? v : -v).z == -2.5h);
    CHECK(as_uint(v.lo) == 0x40003e00 && as_half2(0x3c000000 * one).y == 1 && ((half2)(short)one).y == 1);
}
