// Pipes. The IR's `abi::Pipe` has the layout.
//
// A packet's slot has a state, which counts its writes and reads. So in each lap of the ring a writer finds it at twice the
// lap, and a reader at one more. A reservation is its number of packets and its first slot, or all ones.

//@
uint __pipe_capacity(global void *ring) {
    return ((global uint *)ring)[1];
}

//@
volatile global ulong *__pipe_cursor(global void *ring, uint is_reader) {
    return (global ulong *)ring + 8 + 8 * is_reader;
}

//@
volatile global uint *__pipe_state(global void *ring, ulong position) {
    return (global uint *)ring + 48 + position % __pipe_capacity(ring);
}

//@
uint __pipe_packets(global void *ring) {
    ulong read = atomic_load(__pipe_cursor(ring, 1));
    return min(atomic_load(__pipe_cursor(ring, 0)) - read, (ulong)__pipe_capacity(ring));
}

//@
bool is_valid_reserve_id(ulong reservation) {
    return reservation + 1 > 1;
}

//@
ulong __pipe_reserve(global void *ring, uint count, uint is_reader) {
    uint capacity = __pipe_capacity(ring);
    volatile global ulong *cursor = __pipe_cursor(ring, is_reader);
    for (ulong first = atomic_load(cursor); count - 1 < capacity;) {
        ulong end = first;
        while (end < first + count && atomic_load(__pipe_state(ring, end)) == (uint)(end / capacity) * 2 + is_reader) {
            end++;
        }
        int has_all = end == first + count;
        // If the cursor has not moved, those states were not another's.
        if (atomic_compare_exchange_strong(cursor, &first, has_all ? end : first)) {
            return has_all ? upsample(count, (uint)(first % capacity)) : ~0ul;
        }
    }
    return ~0ul;
}

//@
void __pipe_commit(global void *ring, ulong reservation) {
    for (ulong index = 0; is_valid_reserve_id(reservation) && index < reservation >> 32; index++) {
        atomic_fetch_add(__pipe_state(ring, (uint)reservation + index), 1u);
    }
}

//@
ulong __pipe_work_group_reserve(global void *ring, uint count, uint is_reader) {
    ulong reservation = get_local_linear_id() == 0 ? __pipe_reserve(ring, count, is_reader) : 0;
    return work_group_broadcast(reservation, (size_t)0);
}

//@
ulong __pipe_sub_group_reserve(global void *ring, uint count, uint is_reader) {
    return sub_group_broadcast_first(sub_group_elect() ? __pipe_reserve(ring, count, is_reader) : 0);
}

//@ G/I=work_group/get_local_linear_id,sub_group/get_sub_group_local_id
void __pipe_$G_commit(global void *ring, ulong reservation) {
    $G_barrier(CLK_GLOBAL_MEM_FENCE);
    if ($I() == 0) {
        __pipe_commit(ring, reservation);
    }
}

// Null unless the reservation has such a packet, of so many bytes.
//@
global uchar *__pipe_packet(global void *ring, ulong reservation, uint index, uint bytes) {
    ulong capacity = __pipe_capacity(ring), stride = *(global uint *)ring;
    global uchar *packets = (global uchar *)ring + 192 + 4 * capacity;
    int exists = is_valid_reserve_id(reservation) && index < reservation >> 32 && bytes <= stride;
    return exists ? packets + ((ulong)(uint)reservation + index) % capacity * stride : 0;
}

//@ F/Q/T/S=read/_/own/slot,write/const/slot/own
int __pipe_$F(global void *ring, ulong reservation, uint index, $Q private void *own, uint bytes) {
    global uchar *slot = __pipe_packet(ring, reservation, index, bytes);
    if (slot) {
        __builtin_memcpy($T, $S, bytes);
    }
    return slot ? 0 : -1;
}

//@ F/Q/R=read/_/1,write/const/0
int __pipe_$F(global void *ring, $Q private void *own, uint bytes) {
    ulong reservation = bytes <= *(global uint *)ring ? __pipe_reserve(ring, 1u, $Ru) : ~0ul;
    int status = __pipe_$F(ring, reservation, 0u, own, bytes);
    __pipe_commit(ring, reservation);
    return status;
}
