// Intel's unified shared memory.
#include "host.h"
#include <pthread.h>

enum { ITEMS = 1000 };

#define ASK(type, pointer, name) QUERY(type, EXTENSION(clGetMemAllocInfoINTEL), context, pointer, name)

static cl_int *allocate(cl_uint kind, size_t bytes) {
    if (kind == CL_MEM_TYPE_HOST_INTEL) return MAKE(EXTENSION(clHostMemAllocINTEL), context, NULL, bytes, 0);
    if (kind == CL_MEM_TYPE_DEVICE_INTEL) return MAKE(EXTENSION(clDeviceMemAllocINTEL), context, device, NULL, bytes, 0);
    return MAKE(EXTENSION(clSharedMemAllocINTEL), context, device, NULL, bytes, 0);
}

void unified_memory_of_each_kind_is_described_and_used(void) {
    start();
    cl_kernel kernel = build("kernel void k(global int *a) { a[get_global_id(0)] += get_global_id(0); }");
    for (cl_uint kind = CL_MEM_TYPE_HOST_INTEL; kind <= CL_MEM_TYPE_SHARED_INTEL; kind++) {
        cl_int *memory = allocate(kind, ITEMS * 4), copy[ITEMS];
        EQUAL(ASK(cl_uint, memory + 5, CL_MEM_ALLOC_TYPE_INTEL), kind);
        EQUAL(ASK(void *, memory + ITEMS - 1, CL_MEM_ALLOC_BASE_PTR_INTEL), memory);
        EQUAL(ASK(size_t, memory, CL_MEM_ALLOC_SIZE_INTEL), ITEMS * 4);
        EQUAL(ASK(cl_device_id, memory, CL_MEM_ALLOC_DEVICE_INTEL), kind == CL_MEM_TYPE_HOST_INTEL ? NULL : device);
        EQUAL(ASK(cl_uint, memory + ITEMS, CL_MEM_ALLOC_TYPE_INTEL), CL_MEM_TYPE_UNKNOWN_INTEL);
        OK(EXTENSION(clEnqueueMemFillINTEL)(queue, memory, &(cl_int){7}, 4, ITEMS * 4, NO_EVENTS));
        OK(EXTENSION(clSetKernelArgMemPointerINTEL)(kernel, 0, memory + 10));
        OK(launch(queue, kernel, ITEMS - 10, NULL));
        OK(EXTENSION(clEnqueueMemcpyINTEL)(queue, CL_TRUE, copy, memory, sizeof copy, NO_EVENTS));
        for (int i = 0; i < ITEMS; i++) EQUAL(copy[i], i < 10 ? 7 : i - 3);
        EQUAL(EXTENSION(clMemFreeINTEL)(context, memory + 1), CL_INVALID_VALUE);
        OK(EXTENSION(clMemFreeINTEL)(context, memory));
        EQUAL(ASK(cl_uint, memory, CL_MEM_ALLOC_TYPE_INTEL), CL_MEM_TYPE_UNKNOWN_INTEL);
    }
    REFUSED(CL_INVALID_BUFFER_SIZE, EXTENSION(clHostMemAllocINTEL), context, NULL, 0, 0);
    REFUSED(CL_INVALID_VALUE, EXTENSION(clHostMemAllocINTEL), context, NULL, 4, 3);
    REFUSED(CL_INVALID_DEVICE, EXTENSION(clDeviceMemAllocINTEL), context, NULL, NULL, 4, 0);
    REFUSED(CL_INVALID_PROPERTY, EXTENSION(clHostMemAllocINTEL), context, (cl_mem_properties_intel[]){1, 1, 0}, 4, 0);
}

static void *open_later(void *gate) {
    usleep(20000);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    return NULL;
}

void a_blocking_free_waits_for_its_users_alone(void) {
    start();
    cl_kernel kernel = build("kernel void k(global int *out, ulong distant) { *out = *(global int *)distant; }");
    cl_int *out = allocate(CL_MEM_TYPE_SHARED_INTEL, 4);
    for (int is_indirect = 0; is_indirect < 2; is_indirect++) {
        cl_int *distant = allocate(CL_MEM_TYPE_HOST_INTEL, 4);
        cl_event gate = MAKE(clCreateUserEvent, context), done;
        *distant = 5 + is_indirect;
        OK(EXTENSION(clSetKernelArgMemPointerINTEL)(kernel, 0, out));
        SET(kernel, 1, distant);
        OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, is_indirect ? 0 : sizeof distant, &distant));
        OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL, 4, &is_indirect));
        OK(clEnqueueTask(queue, kernel, 1, &gate, &done));
        OK(EXTENSION(clMemBlockingFreeINTEL)(context, allocate(CL_MEM_TYPE_DEVICE_INTEL, 4)));
        pthread_t thread;
        EQUAL(pthread_create(&thread, NULL, open_later, gate), 0);
        OK(EXTENSION(clMemBlockingFreeINTEL)(context, distant));
        EXPECT(status_of(done) == CL_COMPLETE && *out == 5 + is_indirect);
        pthread_join(thread, NULL);
    }
}

// The parameter is an index into an allocation of four numbers.
void writes_to_unified_memory(void) {
    start();
    cl_kernel kernel = build("kernel void k(global int *a, int i) { a[i] = 1; }");
    OK(EXTENSION(clSetKernelArgMemPointerINTEL)(kernel, 0, allocate(CL_MEM_TYPE_DEVICE_INTEL, 16)));
    SET(kernel, 1, atoi(parameter));
    OK(launch(queue, kernel, 1, NULL));
    printf("%d", clFinish(queue));
}
