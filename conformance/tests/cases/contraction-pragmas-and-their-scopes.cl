/*!
[config]
name: contraction-pragmas-and-their-scopes

[test]
name: each sum is rounded twice, or as mad is
kernel_name: run
arg_in: 0 buffer float[3] 1.000244140625 1.000244140625 -1.00048828125
arg_out: 1 buffer int[9] repeat 1
!*/

/* (1 + 2^-12) squared rounds to 1 + 2^-11, so the sum is 0. Fused, it is 2^-24. */
#define SUM (in[0] * in[1] + in[2])
#define UNFUSED (SUM == 0)
#define AS_MAD (SUM == mad(in[0], in[1], in[2]))

int in_block(global float *in) {
#pragma clang fp contract(off)
    return UNFUSED;
}

int after_block(global float *in) {
    int inner;
    {
        _Pragma("clang fp reassociate(off) contract(off)") inner = UNFUSED;
    }
    return inner && AS_MAD;
}

#pragma clang fp contract(off)

int in_file(global float *in) {
    return UNFUSED;
}

int fast_in_block(global float *in) {
#pragma clang fp contract(fast)
    return AS_MAD;
}

#pragma float_control(precise, on, push)
int precise(global float *in) {
    return AS_MAD;
}
#pragma float_control(pop)

int popped(global float *in) {
    return UNFUSED;
}

#pragma STDC FP_CONTRACT DEFAULT

int standard(global float *in) {
#pragma STDC FP_CONTRACT OFF
    return UNFUSED;
}

kernel void run(global float *in, global int *out) {
    out[0] = in_block(in), out[1] = after_block(in), out[2] = in_file(in), out[3] = fast_in_block(in);
    out[4] = precise(in), out[5] = popped(in), out[6] = standard(in), out[7] = AS_MAD;
    {
#pragma clang fp contract(off)
        float sum = in[2];
        sum += in[0] * in[1];
        out[8] = sum == 0;
    }
}
