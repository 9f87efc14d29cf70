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

// The C11 forms that OpenCL C 3.0 requires. Each is sequentially consistent, whatever order and scope it is given.

//@ T=int,uint,long,ulong,float,double S=global,local
void atomic_init(volatile $S $T *to, $T value) {
    *to = value;
}

// Stores are locked exchanges, so on x86 a plain load is enough.
//@ T=int,uint,long,ulong,float,double S=global,local
$T atomic_load_explicit(volatile $S $T *from, uint order, uint scope) {
    return *from;
}

//@ T=int,uint,long,ulong,float,double S=global,local
void atomic_store_explicit(volatile $S $T *to, $T value, uint order, uint scope) {
    __ir_atomic_xchg(to, value);
}

//@ T=int,uint,long,ulong,float,double S=global,local
$T atomic_exchange_explicit(volatile $S $T *to, $T value, uint order, uint scope) {
    return __ir_atomic_xchg(to, value);
}

//@ T=int,uint,long,ulong,float,double U=T.unsigned S=global,local E=writable F=strong,weak
bool atomic_compare_exchange_$F_explicit(volatile $S $T *to, $E $T *expected, $T desired, uint success, uint failure,
                                         uint scope) {
    $T wanted = *expected, found = __ir_atomic_cmpxchg(to, wanted, desired);
    if (as_$U(found) == as_$U(wanted)) {
        return true;
    }
    *expected = found;
    return false;
}

//@ T=int,uint,long,ulong S=global,local F=add,sub,and,or,xor,min,max
$T atomic_fetch_$F_explicit(volatile $S $T *to, $T operand, uint order, uint scope) {
    return __ir_atomic_$F(to, operand);
}

//@ S=global,local
bool atomic_flag_test_and_set_explicit(volatile $S int *flag, uint order, uint scope) {
    return __ir_atomic_xchg(flag, 1);
}

//@ S=global,local
void atomic_flag_clear_explicit(volatile $S int *flag, uint order, uint scope) {
    __ir_atomic_xchg(flag, 0);
}

//@
void atomic_work_item_fence(uint flags, uint order, uint scope) {
    mem_fence(flags);
}
