typedef int T;
typedef int T;
typedef unsigned int uint;
;
struct T { T T; };
_Static_assert(sizeof(struct T) == 4, "a member may have a typedef's name");

__extension__ typedef long Wide;
int size_of_second(Wide first, __typeof__(first) second) { return sizeof second; }
int hides(int T) { return T * 2; }
static inline int twice(int), unused(void);
static inline int twice(int x) { return 2 * x; }
inline __attribute__((always_inline, unheard_of(1, "a"))) long unsigned int plain(const int *__restrict__ p) { return *p; }

__attribute__((overloadable)) int which(int x) { return 1; }
__attribute__((overloadable)) int which(double x) { return 2; }
__attribute__((overloadable)) int which(float4 x) { return 3; }
int __attribute__((overloadable)) which(global int *x) { return 4; }
int __attribute__((overloadable)) which(const global int *x) { return 5; }
int __attribute__((overloadable)) which(int *x) { return 6; }

struct Pair { int a, b; };
__attribute__((overloadable)) int max(struct Pair pair) { return max(pair.a, pair.b); }

kernel void other(global int *state, struct Pair pair) { pair.a++; CHECK(pair.a == 2); }

kernel void k(global int *state) {
    T one = ONE, total = 0;
    { int T = 3; total += T * one; }
    T after_block = 1;
    for (int T = 0; T < 2; T++) if (T) total += 10;
    T after_loop = 1;
    { typedef char total; total small = 1; CHECK(sizeof small == 1); }
    total += after_block + after_loop;
    { enum { T = 5 }; total += T; }
    { struct T { long wide[2]; }; CHECK(sizeof(struct T) == 16); }
    { unsigned T = sizeof T; total += (T) + 1; }
    goto T;
T:
    CHECK(total == 25 && hides(one) == 2 && sizeof(struct T) == 4 && (T)+1.5f == 1);
    CHECK(twice(one) == 2 && twice(2) == 4 && plain(&one) == 1);

    CHECK(which((char)1) == 1 && which(1.0f) == 2 && which((float4)(1)) == 3);
    CHECK(which(state) == 4 && which((const global int *)state) == 5 && which(&total) == 6);
    struct Pair pair = {one, 7};
    other(state, pair);
    CHECK(max(pair) == 7 && pair.a == 1 && atomic_add((global uint *)&state[2], 0) == 1);
    { int min = 3, length = 4; CHECK(min + length == 7); }

    _Alignas(64) char first, __attribute__((aligned(128))) second;
    CHECK((size_t)&first % 64 == 0 && (size_t)&second % 128 == 0 && size_of_second(1, 2) == 8);
    __typeof__(pair) copy = pair;
    __typeof__(int *) pointer = &copy.b;
    CHECK(*pointer == 7 && _Generic(1.0f, int: 1, float: 2, default: 3) == 2 && _Generic(pointer, int: 1, default: 3) == 3);
    CHECK(__builtin_expect(one, 0) == 1 && __builtin_constant_p(1 + 2) && __builtin_choose_expr(0, 1.5f, 2) == 2);
    CHECK(__builtin_clz(one) == 31 && __builtin_ctzl(8 * one) == 3 && __builtin_popcount(7 * one) == 3);
    CHECK(__builtin_bswap32(0x01020304 * one) == 0x04030201 && __builtin_rotateright32(one, 1) == 0x80000000);
    CHECK(__builtin_fabsf(-one) == 1 && __builtin_isnan(NAN * one) && __builtin_astype(1.0f * one, int) == 0x3f800000);
    int2 two = (int2)(one, 2);
    CHECK(SAME(__builtin_shufflevector(two, two + 2, 3, 0, 2), (int3)(4, 1, 3)) && __builtin_convertvector(two, float2).y == 2);
    __builtin_memcpy(&pair.b, &pair.a, sizeof(int)), __builtin_memset(&copy, 0, sizeof(int));
    CHECK(pair.b == 1 && copy.a == 0 && copy.b == 7);
}
