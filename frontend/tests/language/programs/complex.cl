#define IS(z, re, im) (__real__(z) == (re) && __imag__(z) == (im))

constant float _Complex table[] = {1, 2 + 3.0fi, {4, 5}, (1 + 2.0fi) * (3 - 1.0fi)};
constant float _Complex infinite = __builtin_complex(INFINITY, (float)NAN) * (1 + 1.0fi);
struct Padded { char c; float _Complex z; };

double _Complex square(double _Complex z) { return z * z; }

kernel void k(global int *state) {
    float _Complex a = ONE + 2.0fi, b = {3, -4 * ONE};
    CHECK(sizeof a == 8 && sizeof(struct Padded) == 12 && sizeof(a + 1.0) == 16 && sizeof(_Complex char) == 2);
    CHECK(IS(table[0], 1, 0) && IS(table[ONE], 2, 3) && IS(table[2], 4, 5) && IS(table[ONE + 2], 5, 5));
    CHECK(IS(a + b, 4, -2) && IS(a - b, -2, 6) && IS(a * b, 11, 2) && IS(a * b / a, 3, -4) && IS(square(a), -3, 4));
    CHECK(IS(-a, -1, -2) && IS(~a, 1, -2) && IS(+a, 1, 2) && IS(2 * a, 2, 4) && IS(a / 2, 0.5f, 1) && IS(5 / a, 1, -2));
    CHECK(a == 1 + 2.0i && a != 1 && a != b && !(a - a) && a - 1 && (int)b == 3 && IS(ONE ? a : 0, 1, 2));
    CHECK(IS((0x1p1000 * ONE + 0x1p1000i) / (0x1p999 + 0x1p999i), 2, 0) && IS(a * INFINITY, INFINITY, INFINITY));

    float _Complex vast = __builtin_complex(INFINITY * ONE, (float)NAN), lost = __builtin_complex((float)NAN, 1.0f);
    double _Complex wide = a, nought = 0 * ONE, corner = __builtin_complex(-HUGE_VAL, HUGE_VAL * ONE);
    CHECK(IS(infinite, INFINITY, INFINITY) && IS(vast * b, INFINITY, -INFINITY) && IS(b * vast, INFINITY, -INFINITY));
    CHECK(IS(vast / a, INFINITY, -INFINITY) && IS(a / vast, 0, 0) && IS(a / (a - a), INFINITY, INFINITY));
    CHECK(IS(wide / nought, INFINITY, INFINITY) && IS(wide / -nought, -INFINITY, -INFINITY) && IS(wide / corner, 0, 0));
    CHECK(isnan(__real__(lost * a)) && isnan(__imag__(vast / vast)) && isnan(__real__(nought / nought)));

    float _Complex cells[2] = {a, b}, *next = cells;
    *next++ *= b;
    __imag__ *next = 7;
    CHECK(IS(cells[0], 11, 2) && IS(cells[1], 3, 7) && __real__(cells[0]++) == 11 && IS(cells[0], 12, 2));
    float real = 2;
    real *= b;
    _Complex int whole = b;
    CHECK(real == 6 && __imag__ real == 0 && IS(whole * 2i, 8, 6) && IS(whole / (1 - 2i), 2, 0));
}
