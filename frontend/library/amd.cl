// cl_amd_media_ops and cl_amd_media_ops2.

//@
uint amd_pack(float4 x) {
    uint4 bytes = as_uint4(__ir_to_int(x)) & 0xff;
    return bytes.x | bytes.y << 8 | bytes.z << 16 | bytes.w << 24;
}

//@ N=widths B=0,1,2,3
float$N amd_unpack$B(uint$N x) {
    return __ir_to_float(as_int$N(x >> $B * 8 & 0xff));
}

//@ N=widths
uint$N amd_bitalign(uint$N high, uint$N low, uint$N shift) {
    return high << 1 << ~shift | low >> shift;
}

//@ N=widths
uint$N amd_bytealign(uint$N high, uint$N low, uint$N shift) {
    return amd_bitalign(high, low, shift << 3);
}

//@ N=widths
uint$N amd_lerp(uint$N x, uint$N y, uint$N round) {
    uint$N different = x ^ y;
    return (x & y) + (different >> 1 & 0x7f7f7f7f) + (different & round & 0x01010101);
}

// `M` is 1 where a zero byte of `y` leaves its pair out.
//@ each F/M=sad/0,msad/1
uint amd_$F(uint x, uint y, uint sum) {
    int4 left = as_int4((uint4)(x, x >> 8, x >> 16, x >> 24) & 0xff);
    int4 right = as_int4((uint4)(y, y >> 8, y >> 16, y >> 24) & 0xff);
    int4 gaps = __ir_select(right | 1 - $M, __ir_abs(left - right), 0);
    return sum + gaps.x + gaps.y + gaps.z + gaps.w;
}

//@ N=widths
uint$N amd_sadhi(uint$N x, uint$N y, uint$N sum) {
    return sum + (amd_sad(x, y, (uint$N)0) << 16);
}

//@
uint amd_sad4(uint4 x, uint4 y, uint sum) {
    uint4 sums = amd_sad(x, y, (uint4)0);
    return sum + sums.x + sums.y + sums.z + sums.w;
}

//@ each F/G=qsad/sad,mqsad/msad
ulong amd_$F(ulong x, uint y, ulong sums) {
    uint4 windows = __ir_to_uint((ulong4)(x, x >> 8, x >> 16, x >> 24));
    return as_ulong(__ir_to_ushort(amd_$G(windows, (uint4)y, __ir_to_uint(as_ushort4(sums)))));
}

//@ N=widths
uint$N amd_sadw(uint$N x, uint$N y, uint$N sum) {
    return sum + abs_diff(x & 0xffff, y & 0xffff) + abs_diff(x >> 16, y >> 16);
}

//@ N=widths
uint$N amd_sadd(uint$N x, uint$N y, uint$N sum) {
    return sum + abs_diff(x, y);
}

//@ N=widths
uint$N amd_bfm(uint$N width, uint$N offset) {
    return (((uint$N)1 << width) - 1) << offset;
}

//@ T=int,uint N=widths
$T$N amd_bfe($T$N x, uint$N offset, uint$N width) {
    $T$N unused = as_$T$N(32 - (width & 31));
    return __ir_select(width & 31, x >> as_$T$N(offset) << unused >> unused, ($T)0);
}

//@ T/P=int/_,uint/_,float/f N=widths F=min,max
$T$N amd_$F3($T$N x, $T$N y, $T$N z) {
    return $P$F($P$F(x, y), z);
}

//@ T/P=int/_,uint/_,float/f N=widths
$T$N amd_median3($T$N x, $T$N y, $T$N z) {
    return $Pmax($Pmin(x, y), $Pmin($Pmax(x, y), z));
}
