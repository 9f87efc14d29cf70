#define ALL(test) (__builtin_reduce_and(test) == -1)

kernel void k(global int *state) {
    int4 x = (int4)(3, -7, 0x7fffffff, 2) * ONE;
    uchar3 small = (uchar3)(200, 100, 3) * (uchar)ONE;
    float4 y = (float4)(-1.5f, 2.5f, __builtin_nanf(""), 0.25f) * ONE;
    CHECK(__builtin_reduce_max(x) == 0x7fffffff && __builtin_reduce_min(x) == -7 && __builtin_reduce_max(small) == 200);
    CHECK(__builtin_reduce_add(small) == 47 && __builtin_reduce_mul(x.xyw) == -42 && __builtin_reduce_xor(x.xw) == 1);
    CHECK(__builtin_reduce_or(small) == 239 && __builtin_reduce_max(y) == 2.5f && __builtin_reduce_min(y) == -1.5f);
    CHECK(HAS_TYPE(__builtin_reduce_add(small), uchar) && HAS_TYPE(__builtin_elementwise_max(small.x, small.y), int));
    CHECK(ALL(__builtin_elementwise_abs(x) == (int4)(3, 7, 0x7fffffff, 2)) && __builtin_elementwise_abs(y).x == 1.5f);
    CHECK(ALL(__builtin_elementwise_max(small, small.zyx) == (uchar3)(200, 100, 200)));
    CHECK(ALL(__builtin_elementwise_min(y, y.wzyx) == (float4)(-1.5f, 2.5f, 2.5f, -1.5f)));
    CHECK(ALL(__builtin_elementwise_add_sat(x, x) == (int4)(6, -14, 0x7fffffff, 4)));
    CHECK(ALL(__builtin_elementwise_sub_sat(small, small.zyx) == (uchar3)(197, 0, 0)));
    CHECK(ALL(__builtin_elementwise_roundeven(y.xy) == (float2)(-2, 2)) && __builtin_elementwise_trunc(y.x) == -1);
    CHECK(ALL(__builtin_elementwise_ceil(y.xw) == (float2)(-1, 1)) && __builtin_elementwise_floor(y).y == 2);
    CHECK(ALL(__builtin_shufflevector(x, (int4)(3, 5, 0, 0)) == x.wyxx));
    char __attribute__((ext_vector_type(128))) many = (char)ONE;
    CHECK(__builtin_reduce_add(__builtin_shufflevector(many, many + many, 0, 127, 128, 255)) == 6);
#if __has_builtin(__builtin_elementwise_maximum)
    CHECK(__builtin_isnan(__builtin_reduce_maximum(y)) && __builtin_reduce_minimum(y.xyw) == -1.5f);
    CHECK(__builtin_signbit(__builtin_elementwise_minimum(0.0f, -0.0f)) && __builtin_vectorelements(small) == 3);
    CHECK(ALL(__builtin_elementwise_bitreverse(small) == (uchar3)(19, 38, 192)) && __builtin_elementwise_sqrt(y).w == 0.5f);
    CHECK(__builtin_elementwise_fma(y, y, y).y == 8.75f && __builtin_elementwise_popcount(x).y == 30);
    CHECK(__builtin_elementwise_canonicalize(y).x == -1.5f && __builtin_elementwise_copysign(y, -y).x == 1.5f);
#else
    state[1] += 5;
#endif
}
