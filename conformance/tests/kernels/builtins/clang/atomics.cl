#define ORDER __ATOMIC_SEQ_CST
typedef struct { short x, y; } Pair;

// The neighbours must stay as they are.
#define OPERATIONS(T, cells)                                                                                           \
    (cells[0] = cells[2] = 99, __atomic_store_n(cells + 1, 6, __ATOMIC_RELEASE),                                       \
     __atomic_fetch_add(cells + 1, 4, ORDER) == 6 && __atomic_sub_fetch(cells + 1, 12, ORDER) == (T)-2 &&              \
     __atomic_max_fetch(cells + 1, 5, ORDER) == ((T)-2 < 0 ? 5 : (T)-2) &&                                             \
     __atomic_min_fetch(cells + 1, 5, ORDER) == 5 && __atomic_nand_fetch(cells + 1, 6, ORDER) == (T)~4 &&              \
     __sync_and_and_fetch(cells + 1, 15) == 11 && __sync_fetch_and_or(cells + 1, 4) == 11 &&                           \
     __sync_xor_and_fetch(cells + 1, 3) == 12 && __sync_val_compare_and_swap(cells + 1, 1, 2) == 12 &&                 \
     __sync_bool_compare_and_swap(cells + 1, 12, -1) && __atomic_exchange_n(cells + 1, 8, ORDER) == (T)-1 &&           \
     __sync_lock_test_and_set(cells + 1, 1) == 8 && (__sync_lock_release(cells + 1), 1) &&                             \
     __atomic_load_n(cells + 1, __ATOMIC_ACQUIRE) == 0 && cells[0] == 99 && cells[2] == 99)

_Static_assert(__atomic_always_lock_free(8, 0) && !__atomic_always_lock_free(3, 0), "");

kernel void k(global int *state) {
    local char chars[3];
    local ushort ushorts[3];
    uchar uchars[4];
    short shorts[3];
    int ints[3];
    local ulong ulongs[3];
    CHECK(OPERATIONS(char, chars) && OPERATIONS(uchar, uchars) && OPERATIONS(uchar, (uchars + ONE)));
    CHECK(OPERATIONS(short, shorts) && OPERATIONS(ushort, ushorts));
    CHECK(OPERATIONS(int, ints) && OPERATIONS(ulong, ulongs));

    char expected = 5;
    CHECK(!__atomic_compare_exchange_n(chars + 1, &expected, 7, 0, ORDER, ORDER) && expected == 0);
    CHECK(__atomic_compare_exchange_n(chars + 1, &expected, 7, 0, ORDER, ORDER) && expected == 0 && chars[1] == 7);

    bool flag = false;
    CHECK(!__atomic_test_and_set(&flag, ORDER) && __atomic_test_and_set(&flag, ORDER) && flag);
    __atomic_clear(&flag, ORDER), __atomic_thread_fence(ORDER), __atomic_signal_fence(ORDER), __sync_synchronize();
    CHECK(!flag && __sync_fetch_and_umax((uint *)ints + 1, -1) == 0 && __sync_fetch_and_min(ints + 1, 3) == -1);

    float number = 1.5f, copy;
    CHECK(__atomic_add_fetch(&number, 2.0f * ONE, ORDER) == 3.5f && (__atomic_load(&number, &copy, ORDER), copy) == 3.5f);
    Pair pair __attribute__((aligned(4))) = {1, 2}, next = {3, 4}, old;
    __atomic_exchange(&pair, &next, &old, ORDER);
    CHECK(old.y == 2 && pair.y == 4 && !__atomic_compare_exchange(&pair, &old, &old, 0, ORDER, ORDER) && old.x == 3);

    // GCC's functions move a pointer by bytes, and C11's by elements.
    int *pointer = ints;
    CHECK(__atomic_add_fetch(&pointer, 4, ORDER) == ints + 1 && __atomic_exchange_n(&pointer, ints, ORDER) == ints + 1);

#if __OPENCL_C_VERSION__ >= 200
    local atomic_int cell;
    int seen = 3;
    __opencl_atomic_init(&cell, 2);
    CHECK(__opencl_atomic_fetch_add(&cell, 1, ORDER, __OPENCL_MEMORY_SCOPE_DEVICE) == 2);
    CHECK(__c11_atomic_compare_exchange_strong(&cell, &seen, 9, ORDER, ORDER) && __c11_atomic_load(&cell, ORDER) == 9);
#else
    state[1] += 2;
#endif
}
