kernel void k(global int *state) {
    int id = get_global_id(0), lid = get_local_id(0), size = get_local_size(0);
    CHECK(get_work_dim() == 1 && get_global_size(0) == 23 && get_num_groups(0) == 3 && get_global_size(ONE) == 1);
    CHECK(id == 8 * get_group_id(0) + lid && get_global_linear_id() == id && get_local_linear_id() == lid);
    CHECK(get_enqueued_local_size(0) == 8 && size == (id < 16 ? 8 : 7) && get_global_offset(0) == 0);

    CHECK(work_group_reduce_add(lid) == size * (size - 1) / 2 && work_group_scan_exclusive_add(0.5f) == lid / 2.0f);
    CHECK(work_group_reduce_min(-lid) == 1 - size);
    CHECK(work_group_scan_inclusive_min((uint)-lid) == 0);
    CHECK(work_group_broadcast(id, 2) == id - lid + 2 && work_group_broadcast(lid + 0.5, 3, 0) == 3.5);
    CHECK(work_group_any(lid == 3) && !work_group_all(lid != 3));

    int lane = get_sub_group_local_id(), lanes = get_sub_group_size(), width = get_max_sub_group_size();
    int first = lid - lane, next = (lane + 1) % lanes;
    CHECK(first == get_sub_group_id() * width && get_num_sub_groups() == (size + width - 1) / width);
    CHECK(sub_group_reduce_max((char)-lane) == 0 && sub_group_scan_inclusive_add(1.0h) == lane + 1);
    CHECK(SAME(sub_group_broadcast((short3)(lid, 1, 2), 0), (short3)(first, 1, 2)));
    CHECK(sub_group_shuffle((long)lid, next) == first + next && sub_group_shuffle_xor(lid, 0) == lid);
    int above = sub_group_shuffle_down(lid, 1), below = sub_group_shuffle_up(lid, 1);
    CHECK((next == 0 || above == lid + 1) && (lane == 0 || below == lid - 1));
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);

    uint4 even = sub_group_ballot(lane % 2 == 0);
    CHECK(even.x == (0x55555555 & (1UL << lanes) - 1) && sub_group_ballot_bit_count(even) == (lanes + 1) / 2);
    CHECK(sub_group_ballot_exclusive_scan(even) == (lane + 1) / 2 && sub_group_ballot_find_lsb(even) == 0);
    CHECK(!sub_group_inverse_ballot(even) == lane % 2 && get_sub_group_lt_mask().x == (1u << lane) - 1);
    CHECK(!!sub_group_elect() == (lane == 0));
    CHECK(sub_group_non_uniform_all_equal(first) && sub_group_broadcast_first(lid) == first);
    CHECK(sub_group_any(lane == 0) && sub_group_non_uniform_all(lane < lanes));
}
