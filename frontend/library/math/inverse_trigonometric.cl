// Inverse sines, cosines and tangents.

// The arcsine of a if that is at most 1/2, and otherwise half its arccosine.
//@ T=floats
$T __small_arc($T a) {
    $T z = __ir_min(a * a, mad(a, ($T)-0.5f, ($T)0.5f));
    $T s = __ir_select(a < 0.5f, a, sqrt(z));
    return mad(s * z, __asin_fit(z), s);
}

//@ T=floats each
$T asin($T x) {
    $T arc = __small_arc(fabs(x));
    return __times_sign(__ir_select(fabs(x) < 0.5f, arc, mad(arc, ($T)-2, ($T)M_PI_2)), x);
}

//@ T=floats each
$T acos($T x) {
    $T arc = __times_sign(__small_arc(fabs(x)), x);
    return __ir_select(fabs(x) < 0.5f, ($T)M_PI_2 - arc, mad(arc, ($T)2, __ir_select(x < 0, ($T)M_PI, ($T)0)));
}

// The arctangent of t, which is from 0 to 1, or of its reciprocal if `steep`.
//@ T=floats
$T __first_quadrant_atan($T t, bool steep) {
    $T z = t * t, arc = mad(t * z, __atan_fit(z), t);
    // In either type, this product is within 0.005 ULP of pi / 2, where the nearest constant is off by over 0.25.
    return __ir_select(steep, mad(($T)0x1.748p0, ($T)(M_PI_2 / 0x1.748p0), -arc), arc);
}

//@ T=floats each
$T atan($T x) {
    $T a = fabs(x);
    return __times_sign(__first_quadrant_atan(__ir_min(1 / a, a), (bool)(a > 1)), x);
}

//@ T=floats each
$T atan2($T y, $T x) {
    $T across = fabs(x), up = fabs(y);
    // The minimum and the maximum each pass on one operand's NaN. Equal ones may both be zero or infinite.
    $T t = __ir_min(across, up) / __ir_max(up, across);
    t = __ir_select(across == up, __ir_select(up == 0, ($T)0, ($T)1), t);
    $T arc = __first_quadrant_atan(t, (bool)(up > across));
    return __times_sign(__ir_select(__times_sign(($T)1, x) < 0, ($T)M_PI - arc, arc), y);
}

//@ T=floats F=asin,acos,atan each
$T $Fpi($T x) {
    return $F(x) * ($T)M_1_PI;
}

//@ T=floats each
$T atan2pi($T y, $T x) {
    return atan2(y, x) * ($T)M_1_PI;
}
