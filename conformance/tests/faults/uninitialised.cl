//@ private_scalar
kernel void k(global int *a) {
    int x;
    if (ID < 16 - FAULT) x = 1;
    a[ID] = x;
//          ^ error: read of 4 bytes of uninitialised private memory
//| by work-item 15
//| at offset 0 of private variable 'x', which has 4 bytes
}

//@ operand_that_is_not_chosen
kernel void k(global int *a) {
    int x;
    if (ID < 8) x = 1;
    a[ID] = ID < 8 + FAULT ? x : 0;
//                           ^ error: read of 4 bytes of uninitialised private memory
}

//@ variable_of_an_earlier_round
kernel void k(global int *a, int n) {
    for (int i = 0; i < n; i++) {
        int x;
        if (i == 0 || !FAULT) x = i;
        a[ID] += x;
//               ^ error: read of 4 bytes of uninitialised private memory
    }
}

//@ private_array_element
kernel void k(global int *a, int n) {
    float values[16];
    for (int i = FAULT; i < n; i++) values[i] = i;
    a[ID] = values[15 - ID];
//          ^ error: read of 4 bytes of uninitialised private memory
//| at offset 0 of private variable 'values'
}

//@ left_by_an_earlier_work_item
void set(int *to) { if (ID == 0 || !FAULT) *to = 1; }
kernel void k(global int *a) {
    int x;
    set(&x);
    a[ID] = x;
//          ^ error: read of 4 bytes of uninitialised private memory
//| by work-item 1,
}

//@ member_of_a_copied_struct
typedef struct { char set; int unset; } Pair;
Pair make(void) { Pair pair; pair.set = 1; return pair; }
kernel void k(global int *a) {
    Pair copy = make();
    a[ID] = FAULT ? copy.unset : copy.set;
//                  ^ error: read of 4 bytes of uninitialised private memory
//| at offset 4 of private variable 'copy', which has 8 bytes
}

//@ struct_given_to_the_host
typedef struct { char first; short second; } Padded;
kernel void k(global Padded *a) {
    Padded padded;
    if (!FAULT) padded.first = padded.second = 1;
    a[ID] = padded;
//          ^ error: read of 4 bytes of uninitialised private memory
}

//@ vector_component
int sum(int4 v) { return v.x + v.y + v.z; }
kernel void k(global int *a) {
    int4 v;
    v.x = 1;
    v.yz = 2;
    a[ID] = sum(v) + (FAULT ? v.zw : v.xy).y;
//                            ^ error: read of 4 bytes of uninitialised private memory
//| at offset 12 of private variable 'v'
}

//@ vector_given_to_the_host
kernel void k(global int4 *a) {
    int4 v;
    v.xyz = 1;
    if (!FAULT) v.w = 1;
    if (ID < 4) a[ID] = v;
//                      ^ error: read of 16 bytes of uninitialised private memory
}

//@ padding_of_three_components
//! Oclgrind takes the padding for data.
kernel void k(global int3 *a) {
    local int3 triples[4];
    if (ID < 4 - FAULT) triples[ID] = ID;
    barrier(CLK_LOCAL_MEM_FENCE);
    event_t copied = async_work_group_copy(a, triples, 4, 0);
//                   ^ error: read of 16 bytes of uninitialised local memory
    wait_group_events(1, &copied);
}

//@ local_left_by_an_earlier_group 16 8
kernel void k(global int *a, local int *scratch) {
    if (get_group_id(0) == 0 || !FAULT) scratch[get_local_id(0)] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    a[ID] = scratch[7 - get_local_id(0)];
//          ^ error: read of 4 bytes of uninitialised local memory
//| by work-item 8, local id 0 in group 1
//| at offset 28 of local buffer 'scratch'
}

//@ local_counter
kernel void k(global int *a) {
    local int count;
    if (ID == 0 && !FAULT) count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    a[ID] = atomic_inc(&count);
//          ^ error: atomic update of 4 bytes of uninitialised local memory
}

//@ unfinished_string_for_printf 1 1
kernel void k(void) {
    local char text[4];
    text[0] = '\n';
    if (!FAULT) text[1] = 0;
    printf("%s", text);
//  ^ error: read of 1 byte of uninitialised local memory
}
