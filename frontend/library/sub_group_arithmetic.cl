// Reductions and scans in a sub-group.

//@ F/O=add/+,mul/* T=numbers
$T __combine_$F($T x, $T y) {
    return x $O y;
}

//@ F/O=and/&,or/|,xor/^ T=integers
$T __combine_$F($T x, $T y) {
    return x $O y;
}

//@ F=min,max T=integers
$T __combine_$F($T x, $T y) = __ir_$F;

//@ F=min,max T=reals
$T __combine_$F($T x, $T y) {
    return f$F(x, y);
}

//@ F/I=add/0,mul/1 T=numbers
$T __identity_$F($T x) {
    return $I;
}

//@ F/I=and/-1,or/0,xor/0 T=integers
$T __identity_$F($T x) {
    return ($T)$I;
}

//@ T=integers H=T.max
$T __identity_min($T x) {
    return $H;
}

//@ T=integers L=T.min
$T __identity_max($T x) {
    return $L;
}

//@ F/S=min/+,max/- T=reals
$T __identity_$F($T x) {
    return $S INFINITY;
}

// Every work-item of the sub-group takes part in these, so the active lanes are the first ones.

//@ F/T=combinations
$T sub_group_reduce_$F($T x) {
    uint size = popcount(__ballot(1));
    for (uint step = get_max_sub_group_size() / 2; step > 0; step /= 2) {
        $T both = __combine_$F(x, sub_group_shuffle_xor(x, step));
        x = (get_sub_group_local_id() ^ step) < size ? both : x;
    }
    return sub_group_broadcast(x, 0u);
}

//@ F/T=combinations
$T sub_group_scan_inclusive_$F($T x) {
    for (uint step = 1; step < get_max_sub_group_size(); step *= 2) {
        $T both = __combine_$F(sub_group_shuffle_up(x, step), x);
        x = get_sub_group_local_id() >= step ? both : x;
    }
    return x;
}

//@ F/T=combinations
$T sub_group_scan_exclusive_$F($T x) {
    $T before = sub_group_shuffle_up(sub_group_scan_inclusive_$F(x), 1u);
    return get_sub_group_local_id() == 0 ? __identity_$F(x) : before;
}

// Any lanes may take part in the rest. Each links to the one before it among `lanes`, and every step doubles the links.
//@ F/T=combinations
$T __scan_among_$F($T x, uint lanes, uint span) {
    int link = 31 - clz(lanes & __lanes_below(get_sub_group_local_id()));
    for (uint step = 1; step < span; step *= 2) {
        $T both = __combine_$F(sub_group_shuffle(x, (uint)link), x);
        int further = sub_group_shuffle(link, (uint)link);
        x = link >= 0 ? both : x;
        link = link >= 0 ? further : link;
    }
    return x;
}

//@ F/T=combinations
$T sub_group_non_uniform_scan_inclusive_$F($T x) {
    return __scan_among_$F(x, __ballot(1), get_max_sub_group_size());
}

//@ F/T=combinations
$T sub_group_non_uniform_scan_exclusive_$F($T x) {
    uint earlier = __ballot(1) & __lanes_below(get_sub_group_local_id());
    $T before = sub_group_shuffle(sub_group_non_uniform_scan_inclusive_$F(x), 31 - clz(earlier));
    return earlier != 0 ? before : __identity_$F(x);
}

//@ F/T=combinations
$T sub_group_non_uniform_reduce_$F($T x) {
    return sub_group_shuffle(sub_group_non_uniform_scan_inclusive_$F(x), 31 - clz(__ballot(1)));
}

//@ F/T=combinations
$T sub_group_clustered_reduce_$F($T x, uint cluster) {
    uint lanes = __ballot(1) & __lanes_below(cluster) << (get_sub_group_local_id() & -cluster);
    return sub_group_shuffle(__scan_among_$F(x, lanes, min(cluster, get_max_sub_group_size())), 31 - clz(lanes));
}

//@ G=sub_group,sub_group_non_uniform,work_group K=reduce,scan_inclusive,scan_exclusive F=and,or,xor
int $G_$K_logical_$F(int predicate) {
    return $G_$K_$F((int)(predicate != 0)) & 1;
}

//@ F=and,or,xor
int sub_group_clustered_reduce_logical_$F(int predicate, uint cluster) {
    return sub_group_clustered_reduce_$F((int)(predicate != 0), cluster);
}
