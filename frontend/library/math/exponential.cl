// Exponentials and hyperbolic functions. Each writes its result as 2^n times the function of a small rest.

// x * 2^n, where the low bits of `biased` are n + 2 E. Two factors reach denormals and overflow with no branch.
//@ T/U/M=float/uint/23,double/ulong/52
$T __scale($T x, $T biased) {
    $U first = as_$U(biased) >> 1 << $M;
    return x * as_$T(first) * as_$T((as_$U(biased) << $M) - first);
}

// log(2) in two parts. The first is short, so that its product with an exponent is exact.
//@ T=floats B=T.bits P/F/D=high/0x1.62e4p-1/0x1.62e42fefa2p-1,low/0x1.7f7d1cp-20/0x1.9ef35793c7673p-41
$T __add_ln2_$P($T x, $T count) {
    return mad(count, ($T)($B == 32 ? $F : $D), x);
}

//@ T=floats
$T __add_ln2($T x, $T count) {
    return __add_ln2_low(__add_ln2_high(x, count), count);
}

// exp(x) * 2^shift. The limit L is far past the denormals, which are slow on some CPUs.
//@ T/M/E/L=float/23/127/170,double/52/1023/1400
$T __shifted_exp($T x, $T shift) {
    const $T magic = ($T)(0x1.8p$M + 2 * $E) + shift;
    x = __limit(x, ($T)-$L, ($T)$L);
    $T biased = mad(x, ($T)M_LOG2E, magic);
    return __scale(__exp_fit(__add_ln2(x, magic - biased)), biased);
}

//@ T=floats each
$T exp($T x) {
    return __shifted_exp(x, ($T)0);
}

//@ T/M/E/L=float/23/127/250,double/52/1023/2000 each
$T exp2($T x) {
    const $T magic = 0x1.8p$M + 2 * $E;
    x = __limit(x, ($T)-$L, ($T)$L);
    $T biased = x + magic;
    return __scale(__exp2_fit(x - (biased - magic)), biased);
}

// log10(2) in two parts, as for `__add_ln2_high`.
//@ T=floats B=T.bits P/F/D=high/0x1.344p-2/0x1.34413509f6p-2,low/0x1.3509f8p-18/0x1.9fef311f12b36p-42
$T __add_log10_2_$P($T x, $T count) {
    return mad(count, ($T)($B == 32 ? $F : $D), x);
}

//@ T/M/E/L=float/23/127/75,double/52/1023/600 each
$T exp10($T x) {
    const $T magic = 0x1.8p$M + 2 * $E;
    x = __limit(x, ($T)-$L, ($T)$L);
    $T biased = mad(x, ($T)(M_LN10 / M_LN2), magic), count = magic - biased;
    return __scale(__exp10_fit(__add_log10_2_low(__add_log10_2_high(x, count), count)), biased);
}

//@ T=floats
$T __small_expm1($T x) {
    return mad(x * x, __expm1_fit(x), x);
}

// expm1(x) * 2^shift, where exp(x) * 2^shift is normal.
//@ T/U/M/E=float/uint/23/127,double/ulong/52/1023
$T __shifted_expm1($T x, int shift) {
    const $T magic = ($T)(0x1.8p$M + $E) + shift;
    $T biased = mad(x, ($T)M_LOG2E, magic), power = as_$T(as_$U(biased) << $M);
    return mad(power, __small_expm1(__add_ln2(x, magic - biased)), power - __power_of_two_$T(shift));
}

//@ T/L=float/89,double/710 each
$T expm1($T x) {
    return __ir_select(fabs(x) < ($T)0x1p-60f, x, 2 * __shifted_expm1(__limit(x, ($T)-40, ($T)$L), -1));
}

//@ T=floats each
$T sinh($T x) {
    $T a = fabs(x), z = x * x, rising = __shifted_exp(a, ($T)-1);
    return __times_sign(__ir_select(a < 2, mad(a * z, __sinh_fit(z), a), rising - 0.25f / rising), x);
}

//@ T=floats each
$T cosh($T x) {
    $T rising = __shifted_exp(fabs(x), ($T)-1);
    return rising + 0.25f / rising;
}

//@ T=floats each
$T tanh($T x) {
    $T grown = __shifted_expm1(2 * __ir_min(($T)20, fabs(x)), 0);
    return __times_sign(grown / (grown + 2), x);
}
