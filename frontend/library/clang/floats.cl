// Clang's floating-point built-ins that OpenCL C has no function for.

// IEEE 754's `maximum` and `minimum`: a NaN wins, and -0 is less than +0.
//@ T=reals U=T.unsigned F/O/B=maximum/max/and,minimum/min/or each
$T __$F($T x, $T y) {
    $T chosen = __ir_select(x == y, as_$T(__ir_$B(as_$U(x), as_$U(y))), __ir_$O(x, y));
    return __ir_select(x != x, x, chosen);
}

// Only a signalling NaN changes.
//@ T=reals U=T.unsigned each
$T __canonicalize($T x) {
    return __ir_select(x != x, as_$T(__ir_or(as_$U(x), as_$U(nan(($U)0)))), x);
}
