// Geometric functions.

//@ T=floats
$T dot($T p, $T q) = __ir_mul;

//@ T=floats N/F/L=2/x/y,3/xy/z,4/xyz/w
$T dot($T$N p, $T$N q) {
    return __ir_mad(p.$L, q.$L, dot(p.$F, q.$F));
}

// Never contracted, so that parallel vectors give exactly zero.
//@ T=floats
$T3 cross($T3 p, $T3 q) {
    return __ir_sub(__ir_mul(p.yzx, q.zxy), __ir_mul(p.zxy, q.yzx));
}

//@ T=floats
$T4 cross($T4 p, $T4 q) {
    return ($T4)(cross(p.xyz, q.xyz), ($T)0);
}

// Whether a sum of squares has overflowed, or may have lost bits to underflow.
//@ T/S=float/0x1p-96f,double/0x1p-900 H=T.max
int __geo_is_extreme($T squares) {
    return (squares < $S) | (squares > $H);
}

// The power of two that brings a vector with such a sum back into range.
//@ T/U/D=float/0x1p100f/0x1p-66f,double/0x1p600/0x1p-514
$T __geo_scale($T squares) {
    return __ir_select(squares < 1, $U, $D);
}

//@ T=floats
$T length($T p) = __ir_abs;

//@ T=floats N=2,3,4
$T length($T$N p) {
    $T squares = dot(p, p);
    $T result = __ir_sqrt(squares);
    if (__geo_is_extreme(squares)) {
        $T scale = __geo_scale(squares);
        p *= scale;
        result = __ir_sqrt(dot(p, p)) / scale;
    }
    return result;
}

//@ T=floats
$T normalize($T p) {
    return __ir_select(p == p, sign(p), p);
}

//@ T=floats N=2,3,4
$T$N normalize($T$N p) {
    $T squares = dot(p, p);
    if (__geo_is_extreme(squares)) {
        // A long vector stays longer than 1, so that no component is a denormal unless the result's is.
        $T scale = __geo_scale(squares);
        p *= __ir_select(dot(p * scale, p * scale) < 1, 8 * scale, scale);
        // Beside an infinite component, finite ones count for nothing.
        $T$N limit = __ir_select(isinf(p), __ir_select(p < 0, ($T)-1, ($T)1), p * 0);
        p = __ir_select(isinf(dot(p, p)), limit, p);
        squares = dot(p, p);
        squares = __ir_select(squares == 0, ($T)1, squares);
    }
    return p * (1 / __ir_sqrt(squares));
}

//@ T=floats
$T distance($T p, $T q) {
    return length(p - q);
}

//@ T=floats N=2,3,4
$T distance($T$N p, $T$N q) {
    $T$N gap = p - q;
    $T squares = dot(gap, gap);
    $T result = __ir_sqrt(squares);
    if (__geo_is_extreme(squares)) {
        // A denormal difference may have been flushed, so the points are scaled first. Equal components may overflow.
        $T scale = __geo_scale(squares);
        gap = __ir_select(p == q, ($T)0, p * scale - q * scale);
        result = __ir_sqrt(dot(gap, gap)) / scale;
    }
    return result;
}

//@ N=_,2,3,4
float fast_length(float$N p) {
    return __ir_sqrt(dot(p, p));
}

//@ N=_,2,3,4
float fast_distance(float$N p, float$N q) {
    return fast_length(p - q);
}

//@ N=_,2,3,4
float$N fast_normalize(float$N p) {
    float squares = dot(p, p);
    return p * (1 / __ir_sqrt(__ir_select(squares < FLT_MIN, 1.0f, squares)));
}
