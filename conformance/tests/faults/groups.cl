//@ groups_write_one_element 16 4
kernel void k(global int *a) {
    if (get_local_id(0) == 0) a[FAULT ? 3 : ID] = ID + 1;
//                            ^ error: data race between work-groups: write
//| at offset 12 of buffer 'a' (argument 0)
//| no barrier can order two groups
}

//@ a_group_reads_what_its_neighbour_writes 16 8
kernel void k(global int *a, global int *b) {
    a[ID] = 1;
//  ^ note: it races with this write by work-item 7 in group 0
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (ID == 8) b[0] = a[ID - FAULT];
//                      ^ error: data race between work-groups: read
//| by work-item 8, local id 0 in group 1
}

//@ groups_write_different_values 16 1
kernel void k(global int *a) {
    a[0] = 1 + FAULT * (ID == 9);
//  ^ error: data race between work-groups: write
}

//@ groups_share_a_word_but_not_a_byte 16 1
kernel void k(global uchar *a) {
    a[ID - FAULT * (ID == 6)] = ID + 1;
//  ^ error: data race between work-groups: write
//| at offset 5 of buffer
}

//@ a_plain_read_of_another_groups_atomic 16 8
kernel void k(global int *a, global int *b) {
    if (ID < 8) atomic_inc(a);
//              ^ note: it races with this atomic update
    if (ID == 8) b[0] = a[1 - FAULT];
//                      ^ error: data race between work-groups: read
}

//@ a_flag_between_groups_with_no_fence 2 1 CL3.0
kernel void k(global int *data, global int *flag) {
    if (ID == 0) data[0] = 1;
//               ^ note: it races with this write
    if (ID == 1) while (atomic_or(flag, 0) == 0);
    if (!FAULT) mem_fence(CLK_GLOBAL_MEM_FENCE);
    if (ID == 0) atomic_inc(flag);
    if (ID == 1) data[1] = data[0];
//                         ^ error: data race between work-groups: read
}

//@ a_collective_in_a_branch 16 16 CL3.0
kernel void k(global int *a, int n) {
    if (ID < n - FAULT) a[ID] = work_group_reduce_add(1);
//                              ^ error: work-group divergence: only 15 of the group's 16 work-items reach this function
}

//@ a_broadcast_from_different_work_items 16 16 CL3.0
kernel void k(global int *a) {
    a[ID] = work_group_broadcast((int)ID, (size_t)(2 + FAULT * (ID == 5)));
//          ^ error: work-group divergence: only 15
//| work-item 5 reaches it with other arguments
}

//@ a_sub_group_function_in_a_branch 16 16 CL3.0
kernel void k(global int *a) {
    if (ID < 8 + 3 * FAULT) a[ID] = sub_group_reduce_add((int)ID) + get_sub_group_size();
//                                  ^ error: sub-group divergence: only 3 of the sub-group's 8 work-items
    if (ID % 3 == 0) a[ID] += sub_group_non_uniform_reduce_add(1);
}

//@ a_sub_group_broadcast_after_a_return 14 14 CL3.0
kernel void k(global int *a) {
    if (FAULT && ID == 13) return;
    a[ID] = sub_group_broadcast((int)ID, 1u);
//          ^ error: sub-group divergence: only 5 of the sub-group's 6 work-items
}

//@ a_sub_group_barrier_in_a_branch 16 16 CL3.0
kernel void k(global int *a) {
    if (ID >= 8 - FAULT) sub_group_barrier(CLK_LOCAL_MEM_FENCE);
//                       ^ error: sub-group divergence: only 1 of
}

//@ a_sub_group_barrier_orders_only_its_own 16 16 CL3.0
kernel void k(global int *a, local int *scratch) {
    scratch[ID] = ID;
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    a[ID] = scratch[FAULT ? ID % 8 : ID ^ 7];
//          ^ error: data race on local memory: read
}

//@ a_fault_that_needs_a_wide_sub_group 16 16 CL3.0
kernel void k(global int *a) {
    a[ID + FAULT * (get_sub_group_local_id() == 7) * 9] = 1;
//  ^ error: out-of-bounds write
}

//@ a_copy_whose_size_differs 16 16
kernel void k(global int *a, local int *scratch, int n) {
    event_t done = async_work_group_copy(scratch, a, n - FAULT * (ID == 3), 0);
//                 ^ error: work-group divergence: only 15
    wait_group_events(1, &done);
}

//@ a_copy_that_is_never_awaited 16 16
kernel void k(global int *a, local int *scratch, int n) {
    event_t done = async_work_group_copy(scratch, a, n, 0);
//                 ^ error: the group ends without wait_group_events after this copy
    if (!FAULT) wait_group_events(1, &done);
}

//@ global_memory_that_nothing_wrote 16 16
kernel void k(global int *a, global int *fresh) {
    if (ID != 5 || !FAULT) fresh[ID] = ID;
    barrier(CLK_GLOBAL_MEM_FENCE);
    a[ID] = fresh[15 - ID];
//          ^ error: read of 4 bytes of uninitialised global memory
//| at offset 20 of buffer 'fresh'
    fresh[15 - ID] = 0;
}

//@ a_counter_that_nothing_cleared 16 16
kernel void k(global int *fresh) {
    if (!FAULT || ID > 0) fresh[ID] = 0;
    barrier(CLK_GLOBAL_MEM_FENCE);
    atomic_inc(fresh);
//  ^ error: atomic update of 4 bytes of uninitialised global memory
}

//@ a_global_struct_may_be_copied_with_gaps 1 1
typedef struct { char tag; int value; } Pair;
kernel void k(global int *a, global Pair *fresh) {
    fresh[0].tag = 1;
    Pair copy = fresh[FAULT];
//              ^ error: read of 8 bytes of uninitialised global memory
    a[0] = copy.tag;
    for (int i = 0; i < 16; i++) ((global int *)fresh)[i] = 0;
}
