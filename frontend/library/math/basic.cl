// Functions whose results are exact or correctly rounded, and roots.
//
// Throughout this folder, U is the unsigned integer of T's size, M the number of stored mantissa bits, and E the bias
// of the exponent. Adding 0x1.8p$M to a number rounds it to an integer, and leaves that integer in the low bits.

//@ T=reals N=widths F/O=fabs/abs,sqrt/sqrt,floor/floor,ceil/ceil,trunc/trunc,rint/rint
$T$N $F($T$N x) = __ir_$O;

//@ T=floats N=widths F=fma,mad
$T$N $F($T$N x, $T$N y, $T$N z) = __ir_$F;

//@ T=reals U=T.unsigned
$U __sign_bit($T x) {
    return as_$U(x) & as_$U(($T)-0.0f);
}

// x, negated if y's sign bit is set.
//@ T=floats U=T.unsigned
$T __times_sign($T x, $T y) {
    return as_$T(as_$U(x) ^ __sign_bit(y));
}

//@ T=floats each
$T copysign($T x, $T y) {
    return __times_sign(fabs(x), y);
}

// Keeps a NaN.
//@ T=floats
$T __limit($T x, $T low, $T high) {
    return __ir_min(high, __ir_max(low, x));
}

// With a constant y, these are one instruction.
//@ T=floats O=min,max each broadcast=y
$T f$O($T x, $T y) {
    return __ir_select(y != y, x, __ir_$O(x, y));
}

//@ T=floats each
$T maxmag($T x, $T y) {
    return __ir_select(fabs(x) > fabs(y), x, __ir_select(fabs(y) > fabs(x), y, fmax(x, y)));
}

//@ T=floats each
$T minmag($T x, $T y) {
    return __ir_select(fabs(x) < fabs(y), x, __ir_select(fabs(y) < fabs(x), y, fmin(x, y)));
}

//@ T=floats each
$T fdim($T x, $T y) {
    return __ir_select(x <= y, ($T)0, x - y);
}

// Adding one half itself would carry the number just below it up to 1.
//@ T/H=float/0x1.fffffep-2f,double/0x1.fffffffffffffp-2 each
$T round($T x) {
    return trunc(x + __times_sign($H, x));
}

//@ T/H=float/0x1.fffffep-1f,double/0x1.fffffffffffffp-1 each
$T fract($T x, private $T *whole) {
    *whole = floor(x);
    return __ir_select(x + x == x, __times_sign(($T)0, x), __ir_min($H, x - floor(x)));
}

//@ T=floats each
$T modf($T x, private $T *whole) {
    *whole = trunc(x);
    return copysign(__ir_select(x == trunc(x), ($T)0, x - trunc(x)), x);
}

//@ T/U/M=float/uint/23,double/ulong/52,half/ushort/10 each
$T nan($U code) {
    return as_$T(($U)(as_$U(($T)INFINITY) | ($U)1 << ($M - 1) | (code & ((($U)1 << $M) - 1))));
}

//@ T=reals U=T.unsigned each
$T nextafter($T x, $T y) {
    $T next = as_$T(__ir_add(as_$U(x), __ir_select((x < y) == (x > 0), ($U)1, ($U)-1)));
    next = __ir_select(x == 0, as_$T(__ir_or(__sign_bit(y), ($U)1)), next);
    return __ir_select((x < y) | (x > y), next, __ir_select(x == y, y, x + y));
}

// For a normal result.
//@ T/U/M/E=float/uint/23/127,double/ulong/52/1023
$T __power_of_two_$T(int n) {
    return as_$T(($U)(uint)(n + $E) << $M);
}

//@ T/E=float/127,double/1023 each broadcast=n
$T ldexp($T x, int n) {
    int last = __ir_min(__ir_max(n, 1 - $E), $E);
    if (n != last) {
        // If these steps round, the last one gives 0 anyway.
        int rest = __ir_min(__ir_max(n - last, 2 - 2 * $E), 2 * $E);
        x = x * __power_of_two_$T(rest >> 1) * __power_of_two_$T(rest - (rest >> 1));
    }
    return x * __power_of_two_$T(last);
}

//@ T/U/M/E=float/uint/23/127,double/ulong/52/1023 each
$T frexp($T x, private int *exponent) {
    bool tiny = fabs(x) < ($T)0x1p-$E * 2;
    bool ordinary = (x != 0) & (fabs(x) < ($T)INFINITY);
    $U bits = as_$U(__ir_select(tiny, x * ($T)0x1p$M, x));
    $U field = bits & as_$U(($T)INFINITY);
    *exponent = __ir_select(ordinary, (int)(field >> $M) - __ir_select(tiny, $E - 1 + $M, $E - 1), 0);
    return __ir_select(ordinary, as_$T(bits - field + as_$U(($T)0.5f)), x);
}

//@ T=floats each
int ilogb($T x) {
    int exponent;
    frexp(x, &exponent);
    return __ir_select(x == 0, FP_ILOGB0, __ir_select(fabs(x) < ($T)INFINITY, exponent - 1, INT_MAX));
}

//@ T=floats each
$T logb($T x) {
    return __ir_select(x == 0, ($T)-INFINITY, __ir_select(fabs(x) < ($T)INFINITY, ($T)ilogb(x), fabs(x)));
}

//@ T=floats each
$T rsqrt($T x) {
    return 1 / sqrt(x);
}

// Below L, a sum of squares may have lost bits to underflow. Scaling by 2^S cures that and overflow.
//@ T/L/S=float/0x1p-100f/90,double/0x1p-900/600 each
$T hypot($T x, $T y) {
    const $T infinity = INFINITY, up = 0x1p$S, down = 0x1p-$S;
    $T sum = mad(x, x, y * y), unscale = 1;
    if (!((sum > $L) & (sum < infinity))) {
        $T scale = __ir_select(sum > 1, down, up);
        unscale = __ir_select(sum > 1, up, down);
        $T a = x * scale, b = y * scale;
        sum = __ir_select((fabs(x) == infinity) | (fabs(y) == infinity), infinity, mad(a, a, b * b));
    }
    return sqrt(sum) * unscale;
}

//@ T/U/M/E=float/uint/23/127,double/ulong/52/1023 each
$T cbrt($T x) {
    const $T magic = 0x1.8p$M + $E, third = 1 / ($T)3;
    $T exponent, m = __split(fabs(x), &exponent);
    $T rounded = mad(exponent, third, magic);
    // The cube root of 2^rest is a parabola through its three values.
    $T rest = mad(rounded - magic, ($T)-3, exponent);
    $T root = mad(mad(rest, ($T)0.026810787939486451, ($T)0.23311026195538671), rest, ($T)1) * __cbrt_fit(m - 1);
    $T cube = as_$T(as_$U(m) + (as_$U(rest + ($T)0x1.8p$M) << $M));
    root = mad(cube / (root * root) - root, third, root) * as_$T(as_$U(rounded) << $M);
    return __ir_select(x + x == x, x, __times_sign(root, x));
}

// x * y + z, where z nearly cancels the product. It is exact if x has at most H significant bits and the result fits;
// otherwise the product has about H more bits than usual.
//@ T/U/H/P=float/uint/12/24,double/ulong/26/53
$T __cancelling_mad($T x, $T y, $T z) {
    if (__ir_has_fma())
        return fma(x, y, z);
    const $U mask = ($U)-1 << ($P - $H);
    $T x_high = as_$T(as_$U(x) & mask), y_high = as_$T(as_$U(y) & mask);
    return mad(x - x_high, y, mad(x_high, y - y_high, mad(x_high, y_high, z)));
}
