// Sines, cosines and tangents. An angle is a number of quadrants, held in the low bits of a float, plus a rest of
// about pi/4 at most. Functions of one angle repeat the same steps, which the optimiser merges.

//@ T/M=float/23,double/52
$T __quadrants($T x) {
    return mad(x, ($T)M_2_PI, ($T)0x1.8p$M);
}

// What is left of x, which is at most 2^20. The parts of pi/2 are all positive, which keeps the sign of a zero.
//@
float __rest_of_angle(float x) {
    float n = __quadrants(x) - 0x1.8p23f;
    if (__ir_has_fma())
        return fma(n, -0x1.84698ap-48f, fma(n, -0x1.4442dp-24f, fma(n, -0x1.921fb4p0f, x)));
    return mad((double)n, -0x1.0b4611a626331p-34, mad((double)n, -0x1.921fb544p0, (double)x));
}

// Likewise, up to 2^40, or without FMA 2^23.
//@
double __rest_of_angle(double x) {
    double n = __quadrants(x) - 0x1.8p52;
    if (__ir_has_fma())
        return fma(n, -0x1.c1cd129024e09p-107, fma(n, -0x1.1a62633145c06p-54, fma(n, -0x1.921fb54442d18p0, x)));
    x = mad(n, -0x1.10b46118p-30, mad(n, -0x1.921fb54p0, x));
    return mad(n, -0x1.701b839a25205p-92, mad(n, -0x1.313198ap-61, x));
}

//@ T/F/L=float/0x1p20f/0x1p20f,double/0x1p40/0x1p23
bool __is_huge_angle($T x) {
    return fabs(x) > (__ir_has_fma() ? $F : $L);
}

// The sine of an angle, from the sine and cosine of its rest.
//@ T=floats U=T.unsigned B=T.bits
$T __turn($U quadrants, $T sine, $T cosine) {
    return __times_sign(__ir_select(quadrants & 1, cosine, sine), as_$T(quadrants << ($B - 2)));
}

//@ T=floats U=T.unsigned
$T __sin_of_parts($U quadrants, $T rest) {
    $T z = rest * rest;
    return __turn(quadrants, rest * __sin_fit(z), __cos_fit(z));
}

//@ T=floats U=T.unsigned
$T __cos_of_parts($U quadrants, $T rest) {
    return __sin_of_parts(quadrants + 1, rest);
}

//@ T=floats U=T.unsigned
$T __tan_of_parts($U quadrants, $T rest) {
    $T across, up = rest * __tan_fit(rest * rest, &across);
    return __ir_select(quadrants & 1, -across, up) / __ir_select(quadrants & 1, up, across);
}

// 2/pi. The binary point follows the first word.
//@
constant ulong __two_over_pi[20] = {
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41,
    0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d, 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
};

// The 64 bits that start `shift` bits into `high`.
//@
ulong __funnel(ulong high, ulong low, ulong shift) {
    return high << shift | low >> 1 >> (63 - shift);
}

// Payne and Hanek's reduction of a finite x of at least 1: of 2/pi, only the 192 bits matter that give the last two
// bits of the quotient and its fraction.
//@
double __rest_of_huge_angle(double x, private ulong *quadrants) {
    ulong mantissa = (as_ulong(x) & 0xfffffffffffff) | 0x10000000000000;
    ulong start = (as_ulong(x) >> 52) - (1023 + 52) + 62, shift = start & 63;
    constant ulong *words = __two_over_pi + (start >> 6);
    ulong second = __funnel(words[1], words[2], shift);
    ulong carried = __ir_mul_hi(mantissa, __funnel(words[2], words[3], shift)), low = mantissa * second + carried;
    ulong high = mantissa * __funnel(words[0], words[1], shift) + __ir_mul_hi(mantissa, second) + (low < carried);

    // A fraction past one half is a negative rest in the next quadrant.
    ulong past = high >> 61 & 1;
    *quadrants = (high >> 62) + past;
    high = __funnel(high, low, 2) ^ -past;
    low = (low << 2) ^ -past;
    ulong zeros = __ir_clz(high);
    long rest = __ir_mul_hi(__funnel(high, low, zeros), 0xc90fdaa22168c234UL) >> 1;
    return (double)rest * as_double(past << 63 | (1023 - 62 - zeros) << 52);
}

// S is the sign of the result at -x.
//@ F/S=sin/-1,cos/1,tan/-1
__attribute__((cold)) double __huge_$F(double x) {
    if (fabs(x) == INFINITY)
        return NAN;
    ulong quadrants;
    double rest = __rest_of_huge_angle(fabs(x), &quadrants);
    return __$F_of_parts(quadrants, rest) * (x < 0 ? $S : 1);
}

//@ F=sin,cos,tan
__attribute__((cold)) float __huge_$F(float x) {
    return $F((double)x);
}

//@ T=floats U=T.unsigned F=sin,cos,tan each
$T $F($T x) {
    $T result = __$F_of_parts(as_$U(__quadrants(x)), __rest_of_angle(x));
    if (__is_huge_angle(x))
        result = __huge_$F(x);
    return result;
}

//@ T=floats each
$T sincos($T x, private $T *cosine) {
    *cosine = cos(x);
    return sin(x);
}

// sin(pi |x| + offset pi / 2). Adding 0 makes every zero positive.
//@ T/U/M=float/uint/23,double/ulong/52
$T __sin_of_half_turns($T x, $U offset) {
    const $T magic = 0x1.8p$M;
    $T a = mad(rint(fabs(x) * 0.5f), ($T)-2, fabs(x));
    $T quadrants = mad(a, ($T)2, magic);
    return __sin_of_parts(as_$U(quadrants) + offset, mad(quadrants - magic, ($T)-0.5f, a) * ($T)M_PI) + 0;
}

//@ T=floats U=T.unsigned each
$T sinpi($T x) {
    return __times_sign(__sin_of_half_turns(x, ($U)0), x);
}

//@ T=floats U=T.unsigned each
$T cospi($T x) {
    return __sin_of_half_turns(x, ($U)1);
}

//@ T=floats each
$T tanpi($T x) {
    return sinpi(x) / cospi(x);
}
