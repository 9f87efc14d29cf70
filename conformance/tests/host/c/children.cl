// The kernels of children.c, which builds them both from this and from Clang's SPIR-V.

typedef struct { char tag; long value; } Packet;

kernel void produce(global int *out, write_only pipe Packet packets) {
    Packet packet = {7, get_global_id(0)};
    if (write_pipe(packets, &packet)) atomic_inc(out);
}

kernel void consume(global int *out, read_only pipe Packet packets) {
    Packet packet;
    if (read_pipe(packets, &packet)) atomic_inc(out + 1);
    else atomic_add(out + 2, packet.tag), atomic_inc(out + 4 + packet.value);
    out[3] = get_pipe_max_packets(packets);
}

// Each group's packets stay together and in order.
kernel void produce_together(global int *out, write_only pipe Packet packets) {
    reserve_id_t place = work_group_reserve_write_pipe(packets, get_local_size(0));
    Packet packet = {0, get_global_id(0)};
    if (!is_valid_reserve_id(place) || write_pipe(packets, place, get_local_id(0), &packet)) atomic_inc(out);
    work_group_commit_write_pipe(packets, place);
}

kernel void consume_fours(global int *out, read_only pipe Packet packets) {
    reserve_id_t place = reserve_read_pipe(packets, 4);
    Packet first, last;
    if (!is_valid_reserve_id(place)) return;
    read_pipe(packets, place, 0, &first), read_pipe(packets, place, 3, &last);
    commit_read_pipe(packets, place);
    atomic_add(out + 1, first.value % 4 == 0 && last.value == first.value + 3);
}

#define LATER CLK_ENQUEUE_FLAGS_WAIT_KERNEL
#define ONE ndrange_1D(1)

// The children see the parent's writes, and get local memory and a range of their own.
kernel void fan_out(global int *out) {
    int id = get_global_id(0);
    out[id] = id;
    void (^child)(local void *) = ^(local void *memory) {
        local int *tile = memory;
        tile[get_local_id(0)] = out[id] + get_global_id(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        out[8 + 8 * id + get_global_id(0) - 100] = tile[3 - get_local_id(0)];
    };
    enqueue_kernel(get_default_queue(), LATER, ndrange_1D(100, 8, 4), child, 16u);
}

// Appends the digits 1 to 4, although they are enqueued in another order.
kernel void in_order(global int *out, queue_t queue) {
    clk_event_t gate = create_user_event(), first, both, third;
    enqueue_kernel(queue, LATER, ONE, 1, &gate, &first, ^{
        *out = *out * 10 + 2;
        enqueue_kernel(queue, LATER, ONE, ^{ *out = *out * 10 + 3; });
    });
    enqueue_marker(queue, 1, &first, &both);
    enqueue_kernel(queue, LATER, ONE, 1, &both, &third, ^{ *out = *out * 10 + 4; });
    capture_event_profiling_info(first, CLK_PROFILING_COMMAND_EXEC_TIME, out + 2);
    enqueue_kernel(queue, LATER, ONE, ^{
        *out = 1;
        set_user_event_status(gate, CL_COMPLETE);
        release_event(gate);
    });
    out[1] = is_valid_event(third);
    release_event(first), release_event(both), release_event(third);
}

kernel void overfill(global int *out, queue_t queue) {
    int status;
    while (!(status = enqueue_kernel(queue, LATER, ONE, ^{ atomic_inc(out + 1); }))) out[0]++;
    out[2] = status;
}

kernel void never_ready(global int *out, queue_t queue) {
    clk_event_t gate = create_user_event();
    enqueue_kernel(queue, LATER, ONE, 1, &gate, NULL, ^{ *out = 1; });
    set_user_event_status(gate, -1);
}

kernel void nest(global int *out, int depth) {
    ++*out;
    if (depth) enqueue_kernel(get_default_queue(), LATER, ONE, ^{ nest(out, depth - 1); });
}
