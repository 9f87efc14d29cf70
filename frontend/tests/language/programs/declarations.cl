#define WHEN(test) __attribute__((overloadable, enable_if(test, "")))

typedef int Function(int);
int takes_functions(int named(int), Function typed, float(uint), int *(void));
int takes_functions(int named(int), Function typed, float other(uint), int *last(void)) { return 1; }
int never_called(int callback(int)) { return callback(1); }

extern inline __attribute__((gnu_inline)) int replaced(void) { return 1; }
int calls_replaced(void) { return replaced(); }
int replaced(void) { return 2; }

#pragma weak early = increment
int increment(int x) { return x + 1; }
#pragma weak late = increment
constant int four = 4;
#pragma weak also_four = four
#pragma redefine_extname renamed increment
int renamed(int);

#pragma clang attribute outer.push(__attribute__((overloadable)), apply_to = any(function, variable))
#pragma clang attribute push
#pragma clang attribute(__attribute__((cold)), apply_to = function)
int size_of(char x) { return 1; }
#pragma clang attribute pop
int size_of(short x) { return 2; }
int size_of(long x) { return 8; }
#pragma clang attribute outer.pop

int sign_of(int) __attribute__((overloadable));
int sign_of(int n) WHEN(n > 0);
int sign_of(int x) WHEN(x > 0) { return 1; }
int sign_of(int x) WHEN(x > 0) WHEN(x > 100) { return 100; }
int sign_of(int x) WHEN(x < 0) { return -1; }
int sign_of(int x) __attribute__((overloadable)) { return 0; }
int is_known(long x) WHEN(__builtin_constant_p(x)) { return 1; }
int is_known(long x) WHEN(!__builtin_constant_p(x)) { return 0; }

*untyped_pointer(int *p) { return p; }
static (untyped_bracket)(const, volatile b);
static int untyped_bracket(int a, b) { return a + b; }

int own_scope(struct Tag { int a, b, c; } *p, enum { FIRST, SECOND } e) { return sizeof(struct Tag) + SECOND; }
struct Tag { char c; };
enum { SECOND = 7 };

kernel void k(global int *state) {
    CHECK(takes_functions(0, 0, 0, 0) && __builtin_types_compatible_p(Function, int(int)));
    CHECK(replaced() == 2 && calls_replaced() == 2);
    CHECK(early(ONE) == 2 && late(2) == 3 && renamed(3) == 4 && also_four == 4 && &also_four == &four);
    CHECK(size_of((char)1) == 1 && size_of((short)1) == 2 && size_of(1L) == 8);
    CHECK(sign_of(5) == 1 && sign_of(500) == 100 && sign_of(-2.5f) == -1 && sign_of(0) == 0 && sign_of(ONE) == 0);
    CHECK(is_known(3) && !is_known(ONE));

    int two = 2;
    const *to_two = untyped_pointer(&two);
    CHECK(*to_two == 2 && (const)2.5f == 2 && sizeof(volatile *) == 8 && untyped_bracket(1, 2) == 3);
    CHECK(own_scope(0, 0) == 13 && sizeof(struct Tag) == 1);
    if (sizeof(enum { SECOND = 1 })) CHECK(SECOND == 1);
    do two = sizeof(enum { SECOND = 2 }); while (SECOND != 7);
    switch (sizeof(enum { SECOND = 3 })) default: CHECK(SECOND == 3);
    CHECK(SECOND == 7);
}
