// The maths, common and geometric functions of `half`. Nearly all are those of `float`, rounded: it has the range for
// any product of halves, and so many more digits that an exact result stays exact and any other is within 0.51 ULP.

//@ N=widths F=cos,sin,tan,acos,asin,atan S=_,h,pi
half$N $F$S(half$N x) {
    return __ir_to_half($F$S(__ir_to_float(x)));
}

//@ N=widths F=cbrt,degrees,erf,erfc,expm1,lgamma,log1p,logb,radians,round,rsqrt,sign,tgamma
half$N $F(half$N x) {
    return __ir_to_half($F(__ir_to_float(x)));
}

// The shorter polynomials have digits to spare too, and the same special values.
//@ N=widths F=exp,exp2,exp10,log,log2,log10
half$N $F(half$N x) {
    return __ir_to_half(native_$F(__ir_to_float(x)));
}

//@ N=widths F=atan2,atan2pi,fdim,fmax,fmin,fmod,hypot,maxmag,minmag,pow,powr,remainder
half$N $F(half$N x, half$N y) {
    return __ir_to_half($F(__ir_to_float(x), __ir_to_float(y)));
}

//@ N=vectors F=fmax,fmin
half$N $F(half$N x, half y) {
    return $F(x, (half$N)y);
}

//@ N=widths F=ldexp,pown,rootn
half$N $F(half$N x, int$N n) {
    return __ir_to_half($F(__ir_to_float(x), n));
}

//@ N=vectors
half$N ldexp(half$N x, int n) {
    return ldexp(x, (int$N)n);
}

//@ N=widths
int$N ilogb(half$N x) {
    return ilogb(__ir_to_float(x));
}

//@ F=frexp,lgamma_r each
half $F(half x, private int *second) {
    return $F((float)x, second);
}

//@ each
half remquo(half x, half y, private int *quotient) {
    return remquo((float)x, (float)y, quotient);
}

//@ F=modf,sincos each
half $F(half x, private half *second) {
    float wide, first = $F((float)x, &wide);
    *second = wide;
    return first;
}

// The fraction must not round up to 1.
//@ each
half fract(half x, private half *whole) {
    float wide, fraction = fract((float)x, &wide);
    *whole = wide;
    return __ir_min(0x1.ffcp-1f, fraction);
}

//@ N=widths
half$N copysign(half$N x, half$N y) {
    return bitselect(x, y, (half$N)as_half((ushort)0x8000));
}

//@ N=widths
half$N mad(half$N x, half$N y, half$N z) = __ir_mad;

// The product is exact. An inexact sum is moved to its odd neighbour, so that rounding it again does no harm.
//@ each
half fma(half x, half y, half z) {
    float product = (float)x * (float)y, addend = z, sum = product + addend, added = sum - product;
    float error = (product - (sum - added)) + (addend - added);
    int is_inexact = fabs(error) > 0, is_too_large = is_inexact & (as_int(sum) ^ as_int(error)) >> 31;
    return as_float((as_int(sum) - is_too_large) | is_inexact);
}

//@ N/M=broadcasts
half$N mix(half$N x, half$N y, half$M weight) {
    return __ir_to_half(mix(__ir_to_float(x), __ir_to_float(y), __ir_to_float(weight)));
}

//@ N/M=broadcasts
half$N smoothstep(half$M start, half$M end, half$N x) {
    return __ir_to_half(smoothstep(__ir_to_float(start), __ir_to_float(end), __ir_to_float(x)));
}

//@ N=_,2,3,4 F/G=dot/dot,distance/fast_distance
half $F(half$N p, half$N q) {
    return $G(__ir_to_float(p), __ir_to_float(q));
}

//@ N=_,2,3,4
half length(half$N p) {
    return fast_length(__ir_to_float(p));
}

//@ N=_,2,3,4
half$N normalize(half$N p) {
    return __ir_to_half(normalize(__ir_to_float(p)));
}

//@ N=3,4
half$N cross(half$N p, half$N q) {
    return __ir_to_half(cross(__ir_to_float(p), __ir_to_float(q)));
}
