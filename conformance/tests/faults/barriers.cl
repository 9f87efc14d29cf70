//@ barrier_in_a_branch
kernel void k(global int *a, int n) {
    if (ID < n - 6 * FAULT) barrier(CLK_LOCAL_MEM_FENCE);
//                          ^ error: barrier divergence: only 10 of the group's 16 work-items reach this barrier
//| work-item 10 finishes without reaching it
    a[ID] = 1;
}

//@ return_before_a_barrier 16 8
kernel void k(global int *a) {
    if (ID < 8 + FAULT) return;
    barrier(CLK_LOCAL_MEM_FENCE);
//  ^ error: barrier divergence: only 7 of the group's 8 work-items
//| by work-item 9, local id 1 in group 1
    a[ID] = 1;
}

//@ two_barriers 16 8
kernel void k(global int *a) {
    if (ID < 8 - FAULT) {
        barrier(CLK_LOCAL_MEM_FENCE);
//      ^ error: barrier divergence: only 7 of
    } else {
        barrier(CLK_LOCAL_MEM_FENCE);
//      ^ note: work-item 7 waits at this barrier instead
    }
}

//@ one_barrier_by_two_calls 16 8
void meet(void) { barrier(CLK_LOCAL_MEM_FENCE); }
//                ^ error: barrier divergence
//| work-item 7 reaches it through another call
kernel void k(global int *a) {
    if (ID < 8 - FAULT) meet(); else meet();
}

//@ uneven_loop
kernel void k(global int *a, int n) {
    for (int i = ID; i < 2 * n - FAULT; i += 16) barrier(CLK_LOCAL_MEM_FENCE);
//                                               ^ error: barrier divergence: only 15 of
}

//@ write_then_read
kernel void k(global int *a) {
    local int tile[16];
    tile[ID] = ID;
//  ^ error: data race on local memory: write of 4 bytes
//| by work-item 1,
//| at offset 4 of local variable 'tile'
    if (!FAULT) barrier(CLK_LOCAL_MEM_FENCE);
    a[ID] = tile[(ID + 1) % 16];
//          ^ note: it races with this read by work-item 0
//| no barrier lies between them
}

//@ reduction
kernel void k(global int *a, local int *scratch) {
    scratch[ID] = a[ID];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = 8; step > 0; step /= 2) {
        if (ID < step) scratch[ID] += scratch[ID + step];
//                     ^ error: data race on local memory: write
//                                    ^ note: it races with this read by work-item 0
        if (!FAULT) barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (ID == 0) a[0] = scratch[0];
}

//@ writes_that_differ
kernel void k(global int *a) {
    a[0] = 1 + FAULT * ID;
//  ^ error: data race on global memory: write of 4 bytes
//  ^ note: it races with this write by work-item 0
}

//@ group_size_left_to_the_driver 2 -
kernel void k(global int *a) {
    a[FAULT ? 0 : ID] += 1;
//  ^ error: data race on global memory: read of 4 bytes
}

//@ barrier_with_the_wrong_fence
kernel void k(global int *a, global int *b) {
    int flags = FAULT ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE;
    a[ID] = ID;
//  ^ note: it races with this write by work-item 15
    barrier(flags);
    b[ID] = a[15 - ID];
//          ^ error: data race on global memory: read
//| no barrier with CLK_GLOBAL_MEM_FENCE lies between them
}

//@ arguments_that_overlap
kernel void k(global int *part, global const int *whole) {
    part[ID] = whole[32 + ID + FAULT];
//  ^ error: data race on global memory: write
//             ^ note: it races with this read by work-item 0
}

//@ bytes_of_one_word
kernel void k(global char *a) {
    if (ID == 0) *(global int *)(a + 16 - 4 * FAULT) = -1;
//               ^ note: it races with this write by work-item 0
    a[ID] = ID;
//  ^ error: data race on global memory: write of 1 byte
//| at offset 12 of buffer 'a'
}

//@ components_of_one_vector
//! Oclgrind takes a read of two components for a read of all four.
kernel void k(global int4 *a, global int2 *b) {
    if (ID == 0) b[0] = FAULT ? a[0].yz : a[0].xy;
//                              ^ note: it races with this read
    if (ID == 1) a[0].zw = 1;
//               ^ error: data race on global memory: write
}

//@ atomic_and_plain
kernel void k(global int *a) {
    local int count;
    if (ID == 0) count = 0;
//               ^ note: it races with this write by work-item 0
    if (!FAULT) barrier(CLK_LOCAL_MEM_FENCE);
    a[ID] = atomic_inc(&count);
//          ^ error: data race on local memory: atomic update
}

//@ retry_loop
//! Oclgrind does not accept a volatile read as an atomic load.
kernel void k(volatile global int *a) {
    int old;
    do old = FAULT ? *(global int *)a : *a;
//                   ^ error: data race on global memory: read
    while (atomic_cmpxchg(a, old, old + 1) != old);
//         ^ note: it races with this atomic update by work-item 0
}

//@ copy_that_is_not_awaited
kernel void k(global int *a, global const int *b, local int *scratch) {
    event_t copied = async_work_group_copy(scratch, b, 16, 0);
//                   ^ note: it races with this write by an asynchronous copy
    if (!FAULT) wait_group_events(1, &copied);
    a[ID] = scratch[ID];
//          ^ error: data race on local memory: read
    if (FAULT) wait_group_events(1, &copied);
}
