// Work-item functions, barriers and fences.

//@ Q=global_id,local_id,group_id,global_size,local_size,num_groups,global_offset,enqueued_local_size
size_t get_$Q(uint dimension) = __ir_$Q;

//@
uint get_work_dim(void) = __ir_work_dim;

//@
size_t get_global_linear_id(void) {
    size_t x = get_global_id(0) - get_global_offset(0);
    size_t y = get_global_id(1) - get_global_offset(1);
    size_t z = get_global_id(2) - get_global_offset(2);
    return (z * get_global_size(1) + y) * get_global_size(0) + x;
}

//@
size_t get_local_linear_id(void) {
    return (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
}

//@ F=barrier,work_group_barrier
void $F(uint flags) = __ir_barrier;

//@
void work_group_barrier(uint flags, uint scope) = __ir_scoped_barrier;

// One thread runs a whole group, so local memory needs no fence.
//@ F=mem_fence,read_mem_fence,write_mem_fence
void $F(uint flags) {
    if (flags != CLK_LOCAL_MEM_FENCE) {
        __ir_fence();
    }
}

// One clock serves every scope: the host's, in nanoseconds.
//@ S=device,work_group,sub_group
ulong clock_read_$S(void) {
    return __ir_clock();
}

//@ S=device,work_group,sub_group
uint2 clock_read_hilo_$S(void) {
    return as_uint2(__ir_clock());
}
