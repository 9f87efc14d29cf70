// Shuffles, as trees of selects that vanish when the mask is a constant.

//@ T=numbers U=T.unsigned N=2,4,8,16 M=2,4,8,16
$T$N shuffle($T$M x, $U$N mask) {
#if $M == 2
    return __ir_select(mask & ($U)1, x.hi, x.lo);
#else
    return shuffle2(x.lo, x.hi, mask);
#endif
}

//@ T=numbers U=T.unsigned N=2,4,8,16 M=2,4,8,16
$T$N shuffle2($T$M x, $T$M y, $U$N mask) {
    return __ir_select(mask & ($U)$M, shuffle(y, mask), shuffle(x, mask));
}
