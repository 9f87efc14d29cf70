// Integer functions. A narrow scalar is promoted where a vector is not, so results pass through typed variables.

//@ T=signed U=T.unsigned N=widths
$U$N abs($T$N x) = __ir_abs;

//@ T=unsigned N=widths
$T$N abs($T$N x) {
    return x;
}

//@ T=integers U=T.unsigned N=widths
$U$N abs_diff($T$N x, $T$N y) {
    return as_$U$N(__ir_sub(__ir_max(x, y), __ir_min(x, y)));
}

//@ T=unsigned N=widths
$T$N add_sat($T$N x, $T$N y) {
    $T$N room = ~x;
    return x + __ir_min(y, room);
}

//@ T=signed L=T.min H=T.max N=widths
$T$N add_sat($T$N x, $T$N y) {
    $T$N low = ($T)$L - __ir_min(x, ($T)0), high = ($T)$H - __ir_max(x, ($T)0);
    return x + __ir_min(__ir_max(y, low), high);
}

//@ T=unsigned N=widths
$T$N sub_sat($T$N x, $T$N y) {
    return __ir_max(x, y) - y;
}

//@ T=signed L=T.min H=T.max N=widths
$T$N sub_sat($T$N x, $T$N y) {
    $T$N low = __ir_max(x, ($T)-1) - ($T)$H, high = __ir_min(x, ($T)-1) - ($T)$L;
    return x - __ir_min(__ir_max(y, low), high);
}

//@ T=integers N=widths
$T$N hadd($T$N x, $T$N y) {
    return (x & y) + ((x ^ y) >> 1);
}

//@ T=integers N=widths
$T$N rhadd($T$N x, $T$N y) {
    return (x | y) - ((x ^ y) >> 1);
}

//@ T=integers N=widths F/O=clz/clz,ctz/ctz,popcount/popcount,popcnt/popcount
$T$N $F($T$N x) = __ir_$O;

//@ T=integers N=widths F/O=mul_hi/mul_hi,rotate/rotl
$T$N $F($T$N x, $T$N y) = __ir_$O;

//@ T=integers N=widths
$T$N mad_hi($T$N x, $T$N y, $T$N z) {
    return __ir_add(__ir_mul_hi(x, y), z);
}

//@ T/W=char/int,uchar/uint,short/int,ushort/uint,int/long,uint/ulong N=widths
$T$N mad_sat($T$N x, $T$N y, $T$N z) {
    return convert_$T$N_sat(__ir_to_$W(x) * __ir_to_$W(y) + __ir_to_$W(z));
}

//@ N=widths
ulong$N mad_sat(ulong$N x, ulong$N y, ulong$N z) {
    return __ir_select(__ir_mul_hi(x, y), ULONG_MAX, add_sat(x * y, z));
}

//@ each
long mad_sat(long x, long y, long z) {
    ulong low = (ulong)x * (ulong)y + (ulong)z;
    long high = __ir_mul_hi(x, y) + (z >> 63) + (low < (ulong)z);
    return __ir_select(high == (long)low >> 63, (long)low, (high >> 63) ^ LONG_MAX);
}

//@ T=int,uint N=widths
$T$N mul24($T$N x, $T$N y) {
    return x * y;
}

//@ T=int,uint N=widths
$T$N mad24($T$N x, $T$N y, $T$N z) {
    return x * y + z;
}

//@ T/W=char/short,uchar/ushort,short/int,ushort/uint,int/long,uint/ulong U=T.unsigned B=T.bits N=widths
$W$N upsample($T$N high, $U$N low) {
    return __ir_to_$W(high) << $B | __ir_to_$W(low);
}

// Dot products of four bytes. Each word stays in one lane, so nothing is shuffled.
//@ S/T=s/int,u/uint
int __packed_byte_$S(uint word, int index) {
    return ($T)(word << (24 - 8 * index)) >> 24;
}

//@ A/B/R=u/u/uint,s/s/int,u/s/int,s/u/int
$R dot_4x8packed_$A$B_$R(uint a, uint b) {
    int low = __packed_byte_$A(a, 0) * __packed_byte_$B(b, 0) + __packed_byte_$A(a, 1) * __packed_byte_$B(b, 1);
    return low + (__packed_byte_$A(a, 2) * __packed_byte_$B(b, 2) + __packed_byte_$A(a, 3) * __packed_byte_$B(b, 3));
}

//@ A/B/R=u/u/uint,s/s/int,u/s/int,s/u/int
$R dot_acc_sat_4x8packed_$A$B_$R(uint a, uint b, $R sum) {
    return add_sat(dot_4x8packed_$A$B_$R(a, b), sum);
}

//@ A/B/F/R=u/u/uu/uint,_/_/ss/int,u/_/us/int,_/u/su/int
$R dot($Achar4 a, $Bchar4 b) {
    return dot_4x8packed_$F_$R(as_uint(a), as_uint(b));
}

//@ A/B/R=u/u/uint,_/_/int,u/_/int,_/u/int
$R dot_acc_sat($Achar4 a, $Bchar4 b, $R sum) {
    return add_sat(dot(a, b), sum);
}
