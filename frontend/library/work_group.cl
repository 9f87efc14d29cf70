// Work-group collectives. Between two barriers a group's sub-groups run one after another, in order, so each can hand
// a running total to the next.

// Where this sub-group finds the total before it, or one for each lane. Four places take turns, or the compiler would
// take the total for one that the whole group shares.
//@
local void *__running_total(uint sub_group) {
    local ulong __running_totals[4][32];
    return __running_totals[sub_group % 4];
}

// Gives what `x` comes to with the earlier sub-groups' total, and hands on what `total` comes to.
//@ F/T=combinations
$T __carry_$F($T x, $T total) {
    uint id = get_sub_group_id();
    if (id != 0) {
        $T before = *(local $T *)__running_total(id);
        x = __combine_$F(before, x);
        total = __combine_$F(before, total);
    }
    *(local $T *)__running_total(id + 1) = total;
    barrier(CLK_LOCAL_MEM_FENCE);
    return x;
}

// Combines the totals of every lane in every place. The argument only picks the type.
//@ F/T=combinations
$T __gather_totals_$F($T unused) {
    uint width = get_max_sub_group_size(), lane = get_sub_group_local_id();
    if (__local_size() >= 4 * width && __local_size() % width == 0) {
        local $T *a = __running_total(0), *b = __running_total(1), *c = __running_total(2), *d = __running_total(3);
        return sub_group_reduce_$F(__combine_$F(__combine_$F(a[lane], b[lane]), __combine_$F(c[lane], d[lane])));
    }
    $T total = *(local $T *)__running_total(0);
    for (uint at = 1; at < min(4 * width, __local_size()); at++) {
        total = __combine_$F(total, ((local $T *)__running_total(at / width))[at % width]);
    }
    return total;
}

// Each lane of each place keeps its own total, so that a sub-group need not wait for the one just before it. The last
// sub-group combines them. By the time it does so again, all have read the result, so one barrier is enough.
//@ F/T=combinations
$T work_group_reduce_$F($T x) {
    local $T __reduced;
    uint id = get_sub_group_id();
    local $T *total = (local $T *)__running_total(id) + get_sub_group_local_id();
    *total = id < 4 ? x : __combine_$F(*total, x);
    if (id == get_num_sub_groups() - 1) {
        sub_group_barrier(CLK_LOCAL_MEM_FENCE);
        __reduced = __gather_totals_$F(x);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return __reduced;
}

//@ F/T=combinations
$T work_group_scan_inclusive_$F($T x) {
    x = sub_group_scan_inclusive_$F(x);
    return __carry_$F(x, sub_group_broadcast(x, popcount(__ballot(1)) - 1));
}

//@ F/T=combinations
$T work_group_scan_exclusive_$F($T x) {
    $T before = sub_group_scan_exclusive_$F(x);
    return __carry_$F(before, sub_group_broadcast(__combine_$F(before, x), popcount(__ballot(1)) - 1));
}

//@ F/O=any/max,all/min
int work_group_$F(int predicate) {
    return work_group_reduce_$O((int)(predicate != 0));
}

//@ T=numbers
$T work_group_broadcast($T value, size_t x, size_t y, size_t z) {
    local $T __broadcast;
    if (get_local_id(0) == x && get_local_id(1) == y && get_local_id(2) == z) {
        __broadcast = value;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    value = __broadcast;
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}

//@ T=numbers
$T work_group_broadcast($T value, size_t x, size_t y) {
    return work_group_broadcast(value, x, y, (size_t)0);
}

//@ T=numbers
$T work_group_broadcast($T value, size_t x) {
    return work_group_broadcast(value, x, (size_t)0, (size_t)0);
}
