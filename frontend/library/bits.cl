// Bit fields and reversal. Shifts take their counts modulo the width, so an empty field needs a select.

//@ T=integers U=T.unsigned B=T.bits N=widths
$T$N bitfield_insert($T$N base, $T$N insert, uint offset, uint count) {
    $U ones = __ir_select(count, __ir_shr(($U)-1, ($U)($B - count)), ($U)0);
    $T mask = __ir_shl(ones, ($U)offset);
    return bitselect(base, __ir_shl(insert, ($T)offset), ($T$N)mask);
}

//@ T=integers S=T.signed B=T.bits N=widths F/U=signed/_,unsigned/u
$U$S$N bitfield_extract_$F($T$N base, uint offset, uint count) {
    $U$S$N raised = __ir_shl(as_$U$S$N(base), ($U$S)($B - offset - count));
    return __ir_select(count, __ir_shr(raised, ($U$S)($B - count)), ($U$S)0);
}

// Swaps each run of bits in `mask` with the `width` bits above it.
//@ T=unsigned N=widths
$T$N __swap_runs($T$N x, $T mask, $T width) {
    return __ir_shl(__ir_and(x, mask), width) | (__ir_shr(x, width) & mask);
}

//@ T=integers U=T.unsigned B=T.bits N=widths
$T$N bit_reverse($T$N base) {
    $U$N x = __swap_runs(as_$U$N(base), ($U)0x5555555555555555, ($U)1);
    x = __swap_runs(x, ($U)0x3333333333333333, ($U)2);
#if $B > 8
    x = __swap_runs(x, ($U)0x0f0f0f0f0f0f0f0f, ($U)4);
#endif
#if $B > 16
    x = __swap_runs(x, ($U)0x00ff00ff00ff00ff, ($U)8);
#endif
#if $B > 32
    x = __swap_runs(x, ($U)0x0000ffff0000ffff, ($U)16);
#endif
    return as_$T$N(__ir_rotl(x, ($U)($B / 2)));
}
