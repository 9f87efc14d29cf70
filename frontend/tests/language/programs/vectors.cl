typedef short shorts __attribute__((ext_vector_type(4)));
typedef struct { char c; float3 v; } Padded;

constant int4 primes = (int4)((int2)(2, 3), 5, 7), doubled = (int4)(1, 2, 3, 4) * 2 + 1;
constant float3 triples[2] = {(float3)(1), {2, 3, 4}};

int4 counted(int *calls) { return (int4)(++*calls); }

kernel void k(global int *state) {
    int one = ONE, calls = 0;
    int4 v = (int4)(1, 2, 3, 4) * one;
    CHECK(SAME((int8)(v.lo, 9, v.wzy, (int2)(one)), (int8)(1, 2, 9, 4, 3, 2, 1, 1)));
    CHECK(SAME((float4)(one), (float4)(1.0f)) && SAME((float2)one, (float2)(1, 1)) && SAME((int4)(v), v));
    CHECK(SAME((int2)((one, 5)), (int2)(5, 5)) && (int4)(5, 6, 7, one).z == 7 && SAME((int4)(5, 6, 7, 8).hi.yx, (int2)(8, 7)));
    CHECK(SAME((int4)(++calls), (int4)(1)) && counted(&calls).y == 2 && counted(&calls)[one] == 3 && calls == 3);
    CHECK(SAME((uchar2)true, (uchar2)(255)) && SAME((int2)(bool)one, (int2)(-1)) && SAME((int2)(true), (int2)(1)) && SAME((int2)(true, false), (int2)(1, 0)));
    CHECK(SAME((int2)(one < 2), (int2)(1)) && SAME(v.xy + (one < 2), (int2)(2, 3)));

    int16 wide = (int16)(v, v + 4, v + 8, v + 12);
    CHECK(SAME(wide.sfA09, (int4)(16, 11, 1, 10)) && SAME(wide.odd.even, (int4)(2, 6, 10, 14)) && wide.hi.lo.S3 == 12);
    CHECK(SAME(v.xxyy, (int4)(1, 1, 2, 2)) && SAME(v.xy.yxyx, (int4)(2, 1, 2, 1)) && v[2] == 3 && v[one] == 2 && v.wz[one] == 3);
    v.wx = v.xw;
    CHECK(SAME(v, (int4)(4, 2, 3, 1)));
    v.hi.yx += (int2)(10, 20), v.y++, v[one - 1] = 0;
    CHECK(SAME(v, (int4)(0, 3, 23, 11)));
    v.even = 7;
    CHECK(SAME(v, (int4)(7, 3, 7, 11)));
    local int4 shared;
    shared = v, shared.wy = (int2)(-1, -2), shared.x *= 2, shared[one + 1]--;
    CHECK(SAME(shared, (int4)(14, -2, 6, -1)) && SAME(shared.zx, (int2)(6, 14)) && (&shared)->w == -1);

    int3 three = (int3)(1, 2, 3) * one;
    three.hi = (int2)(9, 8);
    CHECK(SAME(three, (int3)(1, 2, 9)) && three.hi.x == 9 && SAME(three.even, (int2)(1, 9)) && three.odd.x == 2);
    CHECK(sizeof three == 16 && vec_step(three) == 4 && vec_step(char8) == 8 && vec_step(float) == 1 && sizeof(v.xyz) == 16);
    CHECK(sizeof(Padded) == 32 && __alignof__(char3) == 4 && __alignof__(double16) == 128 && HAS_TYPE((shorts)(1), short4));
    CHECK(SAME(as_int3(v), v.xyz) && SAME(as_int4(three).xyz, three) && as_long2(three).x == 0x200000001);
    CHECK(SAME(as_uchar4(0x04030201 * one), (uchar4)(1, 2, 3, 4)) && as_float(0x3f800000 * one) == 1 && as_int(as_char3(one)) % 256 == 1);

    CHECK(SAME(v < 7, (int4)(0, -1, 0, 0)) && SAME(!(v - 7), (int4)(-1, 0, -1, 0)) && SAME(7 >= v, (int4)(-1, -1, -1, 0)));
    CHECK(HAS_TYPE((uchar2)(1) == (uchar2)(1), char2) && HAS_TYPE((double2)(1) < 2, long2) && HAS_TYPE(!(float3)(1), int3));
    CHECK(SAME((v - 7) && (v - 3), (int4)(0, 0, 0, -1)) && SAME((v - 7) || 0, (int4)(0, -1, 0, -1)));
    CHECK(SAME((int4)(1, -1, 0, INT_MIN) * one ? v : 0, (int4)(0, 3, 0, 11)));
    CHECK(SAME(v > 5 ? 1.0f : 2.0f, (float4)(1, 2, 1, 1)) && SAME(one ? v : 0, v));
    CHECK(SAME((uint2)(1, 0x80000000) * one ? 1 : 2, (int2)(2, 1)));
    char2 small = (char2)(127, -128) * (char)one;
    CHECK(SAME(small + (char)1, (char2)(-128, -127)) && SAME(small >> 9, (char2)(63, -64)) && SAME(~small, small.yx));
    CHECK(SAME((uchar2)(1, 3) << (uchar2)(7, 8) * (uchar)one, (uchar2)(128, 3)) && SAME(small / (char)2, (char2)(63, -64)));
    small++;
    CHECK(SAME(small, (char2)(-128, -127)) && SAME(-v.xy, (int2)(-7, -3)) && SAME(v % 4, (int4)(3)));

    float4 braced = {1, v.x, 3, 4}, joined = {braced.wz, braced.xy}, filled = one;
    CHECK(SAME(joined, (float4)(4, 3, 1, 7)) && SAME(filled, (float4)(1)) && SAME(((int2){one, 2}), (int2)(1, 2)));
    CHECK(primes[one] == 3 && SAME(doubled, (int4)(3, 5, 7, 9)) && triples[one].z == 4 && triples[one - 1].z == 1);
}
