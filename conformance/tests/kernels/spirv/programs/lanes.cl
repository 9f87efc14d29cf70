kernel void k(global int *state) {
    int lid = get_local_id(0), lane = get_sub_group_local_id(), lanes = get_sub_group_size(), first = lid - lane;
    int odds = lanes / 2, sum = 0, product = 0, bits = 0, any = 0;
    if (lane % 2) {
        sum = sub_group_non_uniform_reduce_add(lane), product = sub_group_non_uniform_scan_inclusive_mul(2.0f);
        bits = sub_group_non_uniform_scan_exclusive_or(1 << lane), any = sub_group_non_uniform_reduce_logical_xor(5);
    }
    CHECK(lane % 2 == 0 || (sum == odds * odds && product == 2 << lane / 2));
    CHECK(lane % 2 == 0 || (bits == (0xaaaaaaaa & (1 << lane) - 1) && !any == (odds % 2 == 0)));
    CHECK(sub_group_non_uniform_reduce_max((uchar)lane) == lanes - 1);
    CHECK(sub_group_clustered_reduce_min(lid, 1) == lid);
    CHECK(lanes < 4 ? 1 : sub_group_clustered_reduce_max((long)lid, 4) == first + min(lane | 3, lanes - 1));

    int n = lid;
    int (^scaled)(int) = ^(int x) { return x * n; };
    n = 100;
    int (^twice)(int) = ^(int x) { return 2 * x + n; };
    CHECK(scaled(3) == 3 * lid && twice(ONE) == 102);
}
