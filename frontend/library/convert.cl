// Explicit conversions.

//@ T=integers S=integers N=widths R=_,_rte,_rtz,_rtp,_rtn
$T$N convert_$T$N$R($S$N x) = __ir_to_$T;

//@ T=integers L=T.min H=T.max S=integers A=S.min Z=S.max N=widths R=_,_rte,_rtz,_rtp,_rtn
$T$N convert_$T$N_sat$R($S$N x) {
#if $L > $A
    x = __ir_max(x, ($S)$L);
#endif
#if $H < $Z
    x = __ir_min(x, ($S)$H);
#endif
    return __ir_to_$T(x);
}

//@ T=integers S=floats N=widths R=_,_rtz
$T$N convert_$T$N$R($S$N x) = __ir_to_$T;

//@ T=integers L=T.min H=T.max B=T.bits S=floats N=widths R=_,_rtz
$T$N convert_$T$N_sat$R($S$N x) {
#if $L < 0
    x = __ir_select(x == x, x, ($S)0);
#endif
#if $B < 32
    return __ir_to_$T(__ir_min(__ir_max(x, ($S)$L), ($S)$H));
#elif $L < 0
    return __ir_select(x >= ($S)$H, ($T)$H, __ir_to_$T(x));
#else
    return __ir_select(x >= ($S)$H, ($T)$H, __ir_to_$T(__ir_max(x, ($S)0)));
#endif
}

//@ T=integers S=floats N=widths C=_,_sat R/F=_rte/rint,_rtp/ceil,_rtn/floor
$T$N convert_$T$N$C$R($S$N x) {
    return convert_$T$N$C(__ir_$F(x));
}

//@ T=integers N=widths C=_,_sat R=_,_rte,_rtz,_rtp,_rtn
$T$N convert_$T$N$C$R(half$N x) {
    return convert_$T$N$C$R(__ir_to_float(x));
}

//@ T=reals S=numbers N=widths R=_,_rte
$T$N convert_$T$N$R($S$N x) = __ir_to_$T;

// These are exact.
//@ T=floats S=char,uchar,short,ushort,float,half N=widths R=_rtz,_rtp,_rtn
$T$N convert_$T$N$R($S$N x) = __ir_to_$T;

//@ S=int,uint,double N=widths R=_rtz,_rtp,_rtn
double$N convert_double$N$R($S$N x) = __ir_to_double;

//@ S=char,uchar,half N=widths R=_rtz,_rtp,_rtn
half$N convert_half$N$R($S$N x) = __ir_to_half;

// Rounding twice in one direction is rounding once.
//@ S=short,ushort,int,uint,long,ulong,double N=widths R=_rtz,_rtp,_rtn
half$N convert_half$N$R($S$N x) {
    return convert_half$N$R(convert_float$N$R(x));
}

//@ T/S=float/int,float/uint,float/long,float/ulong,double/long,double/ulong,half/float N=widths
$T$N __convert_nearest_$T($S$N x) = __ir_to_$T;

// The processor may be set to flush a denormal, and a step from that zero would be wrong. The last place of 2^-97 is
// worth the least denormal, so adding it leaves the result in the low bits.
//@ N=widths
float$N __convert_nearest_float(double$N x) {
    float$N nearest = __ir_to_float(x);
    int$N denormal = __ir_select(fabs(nearest) < FLT_MIN, __ir_to_int(as_long$N(fabs(x) + 0x1p-97)), 0);
    return as_float$N(as_int$N(nearest) | denormal);
}

// The rest round to nearest, and step back if that went the wrong way.
// `U` and `D` have every bit set where the mode rounds up, and down.
//@ T/S=narrowing,half/float I=T.signed B=T.bits N=widths R/U/D=_rtz/negative/~negative,_rtp/-1/0,_rtn/0/-1
$T$N convert_$T$N$R($S$N exact) {
    $T$N nearest = __convert_nearest_$T(exact);
    $I$N bits = as_$I$N(nearest), negative = bits >> ($B - 1), upward = negative | ($I)1;
    $I$N rise = __ir_select(__convert_is_below(nearest, exact), __ir_and(upward, ($I$N)($U)), ($I)0);
    $I$N fall = __ir_select(__convert_is_above(nearest, exact), __ir_and(upward, ($I$N)($D)), ($I)0);
    return as_$T$N(($I$N)(bits + rise - fall));
}

//@ T/S=float/double,half/float N=widths R=S.truth F/O=below/<,above/>
$R$N __convert_is_$F($T$N rounded, $S$N exact) {
    return __ir_to_$S(rounded) $O exact;
}

// The largest integer rounds up, to a number that no longer converts back.
//@ T=floats S=int,uint,long,ulong H=S.max N=widths R=S.truth
$R$N __convert_is_above($T$N rounded, $S$N exact) {
    return __ir_to_$R(rounded >= ($T)$H) | (__ir_to_$S(rounded) > exact);
}

//@ T=floats S=int,uint,long,ulong H=S.max N=widths R=S.truth
$R$N __convert_is_below($T$N rounded, $S$N exact) {
    return __ir_to_$R(rounded < ($T)$H) & (__ir_to_$S(rounded) < exact);
}
