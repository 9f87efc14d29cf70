// Common functions, and their integer namesakes.

//@ T=numbers N=widths F=min,max
$T$N $F($T$N x, $T$N y) = __ir_$F;

//@ T=numbers N=vectors F=min,max
$T$N $F($T$N x, $T y) = __ir_$F;

// `M` is the width of the parameters that may stay scalar.
//@ T=numbers N/M=broadcasts
$T$N clamp($T$N x, $T$M low, $T$M high) {
    return __ir_min(__ir_max(x, low), high);
}

//@ T=floats N=widths F/K=degrees/57.295779513082320877,radians/0.017453292519943295769
$T$N $F($T$N x) {
    return x * ($T)$K;
}

//@ T=floats N/M=broadcasts
$T$N mix($T$N x, $T$N y, $T$M weight) {
    return __ir_mad(y - x, weight, x);
}

//@ T=reals N/M=broadcasts
$T$N step($T$M edge, $T$N x) {
    return __ir_select(x < edge, ($T)0, ($T)1);
}

// Edges that are nearer than L are scaled up, so that no difference that matters is a denormal, which may be flushed.
//@ T/L=float/0x1p-96f,double/0x1p-960 N/M=broadcasts
$T$N smoothstep($T$M start, $T$M end, $T$N x) {
    $T$M scale = __ir_select((fabs(end - start) < $L) & (start != end), ($T)0x1p64f, ($T)1), origin = -start * scale;
    $T$N t = clamp(__ir_mad(x, scale, origin) / __ir_mad(end, scale, origin), ($T)0, ($T)1);
    return t * t * __ir_mad(t, ($T)-2, ($T)3);
}

//@ T=floats N=widths
$T$N sign($T$N x) {
    $T$N zero = __ir_select(x == x, x, ($T)0);
    return __ir_select(x > 0, ($T)1, __ir_select(x < 0, ($T)-1, zero));
}
