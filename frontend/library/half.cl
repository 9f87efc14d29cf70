// Conversions between floats and the bits of a `half`, which are kept in 32-bit lanes.

//@ N=widths
float$N __half_to_float(int$N bits) {
    return __ir_from_half(__ir_to_ushort(bits));
}

// Picks the encoding that fits `x`, and gives it its sign.
//@ N=widths
int$N __half_assemble(float$N x, int$N normal, int$N denormal) {
    int$N number = __ir_select(__ir_abs(x) < 0x1p-14f, denormal, normal);
    return __ir_select(x == x, number, (as_int$N(x) >> 13 & 0x3ff) | 0x7e00) | (as_int$N(x) >> 16 & 0x8000);
}

//@ N=widths R=_,_rte
int$N __half_from$R(float$N x) {
    return __ir_to_int(__ir_to_half(x));
}

// `A` has every bit set where the mode rounds away from zero.
//@ N=widths R/A=_rtz/0,_rtp/~negative,_rtn/negative
int$N __half_from$R(float$N x) {
    int$N negative = as_int$N(x) >> 31, away = $A;
    int$N normal = (as_int$N(__ir_abs(x)) - (112 << 23) + (away & 0x1fff)) >> 13;
    int$N largest = __ir_select(isinf(x), 0x7c00, 0x7bff - away);
    float$N scaled = __ir_abs(x) * 0x1p24f;
    int$N denormal = __ir_to_int(scaled);
    denormal -= __ir_select(__ir_to_float(denormal) < scaled, away, 0);
    return __half_assemble(x, __ir_min(normal, largest), denormal);
}

// An inexact float is made odd, so that rounding it again gives what rounding once would.
//@ N=widths R=_,_rte,_rtz,_rtp,_rtn
int$N __half_from$R(double$N x) {
    float$N cut = convert_float$N_rtz(x);
    return __half_from$R(as_float$N(as_int$N(cut) | __ir_select(__ir_to_double(cut) != x, 1, 0)));
}
