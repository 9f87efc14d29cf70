//@ write_past_a_buffer
kernel void k(global int *a) {
    a[ID + FAULT] = 1;
//  ^ error: out-of-bounds write of 4 bytes
//| in kernel 'k', by work-item 15, local id 15 in group 0
//| at offset 64 of buffer 'a' (argument 0), which has 64 bytes
}

//@ read_before_a_buffer 4,4 2,2
kernel void k(global int *a, global const int *b) {
    int i = get_global_id(1) * 4 + get_global_id(0);
    a[i] = b[15 - i - FAULT];
//         ^ error: out-of-bounds read of 4 bytes
//| by work-item (3, 3), local id (1, 1) in group (1, 1)
//| at offset -4 of buffer 'b' (argument 1)
}

//@ offset_that_wraps_in_32_bits
kernel void k(global int *a) {
    a[ID + ((ulong)FAULT << 32)] = 1;
//  ^ error: out-of-bounds write
//| at offset 17179869184 of buffer 'a'
}

//@ unused_read
kernel void k(global const int *a) {
    int unused = a[ID + FAULT];
//               ^ error: out-of-bounds read
}

//@ past_a_sub_buffer_into_its_parent
kernel void k(global int *part, global int *whole) {
    part[ID + FAULT] = 1;
//  ^ error: out-of-bounds write
//| at offset 64 of buffer 'part' (argument 0), which has 64 bytes
}

//@ through_helpers_and_casts
void put(global char *to, int at) { *(global short *)(to + at) = 1; }
//                                  ^ error: out-of-bounds write of 2 bytes
global void *second_half(global int *all) { return all + 8; }
kernel void k(global int *part, global int *whole) {
    put(second_half(part), 2 * (ID + FAULT));
//| at offset 64 of buffer 'part'
}

//@ through_a_choice
kernel void k(global int *part, global int *whole) {
    global int *chosen = ID % 2 == FAULT ? part : whole;
    if (ID == 1) chosen[20] = 1;
//               ^ error: out-of-bounds write
//| at offset 80 of buffer 'part'
}

//@ through_memory
typedef struct { int step; global int *data; } View;
kernel void k(global int *part, global int *whole) {
    local View views[2];
    if (ID < 2) views[ID] = (View){1, ID ? part : whole};
    barrier(CLK_LOCAL_MEM_FENCE);
    View view = views[FAULT];
    view.data[ID + view.step] = 1;
//  ^ error: out-of-bounds write
//| at offset 64 of buffer 'part'
}

//@ through_an_integer
kernel void k(global int *part, global int *whole) {
    size_t address = (size_t)part;
    address += 4 * (ID + FAULT);
    *(global int *)address = 1;
//  ^ error: out-of-bounds write
//| at offset 64 of buffer 'part'
}

//@ with_the_origin_lost
global int *unscramble(ulong bits) { return (global int *)~bits; }
kernel void k(global int *a) {
    unscramble(~(ulong)a)[ID + FAULT] = 1;
//  ^ error: out-of-bounds write
//| which is in none of the kernel's global objects
}

//@ pointers_compare_and_subtract_as_addresses
kernel void k(global int *part, global int *whole) {
    part[part == whole + 32 && part - whole == 32 && !FAULT ? ID : 99] = 1;
//  ^ error: out-of-bounds write
}

//@ local_array_beside_another
kernel void k(global int *a) {
    local int first[16], second[16];
    second[ID] = 0;
    first[ID + FAULT] = 1;
//  ^ error: out-of-bounds write
//| at offset 64 of local variable 'first', which has 64 bytes
    a[ID] = second[ID];
}

//@ local_argument
kernel void k(local int *scratch) {
    scratch[ID + FAULT] = 1;
//  ^ error: out-of-bounds write
//| at offset 64 of local buffer 'scratch' (argument 0), which has 64 bytes
}

//@ private_array
kernel void k(global int *a, int n) {
    int values[16];
    for (int i = 0; i < n + FAULT; i++) values[i] = i;
//                                      ^ error: out-of-bounds write
//| at offset 64 of private variable 'values', which has 64 bytes
    a[ID] = values[ID];
}

//@ private_array_at_a_constant_index
kernel void k(global int *a) {
    int pair[2] = {ID, 1};
    a[ID] = pair[1 + FAULT];
//          ^ error: out-of-bounds read
//| at offset 8 of private variable 'pair', which has 8 bytes
}

//@ private_variable_in_a_helper
int next(int *from) { return from[FAULT]; }
//                           ^ error: out-of-bounds read
kernel void k(global int *a) {
    int x = 1, y = 2;
    a[ID] = next(&x) + next(&y);
//| at offset 4 of private variable 'x', which has 4 bytes
}

//@ constant_table
constant int squares[4] = {0, 1, 4, 9};
kernel void k(global int *a) {
    a[ID] = squares[ID % 4 + FAULT];
//          ^ error: out-of-bounds read
//| at offset 16 of constant variable 'squares', which has 16 bytes
}

//@ through_a_constant_pointer
//! Oclgrind leaves the pointers in constant data null.
constant int first[4] = {1, 2, 3, 4}, second[4] = {5, 6, 7, 8};
constant int *constant tables[2] = {first, second};
kernel void k(global int *a) {
    a[ID] = tables[ID / 8][ID % 4 + FAULT];
//          ^ error: out-of-bounds read
//| at offset 16 of constant variable 'first', which has 16 bytes
}

//@ private_table
kernel void k(global int *a) {
    const int primes[4] = {2, 3, 5, 7};
    a[ID] = primes[ID % 4 + FAULT];
//          ^ error: out-of-bounds read
//| variable 'primes', which has 16 bytes
}

//@ constant_argument
kernel void k(global int *a, constant int *read_only_buffer) {
    a[ID] = read_only_buffer[ID + FAULT];
//          ^ error: out-of-bounds read
}

//@ struct_copy
typedef struct { int x, y, z; } Triple;
kernel void k(global Triple *a) {
    Triple triple = {1, 2, 3};
    if (ID < 5 + FAULT) a[ID] = triple;
//                      ^ error: out-of-bounds write of 12 bytes
//| at offset 60 of buffer 'a'
}

//@ vload
kernel void k(global int *a, global const int *b) {
    a[ID] = vload3(0, b + 13 + FAULT).x;
//          ^ error: out-of-bounds read of 12 bytes
//| at offset 56 of buffer 'b'
}

//@ vstore_half
kernel void k(global half *a) {
    vstore_half2((float2)1, ID + FAULT, a);
//  ^ error: out-of-bounds write of 4 bytes
}

//@ result_of_a_maths_function
kernel void k(global float *a, global float *b) {
    a[ID] = sincos((float)ID, b + ID + FAULT);
//          ^ error: out-of-bounds write of 4 bytes
}

//@ atomics
kernel void k(global int *a) {
    atomic_add(a + 15 + FAULT, 1);
//  ^ error: out-of-bounds atomic update of 4 bytes
    atomic_inc(a - FAULT);
//  ^ error: out-of-bounds atomic update of 4 bytes
}

//@ asynchronous_copy
kernel void k(global const int *a, local int *scratch) {
    event_t copied = async_work_group_copy(scratch, a + FAULT, 16, 0);
//                   ^ error: out-of-bounds read
//| by an asynchronous copy in group 0
    wait_group_events(1, &copied);
}

//@ null_argument
kernel void k(global int *a, global const int *null) {
    a[ID] = FAULT || null ? null[ID] : 0;
//                          ^ error: read of 4 bytes through a null pointer
//| at offset 0 of buffer 'null' (argument 1), which is null
}

//@ null_variable
kernel void k(global int *a, int n) {
    global int *to = n == 16 * FAULT ? 0 : a;
    to[15 - ID] = 1;
//  ^ error: write of 4 bytes through a null pointer
//| at offset 60 from null
}

//@ misaligned_vector
kernel void k(global int *a, global const int *b) {
    a[ID] = (FAULT ? *(global const int4 *)(b + 1) : vload4(0, b + 1)).x;
//                   ^ error: misaligned read of 16 bytes, which must be aligned to 16
//| at offset 4 of buffer 'b'
}

//@ misaligned_unless_packed
typedef struct __attribute__((packed)) { char tag; int values[2]; int last; } Packed;
kernel void k(global Packed *a) {
    if (ID < 4) a[ID].last = a[ID].values[1];
    if (ID == 4 && FAULT) *(global int *)((global char *)a + 53) = 1;
//                        ^ error: misaligned write of 4 bytes, which must be aligned to 4
}

//@ misaligned_atomic
kernel void k(global char *a) {
    atomic_inc((global int *)(a + 4 - 2 * FAULT));
//  ^ error: misaligned atomic update
}

//@ misaligned_halves
kernel void k(global float *a, global const half *b) {
    a[ID] = (FAULT ? vloada_half4(0, b + 2) : vload_half4(0, b + 2)).x;
//                   ^ error: misaligned read of 8 bytes, which must be aligned to 8
}

//@ write_to_a_read_only_buffer
kernel void k(global int *a, global int *read_only_buffer) {
    (FAULT ? read_only_buffer : a)[ID] = read_only_buffer[ID] + 1;
//   ^ error: write of 4 bytes to a read-only buffer
//| at offset 0 of buffer 'read_only_buffer' (argument 1)
}

//@ read_of_a_write_only_buffer
kernel void k(global int *write_only_buffer) {
    write_only_buffer[ID] = FAULT ? write_only_buffer[ID] : 1;
//                                  ^ error: read of 4 bytes from a write-only buffer
}

//@ image_read
//! Oclgrind takes some of these pixels for uninitialised, though the host filled the image.
kernel void k(global float *a, read_only image2d_t image) {
    const sampler_t sampler = CLK_ADDRESS_NONE;
    a[ID] = read_imagef(image, sampler, (float2)(ID % 4 + FAULT + 0.5f, 1)).x;
//          ^ error: out-of-bounds image read
//| at (4.5, 1) of image 'image' (argument 1), whose size is 4 x 4
}

//@ image_read_with_no_sampler
kernel void k(global float *a, read_only image2d_t image) {
    a[ID] = read_imagef(image, (int2)(ID % 4, ID / 4 - FAULT)).x;
//          ^ error: out-of-bounds image read
//| at (0, -1) of image 'image'
}

//@ image_write
kernel void k(write_only image2d_t image) {
    write_imagef(image, (int2)(ID % get_image_width(image) + FAULT, ID / 4), (float4)1);
//  ^ error: out-of-bounds image write
//| at (4, 0) of image 'image'
}

//@ string_for_printf
constant char empty[1] = "";
kernel void k(int n) {
    printf("%s", empty + FAULT * n);
//  ^ error: out-of-bounds read of 1 byte
}

//@ unterminated_string_for_printf 1 1
kernel void k(int n) {
    char text[2] = {'\n', FAULT * n};
    printf("%.0s%s", text + 2, text);
//  ^ error: out-of-bounds read of 1 byte
//| at offset 2 of private variable 'text'
}

//@ search_that_never_ends endless
kernel void k(global int *a, global const int *b) {
    int i = 0;
    while (b[i] != FAULT) i++;
//         ^ error: out-of-bounds read
//| the launch was cut short
    a[ID] = i;
}
