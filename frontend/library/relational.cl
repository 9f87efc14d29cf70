// Relational functions. The operators already give 1 for a true scalar and -1 for a true lane.

//@ T=reals N=widths R=T.truth F/O=equal/==,notequal/!=,greater/>,greaterequal/>=,less/<,lessequal/<=
$R$N is$F($T$N x, $T$N y) {
    return x $O y;
}

//@ T=reals N=widths R=T.truth
$R$N islessgreater($T$N x, $T$N y) {
    return (x < y) | (x > y);
}

//@ T=reals N=widths R=T.truth F/C/O=ordered/==/&,unordered/!=/|
$R$N is$F($T$N x, $T$N y) {
    return (x $C x) $O (y $C y);
}

//@ T=reals N=widths R=T.truth F/O=finite/<,inf/==
$R$N is$F($T$N x) {
    return __ir_abs(x) $O ($T)INFINITY;
}

//@ T=reals N=widths R=T.truth
$R$N isnan($T$N x) {
    return x != x;
}

//@ T=reals N=widths R=T.truth L=T.min
$R$N isnormal($T$N x) {
    return (__ir_abs(x) >= $L) & isfinite(x);
}

//@ T=reals N=widths R=T.truth S=T.signed
$R$N signbit($T$N x) {
    return as_$S$N(x) < ($S)0;
}

//@ T=signed F=any,all
int $F($T x) {
    return x < 0;
}

//@ T=signed N=2,4,8,16 F/O=any/or,all/and
int $F($T$N x) {
    return $F(__ir_$O(x.lo, x.hi));
}

//@ T=signed F=any,all
int $F($T3 x) {
    return $F(x.xyzz);
}

//@ T=numbers U=T.unsigned N=widths
$T$N bitselect($T$N x, $T$N y, $T$N mask) {
    $U$N bits = as_$U$N(x) ^ ((as_$U$N(x) ^ as_$U$N(y)) & as_$U$N(mask));
    return as_$T$N(bits);
}

//@ T=numbers S=T.signed U=_,u
$T select($T x, $T y, $U$S condition) {
    return __ir_select(condition, y, x);
}

//@ T=numbers S=T.signed U=_,u N=vectors
$T$N select($T$N x, $T$N y, $U$S$N condition) {
    return __ir_select(as_$S$N(condition) < ($S)0, y, x);
}
