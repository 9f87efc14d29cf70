// What GCC's and Clang's atomic built-ins do, at every width. Each has the built-in's order and scope, and gives the
// old value.

// The value that an operation leaves.
//@ T=integers F=add,sub,and,or,xor,min,max
$T __after_$F($T old, $T operand) = __ir_$F;

//@ T=integers
$T __after_nand($T old, $T operand) {
    return ~(old & operand);
}

//@ T=reals F/V=add/__ir_add,sub/__ir_sub,min/fmin,max/fmax
$T __after_$F($T old, $T operand) {
    return $V(old, operand);
}

//@ T=unsigned
$T __after_xchg($T old, $T operand) {
    return operand;
}

// The IR has an operation for integers of I bits or more. Any other compares and exchanges until nothing has come
// between, in the loop that code generation knows never to wait for another work-item.
//@ T=numbers U=T.unsigned B=T.bits R=T.real S=writable F/I=add/32,sub/32,and/32,or/32,xor/32,min/32,max/32,xchg/8,nand/128
$T __atomically_$F(volatile $S $T *to, $T operand) {
#if $B >= $I && !$R
    return __ir_atomic_$F(to, operand);
#else
    volatile $S $U *bits = (volatile $S $U *)to;
    $U seen = *bits, expected;
    do {
        expected = seen;
        seen = __ir_atomic_cmpxchg(bits, expected, as_$U(__after_$F(as_$T(expected), operand)));
    } while (seen != expected);
    return as_$T(seen);
#endif
}

//@ T=unsigned S=writable
$T __atomically_compare_exchange(volatile $S $T *to, $T expected, $T desired) = __ir_atomic_cmpxchg;

// Checked mode sees an order only between work-items that have both updated something atomically.
//@ T=unsigned S=writable
$T __atomically_load(volatile $S $T *from, uint order) {
#ifdef __CHECKED
    if (order != memory_order_relaxed) {
        return __atomically_or(from, ($T)0);
    }
#endif
    return *from;
}

// Checked mode would take a plain store for a race.
//@ T=unsigned S=writable
void __atomically_store(volatile $S $T *to, $T value, uint order) {
#ifndef __CHECKED
    if (order != memory_order_seq_cst) {
        *to = value;
        return;
    }
#endif
    __atomically_xchg(to, value);
}
