typedef unsigned long long Wide;
#define WIDE(high, low) ((Wide)(high) << 64 | (low))

struct Padded { char c; long long x; };
enum Huge { HUGE_ONE = 1LL << 100, HUGE_NEXT };
enum Mixed { BELOW = -1, ABOVE = ULONG_MAX };
constant Wide table[] = {-1, 18446744073709551616, 0xfedcba9876543210fedcba9876543210, (Wide)1e30};
constant struct Padded padded = {1, -(3LL << 70) / 2};

long long twice(long long x) { return x + x; }

int which(Wide x) {
    switch (x) {
    case 1: return 1;
    case WIDE(1, 1): return 2;
    case WIDE(2, 0) - 1 ... WIDE(2, 1): return 3;
    case -1: return 4;
    }
    return 0;
}

kernel void k(global int *state) {
    long long one = ONE;
    CHECK(sizeof(long int long) == 16 && __alignof__(Wide) == 16 && sizeof(struct Padded) == 32 && sizeof(__int128) == 16);
    CHECK(HAS_TYPE(1LL, long long) && HAS_TYPE(1llu, Wide) && HAS_TYPE(1UL + 1LL, long long) && HAS_TYPE(one + 1.0f, float));
    CHECK(sizeof 9223372036854775808 == 16 && -9223372036854775808 < 0 && sizeof 0x8000000000000000 == 8);
    CHECK(sizeof(unsigned __int128) == sizeof(__uint128_t) && (__int128_t)-1 < 0 && -0xffffffffffffffffLL < 0);
    CHECK(sizeof(enum Huge) == 16 && HUGE_NEXT - (one << 100) == 1 && BELOW < ABOVE);

    CHECK(table[0] == ~(Wide)0 && table[ONE] == WIDE(1, 0) && (ulong)(table[ONE + 1] >> 68) == 0xfedcba987654321);
    CHECK(table[ONE + 2] == 1000000000000000019884624838656 && padded.x == -(3 * one << 69));
    CHECK((Wide)(ULONG_MAX * one) * ULONG_MAX == WIDE(ULONG_MAX - 1, 1) && twice(one << 63) == WIDE(1, 0));
    CHECK(-7 * one / 2 == -3 && -7 * one % 2 == -1 && (Wide)-one / 3 == WIDE(0x5555555555555555, 0x5555555555555555));
    CHECK(-one >> 127 == -1 && (Wide)-one >> 127 == 1 && one << (128 + ONE) == 2 && 1 << one == 2);
    _Static_assert(-7LL / 2 == -3 && -7LL % 2 == -1 && -1LL >> 100 == -1 && -1ULL > 0 && (1LL << 64) && !0LL, "");
    _Static_assert((int)(0x100000005LL << 1) == 10 && (bool)(1LL << 64) && (long long)-2.5f == -2, "");
    CHECK((float)(1LL << 100) == 0x1p100f && (double)-(1LL << 70) == -0x1p70 && (float)WIDE(0x1000001, 1) == 0x1.000002p88f);

    Wide x = ULONG_MAX * one;
    CHECK(x++ == ULONG_MAX && x == WIDE(1, 0) && x && !(ulong)x && --x == ULONG_MAX && (x <<= 8) == WIDE(255, -256L & ULONG_MAX));
    int narrow = 100;
    float real = 1;
    narrow /= WIDE(1, 2), real += one << 80, x *= 0.5;
    CHECK(narrow == 0 && real == 0x1p80f && x == WIDE(128, 0) && (ONE ? x : 0) == x && (x ?: 1) == x);
    CHECK(which(one) == 1 && which(WIDE(one, 1)) == 2 && which(WIDE(one, ULONG_MAX)) == 3 && which(-one) == 4);
    CHECK(which(WIDE(3, one)) == 0 && which(WIDE(2, one)) == 3 && which(WIDE(one, 2)) == 0);

    int cells[2] = {5, 6};
    CHECK(cells[one] == 6 && *(int *)(long long)(cells + 1) == 6 && SAME(as_ulong2(WIDE(one, 2)), (ulong2)(2, 1)));
    CHECK(min(3L, 2 * one) == 2 && mul_hi(1UL << 63, 4ULL) == 2 && SAME((long2)(-one), (long2)(-1)));
    CHECK(SAME((float2)(1, 2) * (one << 64), (float2)(0x1p64f, 0x1p65f)) && SAME((int2)(1) << one, (int2)(2)));
}
