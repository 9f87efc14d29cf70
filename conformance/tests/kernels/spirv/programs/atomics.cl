kernel void k(global int *state) {
    int lid = get_local_id(0), size = get_local_size(0);
    local atomic_int least, exchanged;
    local atomic_uint greatest;
    local atomic_long wide;
    local atomic_flag taken;
    local atomic_float total;
    local int winners, retried;
    if (lid == 0) {
        atomic_init(&least, 1);
        atomic_store(&exchanged, 0);
        atomic_store_explicit(&greatest, 1, memory_order_release, memory_scope_work_group);
        atomic_init(&wide, 0);
        atomic_init(&total, 0);
        atomic_flag_clear(&taken);
        winners = retried = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    atomic_fetch_min(&least, -lid);
    atomic_fetch_max_explicit(&greatest, (uint)-lid, memory_order_relaxed);
    atomic_fetch_sub(&wide, 1L << 40);
    atomic_fetch_add(&total, 0.5f);
    if (!atomic_flag_test_and_set(&taken)) atomic_inc(&winners);
    int expected = 0;
    while (!atomic_compare_exchange_weak(&exchanged, &expected, expected + 3)) {}
    for (int seen = 0, old; (old = atomic_cmpxchg(&retried, seen, seen + 2)) != seen;) seen = old;
    atomic_work_item_fence(CLK_LOCAL_MEM_FENCE, memory_order_acq_rel, memory_scope_work_group);
    barrier(CLK_LOCAL_MEM_FENCE);

    CHECK(atomic_load(&least) == 1 - size && atomic_load_explicit(&greatest, memory_order_acquire) == UINT_MAX);
    CHECK(atomic_load(&wide) == -((long)size << 40) && atomic_load(&total) == size / 2.0f);
    CHECK(winners == 1 && atomic_load(&exchanged) == 3 * size && retried == 2 * size);
    global atomic_int *own = (global atomic_int *)state + 3 + get_global_id(0);
    CHECK(atomic_exchange(own, 12) == 0 && atomic_fetch_or(own, 3) == 12 && atomic_fetch_and(own, 6) == 15);
    CHECK(atomic_fetch_xor(own, 5) == 6 && atomic_dec((global int *)own) == 3 && atomic_load(own) == 2);
}
