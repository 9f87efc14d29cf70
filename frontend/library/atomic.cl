// The atomic functions of OpenCL C 1.x. Only those named `atom_` take 64 bits.

//@ P/T=atomic/int,atomic/uint,atom/int,atom/uint,atom/long,atom/ulong S=global,local F=add,sub,and,or,xor,min,max,xchg
$T $P_$F(volatile $S $T *to, $T operand) = __ir_atomic_$F;

//@ P/T=atomic/int,atomic/uint,atom/int,atom/uint,atom/long,atom/ulong S=global,local
$T $P_cmpxchg(volatile $S $T *to, $T expected, $T desired) = __ir_atomic_cmpxchg;

//@ P/T=atomic/int,atomic/uint,atom/int,atom/uint,atom/long,atom/ulong S=global,local F/O=inc/add,dec/sub
$T $P_$F(volatile $S $T *to) {
    return __ir_atomic_$O(to, ($T)1);
}

//@ P=atomic,atom S=global,local
float $P_xchg(volatile $S float *to, float operand) = __ir_atomic_xchg;
