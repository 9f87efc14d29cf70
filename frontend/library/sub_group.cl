// Sub-group functions. Code generation settles the width, and then unrolls the loops over it.

//@
uint get_max_sub_group_size(void) = __ir_sub_group_width;

//@
uint get_sub_group_id(void) = __ir_sub_group_id;

//@
uint get_sub_group_local_id(void) = __ir_sub_group_lane;

//@ F=local_size,enqueued_local_size
uint __$F(void) {
    return (uint)get_$F(0) * (uint)get_$F(1) * (uint)get_$F(2);
}

//@ F/S=num_sub_groups/local_size,enqueued_num_sub_groups/enqueued_local_size
uint get_$F(void) {
    return (__$S() + get_max_sub_group_size() - 1) / get_max_sub_group_size();
}

//@
uint get_sub_group_size(void) {
    uint width = get_max_sub_group_size();
    return __local_size() % width == 0 ? width : min(width, __local_size() - get_sub_group_id() * width);
}

// Other groups see the accesses in order if the scope is wider than this group.
//@
void sub_group_barrier(uint flags, uint scope) {
    __ir_sub_group_barrier();
    if (flags != CLK_LOCAL_MEM_FENCE && scope != memory_scope_sub_group && scope != memory_scope_work_group) {
        __ir_fence();
    }
}

//@
void sub_group_barrier(uint flags) = __ir_sub_group_barrier;

// Votes.

//@
uint __ballot(int predicate) = __ir_sub_group_ballot;

//@ F=sub_group_any,sub_group_non_uniform_any
int $F(int predicate) {
    return __ballot(predicate) != 0;
}

//@ F=sub_group_all,sub_group_non_uniform_all
int $F(int predicate) {
    return __ballot(!predicate) == 0;
}

//@
int sub_group_elect(void) {
    return get_sub_group_local_id() == __ir_ctz(__ballot(1));
}

//@ T=numbers
int sub_group_non_uniform_all_equal($T x) {
    return sub_group_all(x == sub_group_broadcast_first(x));
}

// Ballots, whose bits are all in the first component.

//@
uint4 sub_group_ballot(int predicate) {
    return (uint4)(__ballot(predicate), 0, 0, 0);
}

//@
uint __lanes_below(uint lane) {
    return lane < 32 ? (1u << lane) - 1 : ~0u;
}

//@
uint __every_lane(void) {
    return __lanes_below(get_max_sub_group_size());
}

//@ F/L/H=eq/lane/next,ge/lane/width,gt/next/width,le/0/next,lt/0/lane
uint4 get_sub_group_$F_mask(void) {
    uint lane = get_sub_group_local_id(), next = lane + 1, width = get_max_sub_group_size();
    return (uint4)(__lanes_below($H) & ~__lanes_below($L), 0, 0, 0);
}

//@
int sub_group_ballot_bit_extract(uint4 ballot, uint lane) {
    return ballot.x >> lane & 1;
}

//@
int sub_group_inverse_ballot(uint4 ballot) {
    return (ballot.x & get_sub_group_eq_mask().x) != 0;
}

//@
uint sub_group_ballot_bit_count(uint4 ballot) {
    return popcount(ballot.x & __every_lane());
}

//@ F/M=inclusive/le,exclusive/lt
uint sub_group_ballot_$F_scan(uint4 ballot) {
    return popcount(ballot.x & get_sub_group_$M_mask().x);
}

//@
uint sub_group_ballot_find_lsb(uint4 ballot) {
    return __ir_ctz(ballot.x & __every_lane());
}

//@
uint sub_group_ballot_find_msb(uint4 ballot) {
    return 31 - clz(ballot.x & __every_lane());
}

// Exchanges.

//@ F=non_uniform_broadcast,shuffle T=numbers N=widths
$T$N sub_group_$F($T$N x, uint lane) = __ir_sub_group_shuffle;

// It stays a call for checked mode, since only this one needs the whole sub-group.
//@ T=numbers N=widths
$T$N sub_group_broadcast($T$N x, uint lane) {
    return sub_group_shuffle(x, lane);
}

//@ T=numbers N=widths
$T$N sub_group_broadcast_first($T$N x) {
    return sub_group_shuffle(x, __ir_ctz(__ballot(1)));
}

//@ F/O=xor/^,up/-,down/+ T=numbers N=widths
$T$N sub_group_shuffle_$F($T$N x, uint by) {
    return sub_group_shuffle(x, get_sub_group_local_id() $O by);
}

//@ T=numbers N=widths
$T$N sub_group_rotate($T$N x, int by) {
    return sub_group_shuffle_down(x, (uint)by);
}

//@ T=numbers N=widths
$T$N sub_group_clustered_rotate($T$N x, int by, uint cluster) {
    uint lane = get_sub_group_local_id();
    return sub_group_shuffle(x, bitselect(lane, lane + by, cluster - 1));
}
