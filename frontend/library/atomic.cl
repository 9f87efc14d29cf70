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

// C11's atomics. Each takes its order and scope from its call, as README.md says. A store that may be sequentially
// consistent is an exchange. None is a bare intrinsic: checked mode reads orders from calls.

//@ T=int,uint,long,ulong,half,floats S=writable
void atomic_init(volatile $S $T *to, $T value) {
    *to = value;
}

//@ T=int,uint,long,ulong,half,floats S=writable
$T atomic_load(const volatile $S $T *from) {
    return *from;
}

//@ T=int,uint,long,ulong,half,floats S=writable
$T atomic_load_explicit(const volatile $S $T *from, uint order) {
    return *from;
}

//@ T=int,uint,long,ulong,half,floats S=writable
$T atomic_load_explicit(const volatile $S $T *from, uint order, uint scope) {
    return *from;
}

//@ T=int,uint,long,ulong,half,floats S=writable
void atomic_store(volatile $S $T *to, $T value) {
    __ir_atomic_xchg(to, value);
}

// Checked mode would take a plain store for a race.
//@ T=int,uint,long,ulong,half,floats S=writable
void atomic_store_explicit(volatile $S $T *to, $T value, uint order) {
#ifndef __CHECKED
    if (order != memory_order_seq_cst) {
        *to = value;
        return;
    }
#endif
    __ir_atomic_xchg(to, value);
}

//@ T=int,uint,long,ulong,half,floats S=writable
void atomic_store_explicit(volatile $S $T *to, $T value, uint order, uint scope) {
    atomic_store_explicit(to, value, order);
}

//@ T=int,uint,long,ulong,half,floats S=writable
$T atomic_exchange(volatile $S $T *to, $T operand) {
    return __ir_atomic_xchg(to, operand);
}

//@ T=int,uint,long,ulong S=writable F=add,sub,and,or,xor,min,max
$T atomic_fetch_$F(volatile $S $T *to, $T operand) {
    return __ir_atomic_$F(to, operand);
}

// The loop has the shape that code generation knows never to wait for another work-item.
//@ T/W=half/float,float/float,double/double U=T.unsigned S=writable F/V=add/__ir_add,sub/__ir_sub,min/fmin,max/fmax
$T atomic_fetch_$F(volatile $S $T *to, $T operand) {
    volatile $S $U *bits = (volatile $S $U *)to;
    $U seen = *bits, expected;
    do {
        expected = seen;
        seen = __ir_atomic_cmpxchg(bits, expected, as_$U(($T)$V(($W)as_$T(expected), ($W)operand)));
    } while (seen != expected);
    return as_$T(seen);
}

//@ T=int,uint,long,ulong S=writable F=and,or,xor
$T atomic_fetch_$F_explicit(volatile $S $T *to, $T operand, uint order) {
    return __ir_atomic_$F(to, operand);
}

//@ T=int,uint,long,ulong S=writable F=and,or,xor
$T atomic_fetch_$F_explicit(volatile $S $T *to, $T operand, uint order, uint scope) {
    return __ir_atomic_$F(to, operand);
}

//@ T=int,uint,long,ulong,half,floats S=writable F=exchange,fetch_add,fetch_sub,fetch_min,fetch_max
$T atomic_$F_explicit(volatile $S $T *to, $T operand, uint order) {
    return atomic_$F(to, operand);
}

//@ T=int,uint,long,ulong,half,floats S=writable F=exchange,fetch_add,fetch_sub,fetch_min,fetch_max
$T atomic_$F_explicit(volatile $S $T *to, $T operand, uint order, uint scope) {
    return atomic_$F(to, operand);
}

//@ T=int,uint,long,ulong,half,floats U=T.unsigned S=writable E=writable F=strong,weak
bool atomic_compare_exchange_$F(volatile $S $T *to, $E $T *expected, $T desired) {
    $T wanted = *expected, found = __ir_atomic_cmpxchg(to, wanted, desired);
    bool is_same = as_$U(found) == as_$U(wanted);
    if (!is_same) {
        *expected = found;
    }
    return is_same;
}

//@ T=int,uint,long,ulong,floats S=writable E=writable F=strong,weak
bool atomic_compare_exchange_$F_explicit(volatile $S $T *to, $E $T *expected, $T desired, uint success, uint failure) {
    return atomic_compare_exchange_strong(to, expected, desired);
}

//@ T=int,uint,long,ulong,floats S=writable E=writable F=strong,weak
bool atomic_compare_exchange_$F_explicit(volatile $S $T *to, $E $T *expected, $T desired, uint success, uint failure,
                                         uint scope) {
    return atomic_compare_exchange_strong(to, expected, desired);
}

//@ S=writable
bool atomic_flag_test_and_set(volatile $S int *flag) {
    return __ir_atomic_xchg(flag, 1);
}

//@ S=writable
bool atomic_flag_test_and_set_explicit(volatile $S int *flag, uint order) {
    return __ir_atomic_xchg(flag, 1);
}

//@ S=writable
bool atomic_flag_test_and_set_explicit(volatile $S int *flag, uint order, uint scope) {
    return __ir_atomic_xchg(flag, 1);
}

//@ S=writable
void atomic_flag_clear(volatile $S int *flag) {
    atomic_store(flag, 0);
}

//@ S=writable
void atomic_flag_clear_explicit(volatile $S int *flag, uint order) {
    atomic_store_explicit(flag, 0, order);
}

//@ S=writable
void atomic_flag_clear_explicit(volatile $S int *flag, uint order, uint scope) {
    atomic_store_explicit(flag, 0, order);
}

//@
void atomic_work_item_fence(uint flags, uint order, uint scope) {
    if (order != memory_order_relaxed) {
        mem_fence(flags);
    }
}
