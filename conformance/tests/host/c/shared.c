// Shared virtual memory, and buffers' device addresses.
#include "host.h"

enum { FINE = CL_MEM_SVM_FINE_GRAIN_BUFFER, ITEMS = 4096 };

// The system's headers may be older than cl_ext_buffer_device_address.
enum { PRIVATE_ADDRESS = 0x5000, ADDRESS = 0x5001, DEVICE_POINTERS = 0x5002 };

static cl_int set_address(cl_kernel kernel, cl_uint index, cl_ulong address) {
    __typeof__(set_address) *set = clGetExtensionFunctionAddressForPlatform(platform, "clSetKernelArgDevicePointerEXT");
    return set(kernel, index, address);
}

static cl_mem addressed(size_t bytes, void *host) {
    cl_mem_properties properties[] = {PRIVATE_ADDRESS, CL_TRUE, 0};
    return MAKE(clCreateBufferWithProperties, context, properties, host ? CL_MEM_USE_HOST_PTR : 0, bytes, host);
}

static void *address_of(cl_mem buffer) {
    return QUERY(void *, clGetMemObjectInfo, buffer, ADDRESS);
}

static void *shared(size_t bytes) {
    void *memory = clSVMAlloc(context, FINE | CL_MEM_SVM_ATOMICS, bytes, 0);
    EXPECT(memory && (uintptr_t)memory % 128 == 0);
    return memset(memory, 0, bytes);
}

static void run(cl_kernel kernel, size_t items) {
    OK(launch(queue, kernel, items, NULL));
    OK(clFinish(queue));
}

void kernels_follow_the_hosts_pointers(void) {
    typedef struct Node { struct Node *next; cl_long value; } Node;
    start();
    EQUAL(QUERY(cl_bitfield, clGetDeviceInfo, device, CL_DEVICE_SVM_CAPABILITIES), 15);
    cl_kernel kernel = build("typedef struct Node { global struct Node *next; long value; } Node;"
                             "kernel void k(global Node *heads) {"
                             "    global Node *head = heads + get_global_id(0);"
                             "    for (global Node *at = head->next; at; at = at->next) head->value += at->value++;"
                             "}");
    // List `i` has `i % 5` nodes, from every kind of memory.
    Node *heads = shared(ITEMS * sizeof(Node)), *more = shared(ITEMS * sizeof(Node)), on_stack[ITEMS];
    for (int i = 0; i < ITEMS; i++) {
        Node *nodes[] = {more + i, on_stack + i, malloc(sizeof(Node)), shared(sizeof(Node))};
        for (int j = 0; j < i % 5; j++) *nodes[j] = (Node){heads[i].next, i}, heads[i].next = nodes[j];
    }
    OK(clSetKernelArgSVMPointer(kernel, 0, heads));
    OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof more, &more));
    OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM, sizeof(cl_bool), &(cl_bool){CL_TRUE}));
    run(kernel, ITEMS);
    for (int i = 0; i < ITEMS; i++) {
        EQUAL(heads[i].value, i * (i % 5));
        for (Node *at = heads[i].next; at; at = at->next) EQUAL(at->value, i + 1);
    }
}

// `a[i]` and `b[i - ITEMS]` are the same element if `b` is `a + ITEMS`, and the second load must then see the store.
static const char *const REACH_BACK = "kernel void k(global int *a, global int *b, int n) {"
                                      "    int i = get_global_id(0), first = b[i - n];"
                                      "    a[i] = first + 1;"
                                      "    a[i] = b[i - n] * 2;"
                                      "}";

static void check_reach_back(cl_kernel kernel, cl_int *a, cl_int *b) {
    for (int i = 0; i < ITEMS; i++) b[i - ITEMS] = i;
    SET(kernel, 2, (cl_int)ITEMS);
    run(kernel, ITEMS);
    for (int i = 0; i < ITEMS; i++) EQUAL(a[i], (i + (b == a + ITEMS)) * 2);
}

void pointers_reach_back_into_their_allocation(void) {
    start();
    cl_kernel kernel = build(REACH_BACK);
    const size_t bytes = 2 * ITEMS * sizeof(cl_int);
    cl_int *memories[] = {shared(bytes), shared(bytes), malloc(bytes), malloc(bytes), shared(bytes / 2)};
    for (int first = 0; first < COUNT(memories); first++)
        for (int second = 0; second < COUNT(memories); second++) {
            cl_int *a = memories[first], *b = memories[second] + ITEMS;
            OK(clSetKernelArgSVMPointer(kernel, 0, a));
            OK(clSetKernelArgSVMPointer(kernel, 1, b));
            check_reach_back(kernel, a, b);
        }
    cl_int *a = memories[0];
    SET(kernel, 0, MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, bytes / 2, a));
    OK(clSetKernelArgSVMPointer(kernel, 1, a + ITEMS));
    check_reach_back(kernel, a, a + ITEMS);
}

#ifdef __linux__
static bool is_heap_dense;
void *__libc_memalign(size_t alignment, size_t bytes);

// In a dense heap, blocks follow one another with no gap. They must not be freed.
void *aligned_alloc(size_t alignment, size_t bytes) {
    static _Alignas(128) char heap[1 << 18], *next = heap;
    return is_heap_dense ? (next += bytes) - bytes : __libc_memalign(alignment, bytes);
}

// Checked mode does not see what the host writes through a device's address.
static cl_mem filled(cl_mem buffer, size_t bytes) {
    OK(clEnqueueFillBuffer(queue, buffer, "", 1, 0, bytes, 0, NULL, NULL));
    OK(clFinish(queue));
    return buffer;
}

void end_pointers_reach_back_in_a_dense_heap(void) {
    enum { BYTES = ITEMS * sizeof(cl_int) };
    start();
    cl_kernel kernel = build(REACH_BACK);
    // Each kind of memory is followed by each kind.
    const char *kinds = "sshsdhhdds";
    cl_int *memories[10];
    is_heap_dense = true;
    for (int i = 0; i < COUNT(memories); i++)
        memories[i] = kinds[i] == 's'   ? shared(BYTES)
                      : kinds[i] == 'd' ? address_of(filled(addressed(BYTES, NULL), BYTES))
                                        : aligned_alloc(128, BYTES);
    is_heap_dense = false;
    EQUAL(memories[5] + ITEMS, memories[6]);
    for (int i = 0; i < COUNT(memories); i++) {
        if (kinds[i] == 'h') SET(kernel, 0, MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, BYTES, memories[i]));
        else OK(clSetKernelArgSVMPointer(kernel, 0, memories[i]));
        OK(clSetKernelArgSVMPointer(kernel, 1, memories[i] + ITEMS));
        check_reach_back(kernel, memories[i], memories[i] + ITEMS);
    }
}
#endif

void a_system_pointer_reaches_past_four_gibibytes(void) {
    const cl_long distant = 5LL << 30;
    start();
    char *memory = reserve(2 * distant + ITEMS);
    cl_kernel kernel = build("kernel void k(global char *p, long distant) { p[distant + get_global_id(0)] = 7; }");
    OK(clSetKernelArgSVMPointer(kernel, 0, memory + distant));
    for (cl_long offset = -distant; offset <= distant; offset += distant) {
        allow(memory + distant + offset, ITEMS);
        SET(kernel, 1, offset);
        run(kernel, ITEMS);
        for (int i = 0; i < ITEMS; i++) EQUAL(memory[distant + offset + i], 7);
    }
}

void the_host_and_a_kernel_take_turns_through_atomics(void) {
    enum { TURNS = 20 };
    start();
    cl_kernel kernel = build("kernel void k(global int *turn, int end) {"
                             "    for (int mine = 0; mine < end; mine += 2)"
                             "        while (atomic_cmpxchg(turn, mine, mine + 1) != mine) {}"
                             "}");
    atomic_int on_stack, *turns[] = {shared(sizeof(int)), &on_stack};
    for (int round = 0; round < 4; round++) {
        atomic_int *turn = turns[round % 2];
        *turn = 0;
        OK(clSetKernelArgSVMPointer(kernel, 0, turn));
        SET(kernel, 1, (cl_int)TURNS);
        OK(launch(queue, kernel, 1, NULL));
        OK(clFlush(queue));
        for (int mine = 1; mine < TURNS; mine += 2) {
            AWAIT(*turn == mine);
            ++*turn;
        }
        OK(clFinish(queue));
    }
}

static cl_command_type type_of(cl_event event) {
    return QUERY(cl_command_type, clGetEventInfo, event, CL_EVENT_COMMAND_TYPE);
}

static void CL_CALLBACK free_and_count(cl_command_queue on, cl_uint count, void **pointers, void *freed) {
    EQUAL(on, queue);
    for (int i = 0; i < count; i++) free(pointers[i]);
    *(int *)freed = count;
}

void shared_memory_commands_run_in_order(void) {
    enum { LONGS = 1 << 19, BYTES = LONGS * sizeof(cl_long) };
    start();
    cl_long *coarse = clSVMAlloc(context, 0, BYTES, 8), *fine = shared(BYTES), *own = calloc(BYTES, 1);
    cl_event gate = MAKE(clCreateUserEvent, context), events[6];
    OK(clEnqueueSVMMemFill(queue, coarse, (cl_long[]){3, 4}, 16, BYTES, 1, &gate, &events[1]));
    OK(clEnqueueSVMMigrateMem(queue, 1, (const void *[]){coarse + 1}, NULL, 0, 0, NULL, &events[4]));
    OK(clEnqueueSVMMemcpy(queue, CL_FALSE, own + 1, coarse, BYTES - 16, 0, NULL, &events[0]));
    OK(clEnqueueSVMFree(queue, 2, (void *[]){coarse, NULL}, NULL, NULL, 0, NULL, &events[5]));
    OK(clEnqueueSVMMemcpy(queue, CL_FALSE, fine, own, BYTES, NO_EVENTS));
    int freed = 0;
    OK(clEnqueueSVMFree(queue, 1, (void *[]){own}, free_and_count, &freed, NO_EVENTS));
    EXPECT(!fine[1] && !freed);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, fine, BYTES, 0, NULL, &events[2]));
    for (int i = 0; i < LONGS; i++) EQUAL(fine[i], i == 0 || i == LONGS - 1 ? 0 : 4 - i % 2);
    EQUAL(freed, 1);
    OK(clEnqueueSVMUnmap(queue, fine, 0, NULL, &events[3]));
    for (int i = 0; i < 5; i++) EQUAL(type_of(events[i]), CL_COMMAND_SVM_MEMCPY + i);
    EQUAL(type_of(events[5]), CL_COMMAND_SVM_FREE);
}

void freed_shared_memory_returns_to_the_device(void) {
    start();
    size_t largest = QUERY(cl_ulong, clGetDeviceInfo, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    EXPECT(!clSVMAlloc(context, 0, largest + 1, 0));
    cl_kernel kernel = build(STIR);
    for (int round = 0; round < 6; round++) {
        void *memory = clSVMAlloc(context, 0, largest, 0);
        EXPECT(memory);
        // A launch that is still waiting keeps the memory.
        cl_event gate = MAKE(clCreateUserEvent, context);
        OK(clSetKernelArgSVMPointer(kernel, 0, memory));
        SET(kernel, 1, 1);
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){64}, NULL, 1, &gate, NULL));
        if (round % 2) clSVMFree(context, memory);
        else OK(clEnqueueSVMFree(queue, 1, &memory, NULL, NULL, NO_EVENTS));
        OK(clSetUserEventStatus(gate, CL_COMPLETE));
        OK(clFinish(queue));
    }
}

static bool uses_shared_memory(cl_mem buffer) {
    return QUERY(cl_bool, clGetMemObjectInfo, buffer, CL_MEM_USES_SVM_POINTER);
}

void buffers_may_lie_in_shared_memory(void) {
    start();
    cl_int *memory = shared(1024), own[64];
    memory[96] = 9;
    cl_mem whole = MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 1024, memory);
    cl_mem tail = MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 768, memory + 64);
    cl_mem part = MAKE(clCreateSubBuffer, tail, 0, CL_BUFFER_CREATE_TYPE_REGION, (&(cl_buffer_region){128, 4}));
    EXPECT(uses_shared_memory(whole) && uses_shared_memory(tail) && uses_shared_memory(part));
    EQUAL(read_int(part, 0), 9);
    EXPECT(!uses_shared_memory(MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, 1024, memory)));
    EXPECT(!uses_shared_memory(MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, sizeof own, own)));
    REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 1025, memory);
    REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, 1024, memory + 1);
    EQUAL(clEnqueueCopyBuffer(queue, whole, tail, 256, 0, 4, NO_EVENTS), CL_MEM_COPY_OVERLAP);
}

static void CL_CALLBACK count_explanation(const char *text, const void *data, size_t bytes, void *count) {
    ++*(int *)count;
}

void bad_shared_memory_arguments_are_refused(void) {
    int explained = 0;
    find_device();
    context = MAKE(clCreateContext, NULL, 1, &device, count_explanation, &explained);
    queue = queue_with(0);
    const cl_svm_mem_flags bad_flags[] = {CL_MEM_SVM_ATOMICS, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, CL_MEM_USE_HOST_PTR};
    for (int i = 0; i < COUNT(bad_flags); i++) EXPECT(!clSVMAlloc(context, bad_flags[i], 4, 0));
    EXPECT(!clSVMAlloc(context, 0, 0, 0) && !clSVMAlloc(context, 0, 4, 3) && !clSVMAlloc(context, 0, 4, 256));
    char *memory = shared(256), own[512];
    clSVMFree(context, NULL);
    clSVMFree(context, memory + 1);
    OK(clEnqueueSVMFree(queue, 1, (void *[]){own}, NULL, NULL, NO_EVENTS));
    EQUAL(explained, 8);
    EQUAL(clEnqueueSVMMemcpy(queue, CL_TRUE, memory, memory + 3, 4, NO_EVENTS), CL_MEM_COPY_OVERLAP);
    cl_kernel kernel = build("kernel void k(global int *a, local int *b, long c, read_only image2d_t d) {}");
    const cl_int statuses[] = {
        clEnqueueSVMFree(queue, 1, NULL, NULL, NULL, NO_EVENTS),
        clEnqueueSVMMemcpy(queue, CL_TRUE, NULL, memory, 4, NO_EVENTS),
        clEnqueueSVMMemcpy(queue, CL_TRUE, own, memory + 1, 256, NO_EVENTS),
        clEnqueueSVMMemFill(queue, memory + 2, own, 4, 4, NO_EVENTS),
        clEnqueueSVMMemFill(queue, memory, NULL, 4, 4, NO_EVENTS),
        clEnqueueSVMMemFill(queue, memory, own, 256, 256, NO_EVENTS),
        clEnqueueSVMMemFill(queue, own, own, 1, SIZE_MAX, NO_EVENTS),
        clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, memory, 0, NO_EVENTS),
        clEnqueueSVMMap(queue, CL_TRUE, 1 << 9, memory, 4, NO_EVENTS),
        clEnqueueSVMUnmap(queue, NULL, NO_EVENTS),
        clEnqueueSVMMigrateMem(queue, 0, NULL, NULL, 0, NO_EVENTS),
        clEnqueueSVMMigrateMem(queue, 1, (const void *[]){memory}, &(size_t){257}, 0, NO_EVENTS),
        clEnqueueSVMMigrateMem(queue, 1, (const void *[]){own}, &(size_t){1}, 0, NO_EVENTS),
        clEnqueueSVMMigrateMem(queue, 1, (const void *[]){memory}, NULL, 1 << 9, NO_EVENTS),
        clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, 7, own),
        clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, 8, NULL),
        clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM, 1, own),
        clSetKernelExecInfo(kernel, CL_KERNEL_NUM_ARGS, 4, own),
    };
    for (int i = 0; i < COUNT(statuses); i++) EQUAL(statuses[i], CL_INVALID_VALUE);
    for (int index = 1; index <= 3; index++) EQUAL(clSetKernelArgSVMPointer(kernel, index, memory), CL_INVALID_ARG_VALUE);
    EQUAL(clSetKernelArgSVMPointer(kernel, 4, memory), CL_INVALID_ARG_INDEX);
    OK(clSetKernelArgSVMPointer(kernel, 0, NULL));
    OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, 0, NULL));
}

void buffers_have_device_addresses(void) {
    enum { BYTES = 2 * ITEMS * sizeof(cl_int) };
    start();
    cl_mem_properties properties[] = {PRIVATE_ADDRESS, CL_TRUE, 0};
    cl_mem buffer = MAKE(clCreateBufferWithProperties, context, properties, 0, BYTES, NULL);
    cl_mem part = MAKE(clCreateSubBuffer, buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, (&(cl_buffer_region){128, 4}));
    cl_ulong address = QUERY(cl_ulong, clGetMemObjectInfo, buffer, ADDRESS);
    EQUAL(QUERY(cl_ulong, clGetMemObjectInfo, part, ADDRESS), address + 128);
    EQUAL(clGetMemObjectInfo(zeroed(4), ADDRESS, 0, NULL, NULL), CL_INVALID_OPERATION);
    cl_kernel kernel = build(REACH_BACK);
    SET(kernel, 0, buffer);
    OK(set_address(kernel, 1, address + BYTES / 2));
    EQUAL(set_address(kernel, 2, address), CL_INVALID_ARG_INDEX);
    SET(kernel, 2, (cl_int)ITEMS);
    OK(clEnqueueFillBuffer(queue, buffer, &(cl_int){5}, 4, 0, BYTES, NO_EVENTS));
    run(kernel, ITEMS);
    EQUAL(read_int(buffer, ITEMS - 1), 12);
    properties[1] = 2;
    REFUSED(CL_INVALID_PROPERTY, clCreateBufferWithProperties, context, properties, 0, 4, NULL);
}

static void CL_CALLBACK count_destruction(void *object, void *count) {
    ++*(atomic_int *)count;
}

static const char *const FOLLOW = "typedef struct { global int *to; } Link;"
                                  "kernel void k(global Link *links, global int *more) {"
                                  "    *links[get_global_id(0)].to = 7;"
                                  "}";

void a_launch_keeps_the_memory_that_it_reaches(void) {
    // So large that its pages go back to the system when it is freed.
    enum { LARGE = 160 << 20 };
    static cl_int own[64];
    start();
    cl_mem buffers[] = {addressed(LARGE, NULL), addressed(sizeof own, own), addressed(8, own + 32), addressed(4, own)};
    void *targets[] = {address_of(buffers[0]) + 4, own + 33, clSVMAlloc(context, FINE, LARGE, 0)};
    cl_kernel original = build(FOLLOW);
    SET(original, 0, MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, sizeof targets, targets));
    OK(set_address(original, 1, (cl_ulong)own));
    OK(clSetKernelExecInfo(original, DEVICE_POINTERS, 2 * sizeof *targets, targets));
    OK(clSetKernelExecInfo(original, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof *targets, targets + 2));
    cl_kernel clone = MAKE(clCloneKernel, original);
    OK(clSetKernelExecInfo(original, DEVICE_POINTERS, 0, NULL));
    cl_event gate = MAKE(clCreateUserEvent, context);
    OK(clEnqueueNDRangeKernel(queue, clone, 1, NULL, &(size_t){COUNT(targets)}, NULL, 1, &gate, NULL));
    atomic_int destroyed = 0;
    for (int i = 0; i < COUNT(buffers); i++) {
        OK(clSetMemObjectDestructorCallback(buffers[i], (void *)count_destruction, &destroyed));
        OK(clReleaseMemObject(buffers[i]));
    }
    clSVMFree(context, targets[2]);
    EQUAL(destroyed, 0);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
    // The kernel objects do not keep them.
    EXPECT(own[33] == 7 && destroyed == COUNT(buffers));
}

// The parameter says what shows that an OpenCL C 1.2 kernel may follow such a pointer.
void follows_a_pointer_in_a_buffer(void) {
    start();
    cl_int own = 0, *target = strcmp(parameter, "allocation") ? &own : shared(4);
    cl_kernel kernel = build(FOLLOW);
    SET(kernel, 0, MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, sizeof target, &target));
    SET(kernel, 1, (cl_mem)NULL);
    if (!strcmp(parameter, "system"))
        OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM, 4, &(cl_bool){CL_TRUE}));
    else if (target == &own)
        OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof target, &target));
    run(strcmp(parameter, "clone") ? kernel : MAKE(clCloneKernel, kernel), 1);
    EQUAL(*target, 7);
}

void unfreed_shared_memory_goes_with_its_context(void) {
    atomic_int destroyed = 0;
    for (int round = 1; round <= 4; round++) {
        start();
        EXPECT(clSVMAlloc(context, 0, QUERY(cl_ulong, clGetDeviceInfo, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE), 0));
        OK(clSetContextDestructorCallback(context, (void *)count_destruction, &destroyed));
        stop();
        EQUAL(destroyed, round);
    }
}
