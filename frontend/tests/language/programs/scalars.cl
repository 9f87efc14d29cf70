#define OVERLOAD(type, number) __attribute__((overloadable)) int kind(type x) { return number; }

typedef int int1 __attribute__((ext_vector_type(1)));
typedef char char1 __attribute__((ext_vector_type(1)));
typedef int GnuPair __attribute__((vector_size(8)));
typedef int Byte __attribute__((mode(QI)));
typedef unsigned _BitInt(12) Twelve;
enum __attribute__((packed)) Small { NEGATIVE = -1 };

OVERLOAD(char, 1) OVERLOAD(signed char, 2) OVERLOAD(int, 3) OVERLOAD(int1, 4) OVERLOAD(Twelve, 5)
OVERLOAD(double, 6) OVERLOAD(long double, 7)

constant long double thirds[] = {1.0L / 3, 2.0L / 3};
constant Twelve wrapped = (Twelve)4095 + (Twelve)3;

kernel void k(global int *state) {
    signed char s = -3 * ONE;
    CHECK(kind(s) == 2 && kind((char)s) == 1 && kind(+s) == 3 && kind((Byte)1) == 2 && kind((enum Small)0) == 2);
    CHECK(_Generic(s, char: 0, signed char: 1) && !HAS_TYPE(s, char) && HAS_TYPE((__INT8_TYPE__)0, signed char));
    CHECK(sizeof(abs(s)) == 4 && popcount(s) == 31 && popcount((char)s) == 7 && ((char2)(1) + s).y == -2);

    long double tiny = 0x1p-100L * ONE, third = ONE;
    third /= 3;
    CHECK(sizeof(1.0L) == 16 && _Alignof(long double) == 16 && kind(1.0L) == 7 && kind(1.0f * 1.0L) == 7);
    CHECK(1 + tiny > 1 && 1 + tiny - 1 == tiny && (double)(1 + tiny) == 1 && tiny && !(tiny - tiny) && -tiny < 0);
    CHECK(third == thirds[0] && 2 * third == thirds[ONE] && third != 1.0 / 3 && (long)(third * 3e18L) == 1e18);
    CHECK(0.1L != 0.1 && (double)0.1L == 0.1 && (half)third == 0x1.554p-2h && third++ < 1 && (int)third == 1);

    int1 one = ONE;
    char1 byte = 100 * ONE;
    one.x += 2;
    one[ONE - 1]++;
    CHECK(one.x == 4 && one.s0 == 4 && one.lo == 4 && one.xx.y == 4 && kind(one) == 4 && kind(one.x) == 3);
    CHECK((one == one).x == -1 && (!one).x == 0 && (-one + 1)[0] == -3 && (one > 9 ? one : one * 2).x == 8);
    CHECK(sizeof(byte + byte) == 1 && (byte << 9).x == -56 && vec_step(int1) == 1 && ((int1)true).x == -1);

    GnuPair pair = {ONE, 2};
    CHECK((long)pair == 0x200000001 && (ulong)(pair + pair) == 0x400000002);

    Twelve twelve = 4095 * ONE;
    _BitInt(7) seven = 65 * ONE;
    unsigned _BitInt(100) hundred = -ONE;
    CHECK(seven == -63 && sizeof(seven + seven) == 1 && sizeof(Twelve) == 2 && sizeof hundred == 16 && wrapped == 2);
    CHECK(twelve + twelve == 4094 && twelve + 1 == 4096 && -twelve == 1 && ~twelve == 0 && (twelve << 4) == 4080);
    CHECK(kind(twelve) == 5 && kind(twelve + seven) == 5 && twelve > seven && kind(ONE ? twelve : seven) == 5);
    CHECK(hundred >> 98 == 3 && hundred + 2 == 1 && (double)hundred == 0x1p100 && twelve * 0.5f == 2047.5f);
    CHECK(twelve++ == 4095 && !twelve && (twelve -= 2) == 4094 && (unsigned _BitInt(32))0 - ONE > 0);
}
