// Bad arguments get the specified error, and an explanation.
#include "host.h"
#include <CL/cl_icd.h>

static void CL_CALLBACK print_explanation(const char *text, const void *data, size_t bytes, void *prefix) {
    printf("%s%s\n", (char *)prefix, text);
}

void explains_a_failed_call(void) {
    find_device();
    context = MAKE(clCreateContext, NULL, 1, &device, print_explanation, "davit: ");
    EQUAL(clSetKernelArg(build(STIR), 1, 8, &(cl_long){0}), CL_INVALID_ARG_SIZE);
}

void every_dispatch_slot_is_filled(void) {
    find_device();
    void **table = *(void ***)platform;
    for (size_t slot = 0; slot < sizeof(cl_icd_dispatch) / sizeof *table; slot++) EXPECT(table[slot]);
}

void bad_objects_are_refused(void) {
    start();
    cl_device_id found;
    EQUAL(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &found, NULL), CL_DEVICE_NOT_FOUND);
    EQUAL(clGetDeviceIDs(platform, 1 << 20, 1, &found, NULL), CL_INVALID_DEVICE_TYPE);
    EQUAL(clGetDeviceInfo(device, CL_DEVICE_TYPE, 1, &found, NULL), CL_INVALID_VALUE);
    REFUSED(CL_INVALID_PROPERTY, clCreateContext, ((cl_context_properties[]){1, 1, 0}), 1, &device, NULL, NULL);
    REFUSED(CL_INVALID_VALUE, clCreateCommandQueue, context, device, 1 << 20);
    REFUSED(CL_INVALID_CONTEXT, clCreateUserEvent, (cl_context)queue);
    REFUSED(CL_INVALID_VALUE, clCreateSampler, context, CL_TRUE, CL_FILTER_LINEAR, CL_FILTER_LINEAR);
    EQUAL(clFinish((cl_command_queue)context), CL_INVALID_COMMAND_QUEUE);
    EQUAL(clEnqueueMarkerWithWaitList(queue, 1, NULL, NULL), CL_INVALID_EVENT_WAIT_LIST);
    EQUAL(clEnqueueMarkerWithWaitList(queue, 1, (cl_event *)&queue, NULL), CL_INVALID_EVENT_WAIT_LIST);
    cl_mem foreign = zeroed(4);
    cl_event foreign_event = MAKE(clCreateUserEvent, context);
    start();
    EQUAL(clEnqueueFillBuffer(queue, foreign, "x", 1, 0, 4, NO_EVENTS), CL_INVALID_CONTEXT);
    EQUAL(clEnqueueWaitForEvents(queue, 1, &foreign_event), CL_INVALID_CONTEXT);
}

void bad_memory_arguments_are_refused(void) {
    start();
    char host[256];
    REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer, context, 0, 0, NULL);
    REFUSED(CL_INVALID_HOST_PTR, clCreateBuffer, context, 0, 4, host);
    REFUSED(CL_INVALID_VALUE, clCreateBuffer, context, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, NULL);
    cl_mem buffer = MAKE(clCreateBuffer, context, CL_MEM_READ_ONLY | CL_MEM_HOST_READ_ONLY, sizeof host, NULL);
    const cl_buffer_create_type region = CL_BUFFER_CREATE_TYPE_REGION;
    REFUSED(CL_MISALIGNED_SUB_BUFFER_OFFSET, clCreateSubBuffer, buffer, 0, region, (&(cl_buffer_region){4, 4}));
    REFUSED(CL_INVALID_VALUE, clCreateSubBuffer, buffer, CL_MEM_READ_WRITE, region, (&(cl_buffer_region){0, 4}));
    EQUAL(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 4, host, NO_EVENTS), CL_INVALID_OPERATION);
    EQUAL(clEnqueueReadBuffer(queue, buffer, CL_TRUE, SIZE_MAX, 4, host, NO_EVENTS), CL_INVALID_VALUE);
    size_t distant[3] = {0, 1ULL << 60, 0}, zero[3] = {0}, row[3] = {16, 1, 1};
    EQUAL(clEnqueueReadBufferRect(queue, buffer, true, distant, zero, row, 0, 0, 0, 0, host, NO_EVENTS), CL_INVALID_VALUE);
    EQUAL(clEnqueueCopyBuffer(queue, buffer, buffer, 0, 3, 4, NO_EVENTS), CL_MEM_COPY_OVERLAP);
    EQUAL(clEnqueueFillBuffer(queue, buffer, host, 3, 0, 3, NO_EVENTS), CL_INVALID_VALUE);
    EQUAL(clEnqueueUnmapMemObject(queue, buffer, host, NO_EVENTS), CL_INVALID_VALUE);
    EQUAL(clGetImageInfo(buffer, CL_IMAGE_WIDTH, 8, host, NULL), CL_INVALID_MEM_OBJECT);
    cl_image_format good = {CL_R, CL_FLOAT}, bad = {CL_RGB, CL_FLOAT}, packed = {CL_RGB, CL_UNORM_SHORT_565};
    REFUSED(CL_INVALID_IMAGE_SIZE, clCreateImage2D, context, 0, &good, 1 << 20, 1, 0, NULL);
    REFUSED(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, clCreateImage2D, context, 0, &bad, 1, 1, 0, NULL);
    REFUSED(CL_IMAGE_FORMAT_NOT_SUPPORTED, clCreateImage2D, context, 0, &packed, 1, 1, 0, NULL);
}

void pitches_must_agree(void) {
    static char host[4096];
    start();
    cl_mem buffer = zeroed(sizeof host), other = zeroed(sizeof host);
    size_t zero[3] = {0}, distant[3] = {0, 0, 8}, box[3] = {4, 2, 2}, one[3] = {1, 1, 1};
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_mem flat = MAKE(clCreateImage2D, context, 0, &format, 4, 4, 0, NULL);
    const cl_int statuses[] = {
        clEnqueueReadBufferRect(queue, buffer, CL_TRUE, zero, zero, box, 8, 20, 0, 0, host, NO_EVENTS),
        clEnqueueWriteBufferRect(queue, buffer, CL_TRUE, zero, zero, box, 0, 0, 8, 20, host, NO_EVENTS),
        clEnqueueCopyBufferRect(queue, buffer, other, zero, zero, box, 0, 0, 0, 10, NO_EVENTS),
        clEnqueueCopyBufferRect(queue, buffer, buffer, zero, distant, box, 8, 64, 16, 64, NO_EVENTS),
        clEnqueueCopyBufferRect(queue, buffer, buffer, zero, distant, box, 8, 64, 8, 32, NO_EVENTS),
        clEnqueueReadImage(queue, flat, CL_TRUE, zero, one, 0, 64, host, NO_EVENTS),
    };
    for (int i = 0; i < COUNT(statuses); i++) EQUAL(statuses[i], CL_INVALID_VALUE);
    cl_image_desc volume = {CL_MEM_OBJECT_IMAGE3D, 4, 4, 2, 0, 16, 68};
    REFUSED(CL_INVALID_IMAGE_DESCRIPTOR, clCreateImage, context, CL_MEM_COPY_HOST_PTR, &format, &volume, host);
    REFUSED(CL_INVALID_IMAGE_SIZE, clCreateImage3D, context, 0, &format, 4, 4, 1, 0, 0, NULL);
    cl_mem part = MAKE(clCreateSubBuffer, buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, (&(cl_buffer_region){0, 64}));
    cl_image_desc line = {CL_MEM_OBJECT_IMAGE1D_BUFFER, 4, .buffer = part};
    cl_mem view = MAKE(clCreateImage, context, 0, &format, &line, NULL);
    EQUAL(clEnqueueCopyImageToBuffer(queue, view, part, zero, one, 32, NO_EVENTS), CL_INVALID_MEM_OBJECT);
}

void programs_of_another_context_are_refused(void) {
    start();
    cl_program foreign = program_of(STIR);
    OK(clCompileProgram(foreign, 0, NULL, "", 0, NULL, NULL, NULL, NULL));
    start();
    const char *name = "foreign.h";
    EQUAL(clCompileProgram(program_of(STIR), 0, NULL, "", 1, &foreign, &name, NULL, NULL), CL_INVALID_CONTEXT);
    REFUSED(CL_INVALID_CONTEXT, clLinkProgram, context, 0, NULL, "", 1, &foreign, NULL, NULL);
}

void bad_launches_are_refused(void) {
    start();
    cl_kernel kernel = build("kernel void k(global int *out, local int *scratch) { *out = 1; }");
    cl_mem out = zeroed(4);
    SET(kernel, 0, out);
    EQUAL(launch(queue, kernel, 1, NULL), CL_INVALID_KERNEL_ARGS);
    EQUAL(clSetKernelArg(kernel, 2, 4, NULL), CL_INVALID_ARG_INDEX);
    EQUAL(clSetKernelArg(kernel, 1, 4, &out), CL_INVALID_ARG_VALUE);
    OK(clSetKernelArg(kernel, 1, SIZE_MAX, NULL));
    EQUAL(launch(queue, kernel, 1, NULL), CL_OUT_OF_RESOURCES);
    OK(clSetKernelArg(kernel, 1, 4, NULL));
    static const struct { cl_uint dimensions; size_t offset[3], global[3], local[3]; cl_int status; } cases[] = {
        {4, {0}, {1, 1, 1}, {1, 1, 1}, CL_INVALID_WORK_DIMENSION},
        {1, {0}, {10}, {4}, CL_INVALID_WORK_GROUP_SIZE},
        {1, {0}, {10}, {0}, CL_INVALID_WORK_GROUP_SIZE},
        {2, {0}, {1024, 1024}, {1024, 1024}, CL_INVALID_WORK_GROUP_SIZE},
        {1, {SIZE_MAX}, {2}, {1}, CL_INVALID_GLOBAL_OFFSET},
        {2, {0}, {1ULL << 40, 1ULL << 40}, {1, 1}, CL_INVALID_GLOBAL_WORK_SIZE},
        {2, {0}, {8, 0}, {1, 1}, CL_SUCCESS},
    };
    for (__auto_type it = cases; it < cases + COUNT(cases); it++)
        EQUAL(clEnqueueNDRangeKernel(queue, kernel, it->dimensions, it->offset, it->global, it->local, NO_EVENTS),
              it->status);
    EQUAL(read_int(out, 0), 0);
    OK(clReleaseMemObject(out));
    EQUAL(launch(queue, kernel, 1, NULL), CL_INVALID_KERNEL_ARGS);
}

void absent_features_say_so(void) {
    start();
    REFUSED(CL_INVALID_VALUE, clCreateProgramWithBuiltInKernels, context, 1, &device, "k");
    REFUSED(CL_INVALID_CONTEXT, clCreateFromGLTexture, context, 0, 0, 0, 0);
}
