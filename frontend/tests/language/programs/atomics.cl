#pragma OPENCL EXTENSION cl_ext_float_atomics : enable

atomic_int total = ATOMIC_VAR_INIT(5);
atomic_flag flag = ATOMIC_FLAG_INIT;
atomic_uintptr_t address;
atomic_half narrow[2];

float add(volatile atomic_float *to, float x) {
    return atomic_fetch_add_explicit(to, x, memory_order_relaxed, memory_scope_device);
}

kernel void k(global int *state) {
    local atomic_float real;
    local atomic_double wide;
    local atomic_half small;
    CHECK(atomic_fetch_add(&total, 2) == 5 && atomic_fetch_min_explicit(&total, -1, memory_order_acq_rel) == 7);
    CHECK(atomic_exchange(&total, 12) == -1 && atomic_fetch_xor(&total, 5) == 12 && atomic_load(&total) == 9);
    atomic_store_explicit(&total, 3, memory_order_release, memory_scope_all_svm_devices);
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_seq_cst, memory_scope_sub_group);
    int expected = 4, *generically = &expected;
    CHECK(!atomic_compare_exchange_strong(&total, &expected, 6) && expected == 3);
    CHECK(atomic_compare_exchange_weak_explicit(&total, generically, 6, memory_order_acquire, memory_order_relaxed));
    CHECK(expected == 3 && atomic_load_explicit(&total, memory_order_acquire, memory_scope_all_devices) == 6);
    CHECK(!atomic_flag_test_and_set(&flag) && atomic_flag_test_and_set_explicit(&flag, memory_order_acquire));
    atomic_flag_clear_explicit(&flag, memory_order_release);
    CHECK(!atomic_flag_test_and_set(&flag));
    CHECK(atomic_fetch_add(&address, (ptrdiff_t)-1) == 0 && atomic_fetch_max(&address, 1) == ULONG_MAX);

    atomic_init(&real, 1.5f);
    CHECK(add(&real, ONE) == 1.5f && atomic_fetch_sub(&real, 4) == 2.5f && atomic_load(&real) == -1.5f);
    atomic_store(&wide, NAN);
    CHECK(isnan(atomic_fetch_max(&wide, -2.0)) && atomic_fetch_min(&wide, NAN) == -2);
    CHECK(atomic_fetch_min(&wide, -3) == -2 && atomic_load(&wide) == -3);

    atomic_store(narrow, 2048), atomic_store(narrow + 1, -0.5h), atomic_init(&small, 3);
    CHECK(atomic_fetch_add(narrow, 3) == 2048 && atomic_exchange(narrow, 1) == 2052 && atomic_load(narrow) == 1);
    CHECK(atomic_fetch_max(narrow + 1, -1) == -0.5h && atomic_fetch_min(narrow + 1, -2) == -0.5h);
    CHECK(atomic_fetch_sub(&small, atomic_load(narrow + 1)) == 3 && atomic_exchange(&small, 0) == 5);
}
