//@ past_a_generic_pointer CL3.0
void set(int *to, int at) { to[at] = 1; }
//                          ^ error: out-of-bounds write of 4 bytes
//| at offset 64 of local variable 'tile'
kernel void k(global int *a) {
    local int tile[16];
    int own[16];
    int *choices[] = {a, own, tile};
    tile[ID] = 0;
    for (int i = 0; i < 3; i++) set(choices[i], ID + (i == 2 && ID == 15 && FAULT));
    a[ID] += own[ID] + tile[ID] + (to_local(choices[ID % 3]) != 0) + 2 * (to_private(choices[ID % 3]) != 0);
}

//@ uninitialised_through_a_generic_pointer CL3.0
kernel void k(global int *a) {
    int own;
    if (!FAULT) own = 2;
    int *either = ID % 2 ? (int *)&own : (int *)&a[ID];
    a[ID] = *either;
//          ^ error: read of 4 bytes of uninitialised private memory
}

//@ past_a_program_variable CL3.0
global int table[16] = {3};
kernel void k(global int *a) {
    a[ID] = table[ID + FAULT];
//          ^ error: out-of-bounds read of 4 bytes
//| at offset 64 of global variable 'table', which has 64 bytes
}

//@ race_on_a_program_variable CL3.0
global int counts[16];
global int *global first = counts;
kernel void k(global int *a) {
    a[ID] = ++first[FAULT ? 0 : ID];
//            ^ error: data race on global memory
//| global variable 'counts'
}

//@ handing_over_with_relaxed_atomics 2 2 CL3.0
kernel void k(global int *a, global atomic_int *flag) {
    if (ID == 0) {
        a[0] = 5;
        atomic_store_explicit(flag, 1, FAULT ? memory_order_relaxed : memory_order_release, memory_scope_work_group);
    } else if (atomic_load_explicit(flag, memory_order_acquire, memory_scope_work_group)) {
        a[1] = a[0];
//             ^ error: data race on global memory: read
    }
}

//@ lock_without_fences CL3.0
kernel void k(global int *a, global int *lock) {
    for (bool is_done = false; !is_done;) {
        if (atomic_cmpxchg(lock, 0, 1) == 0) {
            if (!FAULT) mem_fence(CLK_GLOBAL_MEM_FENCE);
            a[0]++;
//          ^ error: data race on global memory
            if (!FAULT) mem_fence(CLK_GLOBAL_MEM_FENCE);
            is_done = atomic_xchg(lock, 0);
        }
    }
}

//@ before_a_shared_allocation CL3.0
kernel void k(global int *a, global int *inside_shared) {
    a[ID] = inside_shared[(int)ID - 8 - FAULT] = ID;
//          ^ error: out-of-bounds write of 4 bytes
//| at offset -4 of the shared allocation of 'inside_shared' (argument 1), which has 64 bytes
}

//@ wild_pointer_from_system_memory CL3.0
kernel void k(global int *a, global int *global *system) {
    global int *other = FAULT ? (global int *)(1ul << 46) : system[0];
    other[ID] = ID;
//  ^ error: out-of-bounds write of 4 bytes
//| which is in none of the kernel's global objects
    a[ID] = system[0][ID];
}

//@ pointers_leave_as_plain_addresses 1 1 CL3.0
typedef struct { global int *to; int n; } Link;
kernel void k(global int *a, global Link *links) {
    Link link = {a, 1};
    union { global int *pointer; ulong bits; } pun = {a};
    links[0] = link;
    Link *any = &links[1];
    any->to = a;
    global ulong *words = (global ulong *)links;
    a[words[0] == (ulong)a && words[2] == (ulong)a && pun.bits == (ulong)a && !FAULT ? 0 : 99] = 1;
//  ^ error: out-of-bounds write
    words[0] = words[1] = words[2] = 0;
}

//@ barrier_in_a_smaller_last_group 13 8 CL3.0
kernel void k(global int *a) {
    if (ID < 13 - FAULT) barrier(CLK_LOCAL_MEM_FENCE);
//                       ^ error: barrier divergence: only 4 of the group's 5 work-items reach this barrier
    a[ID] = get_local_size(0);
}

//@ collectives_order_nothing_else CL3.0
kernel void k(global int *a, local int *scratch) {
    scratch[ID] = work_group_scan_inclusive_add((int)ID);
    if (!FAULT) barrier(CLK_LOCAL_MEM_FENCE);
    a[ID] = work_group_reduce_max(scratch[ID / 2]);
//                                ^ error: data race on local memory: read
}

//@ empty_local_argument CL3.0
kernel void k(global int *a, local int *empty) {
    if (FAULT) empty[0] = 1;
//             ^ error: out-of-bounds write of 4 bytes
//| of local buffer 'empty' (argument 1), which has 0 bytes
    a[ID] = 1;
}

//@ past_an_array_of_halves CL3.0
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void k(global half *a) {
    a[2 * ID + 1 + FAULT] = (half)ID * 0.5h;
//  ^ error: out-of-bounds write of 2 bytes
}

//@ outside_a_read_write_image 4 4 CL3.0
kernel void k(read_write image2d_t image) {
    float4 colour = read_imagef(image, (int2)(ID + FAULT, 0));
//                  ^ error: out-of-bounds image read
    write_imagef(image, (int2)(ID, 1), colour);
}
