// Vector loads and stores, and copies by a whole work-group.

//@ T=numbers N=vectors S=spaces
$T$N vload$N(size_t offset, const $S $T *from) {
    return __ir_load$N(from + offset * $N);
}

//@ T=numbers N=vectors S=writable
void vstore$N($T$N data, size_t offset, $S $T *to) {
    __ir_store(to + offset * $N, data);
}

// In the aligned forms, three halves take the room of four.
//@ N=widths L=N.lanes A/P=_/0,a/1 S=spaces
float$N vload$A_half$N(size_t offset, const $S half *from) {
    return __ir_to_float(__ir_load$N(from + offset * ($L + ($L == 3) * $P)));
}

//@ T=floats N=widths L=N.lanes A/P=_/0,a/1 R=_,_rte,_rtz,_rtp,_rtn S=writable
void vstore$A_half$N$R($T$N data, size_t offset, $S half *to) {
    __ir_store(to + offset * ($L + ($L == 3) * $P), convert_half$N$R(data));
}

// Each work-item copies its share at once, so waiting is a barrier. Three components are copied as four.
//@ T=numbers N/W=_/_,2/2,3/4,4/4,8/8,16/16 D/S/X/Y=local/global/1/stride,global/local/stride/1
event_t async_work_group_strided_copy($D $T$N *to, const $S $T$N *from, size_t count, size_t stride, event_t event) {
    size_t items = get_local_size(0) * get_local_size(1) * get_local_size(2);
    for (size_t i = get_local_linear_id(); i < count; i += items) {
        (($D $T$W *)to)[i * $X] = ((const $S $T$W *)from)[i * $Y];
    }
    return event;
}

//@ T=numbers N=widths D/S=local/global,global/local
event_t async_work_group_copy($D $T$N *to, const $S $T$N *from, size_t count, event_t event) {
    return async_work_group_strided_copy(to, from, count, (size_t)1, event);
}

//@
void wait_group_events(int count, private event_t *events) = __ir_barrier;

//@ T=numbers N=widths
void prefetch(const global $T$N *from, size_t count) = __ir_nothing;
