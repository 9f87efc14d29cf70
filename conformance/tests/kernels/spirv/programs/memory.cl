#define WIDE 0x9e3779b97f4a7c15

typedef struct { char tag; double weight; short3 place; } Record;
typedef struct __attribute__((packed)) { char tag; int count; } Packed;

constant Record records[2] = {{'a', 1.5, (short3)(1, 2, 3)}, {'b', -2, (short3)(4, 5, 6)}};
constant Packed packed[2] = {{1, 1000}, {2, 2000}};
constant char *constant words[] = {"zero", "one"};
global int table[4] = {10, 20, 30, 40};
global int *global third = &table[2];
global int zeros[23];

__attribute__((noinline)) Record heavier(Record record) {
    record.weight *= 2;
    return record;
}

__attribute__((noinline)) int bump(int *anywhere) {
    return ++*anywhere;
}

kernel void k(global int *state) {
    int id = get_global_id(0), lid = get_local_id(0);
    Record record = records[ONE], changed = heavier(record);
    CHECK(record.weight == -2 && changed.weight == -4 && changed.tag == 'b' && changed.place.z == 6);
    CHECK(packed[ONE].count == 2000 && words[ONE][1] == 'n' && third[ONE] == 40 && third - table == 2);

    int cleared[40] = {0}, listed[5] = {5, 4, 3, 2, 1};
    cleared[id] = listed[id % 5];
    CHECK(cleared[id + ONE] == 0 && cleared[id * ONE] == 5 - id % 5);

    struct { int id; int4 fixed[3]; } partly = {id, {1, 2, 3}};
    local Record kept;
    if (lid == 0) kept = record;
    barrier(CLK_LOCAL_MEM_FENCE);
    CHECK(partly.fixed[partly.id % 3].y == id % 3 + 1 && kept.place.y == 5);

    local int shared[8];
    int own = 5;
    shared[lid] = 7;
    int *anywhere = id % 3 == 0 ? (int *)&own : id % 3 == 1 ? (int *)&shared[lid] : (int *)&zeros[id];
    CHECK(bump(anywhere) == (id % 3 == 0 ? 6 : id % 3 == 1 ? 8 : 1));
    CHECK(!!to_private(anywhere) == (id % 3 == 0) && !!to_local(anywhere) == (id % 3 == 1));
    CHECK(!!to_global(anywhere) == (id % 3 == 2) && get_fence((int *)shared) == CLK_LOCAL_MEM_FENCE);

    barrier(CLK_LOCAL_MEM_FENCE);
    event_t copied = async_work_group_strided_copy(shared, table, 2, 2, 0);
    wait_group_events(1, &copied);
    prefetch(table, 4);
    CHECK(shared[0] == 10 && shared[1] == 30);

    int sum = 0;
    for (int i = 0; i < 9 * ONE; i++) {
        switch (i * WIDE * ONE) {
        case 1 * WIDE: sum += 100;
        case 2 * WIDE: sum += 10; break;
        case 5 * WIDE: continue;
        default: sum++;
        }
    }
    CHECK(sum == 126);
}
