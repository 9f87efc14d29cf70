constant int folded[] = {
    __builtin_ffs(0), __builtin_ffsl(1L << 40), __builtin_clrsb(-2), __builtin_parity(7), __builtin_clzs(1),
    __builtin_bitreverse8(3), __builtin_rotateright16(3, 17), __builtin_align_up(33, 16), __builtin_is_aligned(48, 32),
};
_Static_assert(__builtin_bitreverse64(6) == 0x6000000000000000 && __builtin_rotateleft8(0x81, 1) == 3, "");

kernel void k(global int *state) {
    int one = ONE, calls = 0;
    CHECK(folded[0] == 0 && folded[1] == 41 && folded[2] == 30 && folded[3] == 1 && folded[4] == 15);
    CHECK(folded[5] == 0xc0 && folded[6] == 0x8001 && folded[7] == 48 && folded[8] == 0);
    CHECK(__builtin_ffs(one - 1) == 0 && __builtin_ffs(12 * one) == 3 && __builtin_ffsl((long)one << 63) == 64);
    CHECK(__builtin_clrsb(-one) == 31 && __builtin_clrsb(one) == 30 && __builtin_clrsbl(-5L * one) == 60);
    CHECK(__builtin_parity(3 * one) == 0 && __builtin_parityl(-2L * one) == 1 && __builtin_ctzs(256 * one) == 8);
    CHECK(__builtin_bitreverse16(0x12 * one) == 0x4800 && __builtin_bitreverse32(0x80000003 * one) == 0xc0000001);
    CHECK(__builtin_rotateleft16(0x8001 * one, 20) == 0x18 && __builtin_rotateright8(one, one) == 0x80);
    CHECK(__builtin_labs(-0x100000000 * one) == 0x100000000 && HAS_TYPE(__builtin_bitreverse8(1), uchar));
    CHECK(__builtin_ffs(++calls) + __builtin_clrsb(++calls) + __builtin_bitreverse8(++calls) > 0 && calls == 3);

    uchar carry8;
    ulong carry64;
    CHECK(__builtin_addcb(255, one, one, &carry8) == 1 && carry8 == 1);
    CHECK(__builtin_addcb(254, 0, one, &carry8) == 255 && carry8 == 0);
    CHECK(__builtin_addcl(-2, one, one, &carry64) == 0 && carry64 == 1);
    CHECK(__builtin_subcl(one, one, one, &carry64) == -1 && carry64 == 1);
    CHECK(__builtin_subcl(5, one, one, &carry64) == 3 && carry64 == 0);

    int narrow;
    ulong wide;
    CHECK(__builtin_sadd_overflow(0x7fffffff, one, &narrow) && narrow == -0x7fffffff - 1);
    CHECK(!__builtin_smul_overflow(-0x8000, 0x10000 * one, &narrow) && narrow == -0x7fffffff - 1);
    CHECK(__builtin_usubl_overflow(0, one, &wide) && wide == -1 && !__builtin_uaddl_overflow(-2, one, &wide));

    char bytes[64] __attribute__((aligned(32)));
    CHECK(__builtin_align_up(bytes + one, 16) == bytes + 16 && __builtin_align_down(bytes + 47, 16 * one) == bytes + 32);
    CHECK(__builtin_is_aligned(bytes + 8 * one, 8) && !__builtin_is_aligned(bytes + one, 2));
    CHECK(__builtin_align_down(-one, 8) == -8 && __builtin_align_up((uchar)(250 * one), 8) == 0);

    long long big = (long long)one << 100, result;
    unsigned long long carry128;
    CHECK(__builtin_clzll(big) == 27 && __builtin_ctzll(big) == 100 && __builtin_popcountll(-big) == 28);
    CHECK(__builtin_ffsll(big) == 101 && __builtin_clrsbll(-big) == 27 && __builtin_parityll(big + 1) == 0);
    CHECK(__builtin_llabs(-big) == big && __builtin_addcll(-1, big, 0, &carry128) == big - 1 && carry128 == 1);
    CHECK(!__builtin_smulll_overflow(-big, 1 << 27, &result) && result == big << 27);
    CHECK(__builtin_smulll_overflow(big, 1 << 27, &result) && __builtin_mul_overflow(big, big, &result) && result == 0);
    CHECK(__builtin_add_overflow(big, one, &narrow) && narrow == 1 && !__builtin_sub_overflow(big, big + 1, &narrow));
    CHECK(!__builtin_mul_overflow(-1UL, -1UL * one, &carry128) && carry128 == 1 - ((unsigned long long)1 << 65));
    CHECK(__builtin_umulll_overflow(-1ULL / 3 + one, 3, &carry128) && !__builtin_umulll_overflow(-1ULL / 3, 3, &carry128));
    CHECK(__builtin_elementwise_min(big, -big) == -big && __builtin_align_up(big + one, 8) == big + 8);

#if __has_builtin(__builtin_clzg)
    CHECK(__builtin_clzg((uchar)one) == 7 && __builtin_ctzg(one - 1u, 99) == 99 && __builtin_popcountg(-1UL) == 64);
#else
    state[1]++;
#endif
}
