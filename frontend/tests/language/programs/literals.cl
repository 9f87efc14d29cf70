constant char greeting[] = "a\tb" "\x41\101\0z";

kernel void k(global int *state) {
    CHECK(HAS_TYPE(2147483647, int) && HAS_TYPE(2147483648, long) && HAS_TYPE(0x80000000, uint));
    CHECK(HAS_TYPE(0x100000000, long) && HAS_TYPE(0x8000000000000000, ulong) && HAS_TYPE(4294967296u, ulong));
    CHECK(HAS_TYPE(1l, long) && HAS_TYPE(1LU, ulong) && HAS_TYPE(1.0f, float) && HAS_TYPE(1e3, double) && HAS_TYPE('a', int));
    CHECK(017 == 15 && 0XfE == 254 && 0b101 == 5 && 0 == 00 && 0x1e == 30 && 09.5 == 9.5);
    CHECK(.5f == 0.5 && 5.f == 5 && 1e+2f == 100 && 25E-2 == 0.25);
    CHECK(as_uint(0.1f) == 0x3dcccccd && as_ulong(0.1) == 0x3fb999999999999a);
    // Rounding to double first would give 1.
    CHECK(as_uint(1.00000005960464477539062500001f) == 0x3f800001);
    CHECK(0x1.8p1f == 3 && 0x.1p4 == 1 && 0xAp-1 == 5 && 0x0p9f == 0);
    CHECK(as_uint(0x1.fffffep127f) == 0x7f7fffff && as_uint(0x1p-149f) == 1 && as_ulong(0x1p-1074) == 1);
    CHECK(as_uint(0x1.000001p0f) == 0x3f800000 && as_uint(0x1.000003p0f) == 0x3f800002);
    CHECK(as_uint(0x1.00000100000000000000000000000000001p0f) == 0x3f800001 && as_uint(0x1.ffffffp0f) == 0x40000000);
    CHECK(as_uint(0x1.8p-149f) == 2 && as_uint(0x1.fffffep-127f) == 0x00800000 && as_uint(0x1.1p-150f) == 1);
    CHECK(as_uint(0x1p-150f) == 0 && as_uint(0x1p-500f) == 0 && 0x1p128f == INFINITY && 0x1.ffffffp127f == INFINITY);
    CHECK('a' == 97 && '\n' == 10 && '\377' == -1 && '\'' == 39 && 'ab' == 0x6162);
    CHECK(sizeof greeting == 8 && greeting[1] == 9 && greeting[3] == 'A' && greeting[4] == 'A' && greeting[6] == 'z');
    CHECK("xyz"[ONE] == 'y' && "xyz"[ONE + 2] == 0 && sizeof("") == 1 && __func__[ONE - 1] == 'k' && sizeof __func__ == 2);
    CHECK(true == 1 && false == 0);
}
