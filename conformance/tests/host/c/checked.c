// Faults that take more than one command. The parameter names a way to do each, right or wrong.
#include "host.h"

enum { ITEMS = 256, BYTES = 4 * ITEMS };

static bool is(const char *way) {
    return !strcmp(parameter, way);
}

static cl_kernel with(const char *source, cl_mem first, cl_mem second) {
    cl_kernel kernel = build(source);
    SET(kernel, 0, first);
    SET(kernel, 1, second);
    return kernel;
}

static const char *const READER = "kernel void k(global int *in, global int *out) { int i = get_global_id(0);\n"
                                  "out[i] = in[i]; }";

static void CL_CALLBACK open_gate(cl_event event, cl_int status, void *gate) {
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
}

void one_command_writes_what_another_reads(void) {
    start();
    bool has_one_queue = is("out of order") || is("barrier") || is("marker alone");
    cl_command_queue first = has_one_queue ? queue_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) : queue;
    cl_command_queue second = has_one_queue ? first : queue_with(0);
    cl_mem shared = MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, 2 * BYTES, (int[2 * ITEMS]){0});
    cl_kernel writer = with("kernel void k(global int *a, global int *b) {\n\na[get_global_id(0)] = 1; }", shared, NULL);
    cl_kernel reader = with(READER, shared, MAKE(clCreateBuffer, context, 0, BYTES, NULL));
    cl_event written, gate = MAKE(clCreateUserEvent, context), *after = NULL;
    size_t items = ITEMS, offset = is("other half") ? ITEMS : is("one element") ? ITEMS - 1 : 0;
    if (is("fill")) OK(clEnqueueFillBuffer(first, shared, &(int){1}, 4, 8, 4, 0, NULL, &written));
    else OK(clEnqueueNDRangeKernel(first, writer, 1, &offset, &items, NULL, is("one gate"), is("one gate") ? &gate : NULL, &written));

    if (is("event")) after = &written;
    if (is("one gate") || is("callback") || is("late gate")) after = &gate;
    if (is("finish")) OK(clFinish(first));
    if (is("wait")) OK(clWaitForEvents(1, &written));
    if (is("poll")) AWAIT(status_of(written) == CL_COMPLETE);
    if (is("blocking read")) read_int(shared, ITEMS);
    if (is("barrier")) OK(clEnqueueBarrierWithWaitList(first, NO_EVENTS));
    if (is("marker alone")) OK(clEnqueueMarkerWithWaitList(first, NO_EVENTS));
    if (is("marker")) OK(clEnqueueMarkerWithWaitList(second, 1, &written, NULL));
    if (is("callback")) OK(clSetEventCallback(written, CL_COMPLETE, open_gate, gate));
    OK(clEnqueueNDRangeKernel(second, reader, 1, NULL, &items, NULL, after != NULL, after, NULL));
    if (is("late gate")) OK(clFinish(first));
    if (!is("callback")) OK(clSetUserEventStatus(gate, CL_COMPLETE));
    printf("%d\n", clFinish(second) | clFinish(first));
}

void a_kernel_reads_a_new_buffer(void) {
    static int host[ITEMS];
    start();
    cl_mem in = MAKE(clCreateBuffer, context, 0, BYTES, NULL), other = MAKE(clCreateBuffer, context, 0, BYTES, NULL);
    cl_kernel reader = with(READER, in, MAKE(clCreateBuffer, context, 0, BYTES, NULL));
    cl_event gate = MAKE(clCreateUserEvent, context);
    // Nothing runs until the reader has been planned.
    bool maps = is("map") || is("map to read");
    if (!maps) OK(clEnqueueMarkerWithWaitList(queue, 1, &gate, NULL));
    if (is("write") || is("short write")) OK(clEnqueueWriteBuffer(queue, in, false, 0, BYTES - is("short write"), host, NO_EVENTS));
    if (is("fill") || is("copy of a gap")) OK(clEnqueueFillBuffer(queue, in, host, 4, 0, BYTES, NO_EVENTS));
    if (is("copy")) OK(clEnqueueFillBuffer(queue, other, host, 4, 0, BYTES, NO_EVENTS));
    if (is("copy")) OK(clEnqueueCopyBuffer(queue, other, in, 0, 0, BYTES, NO_EVENTS));
    if (is("copy of a gap")) OK(clEnqueueCopyBuffer(queue, other, in, 3, 70, 1, NO_EVENTS));
    if (is("kernel")) OK(launch(queue, with(READER, zeroed(BYTES), in), ITEMS, NULL));
    if (is("rows") || is("rows with gaps")) {
        size_t *zero = TRIPLE(0, 0, 0), *region = TRIPLE(is("rows") ? 64 : 60, 16, 1);
        OK(clEnqueueWriteBufferRect(queue, in, false, zero, zero, region, 64, 0, 0, 0, host, NO_EVENTS));
    }
    if (maps) {
        void *mapped = MAKE(clEnqueueMapBuffer, queue, in, true, is("map") ? CL_MAP_WRITE : CL_MAP_READ, 0, BYTES, NO_EVENTS);
        OK(clEnqueueUnmapMemObject(queue, in, mapped, NO_EVENTS));
    }
    OK(launch(queue, reader, ITEMS, NULL));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    printf("%d\n", clFinish(queue));
}

void a_kernel_follows_a_pointer_in_memory(void) {
    static const int constant[ITEMS] = {1};
    static int own[ITEMS];
    start();
    int **box = clSVMAlloc(context, 0, sizeof *box, 0), *data = clSVMAlloc(context, 0, BYTES, 0);
    int *next = clSVMAlloc(context, 0, BYTES, 0);
    *box = is("read-only page") ? (int *)constant : is("forbidden page") ? reserve(1 << 20) : is("host") ? own : data;
    if (is("from the end")) *box += ITEMS;
    if (is("freed")) clSVMFree(context, data), clSVMAlloc(context, 0, BYTES, 0);
    cl_kernel kernel = build(is("as an integer") ? "kernel void k(global ulong *box, long by) {\n((global int *)*box)[by + get_global_id(0)] = 1; }"
                                                 : "kernel void k(global struct { global int *p; } *box, long by) {\nbox->p[by + get_global_id(0)] = 1; }");
    OK(clSetKernelArgSVMPointer(kernel, 0, box));
    cl_long by = is("into the next") ? next - data : is("from the end") ? -ITEMS : is("overrun") || is("as an integer");
    SET(kernel, 1, by);
    OK(launch(queue, kernel, ITEMS, NULL));
    printf("%d\n", clFinish(queue));
}
