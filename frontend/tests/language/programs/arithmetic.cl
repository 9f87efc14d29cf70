int next(int *counter) { return ++*counter; }

kernel void k(global int *state) {
    int one = ONE, zero = one - 1;
    CHECK(one + 2 * 3 - 8 / 4 % 3 == 5 && (one << 2 + 1 | 1 ^ 3 & 2) == 11 && 10 - one - 2 == 7);
    CHECK((one < 2 == 1) + (3 > one > 1) + (zero || one && zero) == 1);
    CHECK(-7 * one / 2 == -3 && -7 * one % 2 == -1 && -7u * one / 2 == 0x7ffffffc);
    CHECK(-one >> 1 == -1 && (uint)-one >> 1 == 0x7fffffff);
    CHECK(one << 33 == 2 && (long)one << 33 == 0x200000000 && (char)one << 9 == 512 && one << 34L * one == 4);
    CHECK(!(-one < 1u) && -one < 1L && (long)-one < 1u && !(-one < 1ul));
    CHECK((char)(200 * one) == -56 && (uchar)-one == 255 && (short)(0x18000 * one) == -32768);
    CHECK((ulong)-one == ~0ul && (ulong)(uint)-one == 0xffffffff && ~(uchar)one == -2 && -(uchar)one == -1);
    CHECK((int)(-2.75f * one) == -2 && (uint)(4e9f * one) == 4000000000u && (ulong)(1e19 * one) == 10000000000000000000ul);
    CHECK((float)(0xffffffffu * one) == 0x1p32f && (double)(~0ul * one) == 0x1p64 && (float)(char)-one == -1);
    CHECK((bool)(0.25f * one) == 1 && (bool)(256 * one) == 1 && !(bool)(-0.0f * one) && (bool)(NAN * one));
    float nan = NAN * one;
    CHECK(!(nan < 1) && !(nan >= 1) && !(nan == nan) && nan != nan && !nan == 0);
    CHECK(as_uint(-(float)zero) == 0x80000000);
    CHECK(2.0f * one * 3 - 1 == 5 && 1 - 2.0f * one * 3 == -5 && 1 + 2.0f * one * 3 == 7 && 2.f * one - 3.f * one == -1);

    char c = 127 * one;
    CHECK(c++ == 127 && c == -128 && --c == 127 && (c += 2) == -127);
    uchar byte = 200;
    byte /= -one;
    CHECK(byte == 56);
    int i = 7 * one;
    i *= 0.5f;
    CHECK(i == 3 && (i <<= 2) == 12 && (i %= 5) == 2 && (i |= 8) == 10 && (i ^= 3) == 9 && (i &= 7) == 1);
    bool flag = zero;
    flag += 2;
    CHECK(flag == 1 && flag++ == 1 && flag == 1 && sizeof flag == 1);
    float f = 1.5f;
    f++, f -= 2.0f * one;
    CHECK(f == 0.5f);

    int calls = 0, slots[3] = {0};
    CHECK((zero && next(&calls)) == 0 && (one || next(&calls)) == 1 && calls == 0);
    CHECK((one ? next(&calls) : next(&calls) + 10) == 1 && calls == 1);
    slots[next(&calls)] += 5;
    CHECK(calls == 2 && slots[2] == 5 && (next(&calls) ?: 9) == 3 && (zero ?: 9) == 9 && calls == 3);
    CHECK(sizeof(next(&calls)) == 4 && calls == 3);
    global int *nothing = 0;
    CHECK((nothing ? *nothing : 4) == 4 && !(nothing && *nothing));
    CHECK((zero ? 1 : one ? 2 : 3) == 2 && (one ? 1 : 2.5f) == 1.0f && HAS_TYPE(one ? 'a' : 2ul, ulong));
}
