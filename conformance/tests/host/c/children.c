// Pipes and device-side enqueue. The parameter is the path of children.cl, or of a module that was made of it.
#include "host.h"

enum { WORDS = 1024, ON_DEVICE = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE };
enum { DEVICE_QUEUE_FULL = -161 };

static cl_program program;
static cl_mem out;

static void load(void) {
    static char text[1 << 20];
    start();
    FILE *file = fopen(parameter, "rb");
    size_t bytes = fread(text, 1, sizeof text - 1, file);
    program = *text == '/' ? program_of(text) : MAKE(clCreateProgramWithIL, context, text, bytes);
    OK(clBuildProgram(program, 0, NULL, "-cl-std=CL2.0 -g", NULL, NULL));
}

static cl_command_queue device_queue(cl_queue_properties more, cl_uint bytes) {
    cl_queue_properties properties[] = {CL_QUEUE_PROPERTIES, ON_DEVICE | more, CL_QUEUE_SIZE, bytes, 0};
    return MAKE(clCreateCommandQueueWithProperties, context, device, properties);
}

// Gives the status of a launch, whose second argument is `size` bytes.
static cl_int run(const char *name, size_t items, size_t local, size_t size, const void *second) {
    cl_kernel kernel = MAKE(clCreateKernel, program, name);
    cl_event event;
    SET(kernel, 0, out);
    if (size) OK(clSetKernelArg(kernel, 1, size, second));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &local, 0, NULL, &event));
    OK(clReleaseKernel(kernel));
    clWaitForEvents(1, &event);
    return status_of(event);
}

void pipes_carry_each_packet_once(void) {
    load();
    cl_mem pipe = MAKE(clCreatePipe, context, 0, 16, 500, NULL);
    EQUAL(QUERY(cl_uint, clGetPipeInfo, pipe, CL_PIPE_MAX_PACKETS), 500);
    EQUAL(QUERY(cl_uint, clGetMemObjectInfo, pipe, CL_MEM_TYPE), CL_MEM_OBJECT_PIPE);
    // The ring wraps at another place in each round.
    for (int items = 300; items <= 700; items += 100) {
        int kept = items < 500 ? items : 500, seen = 0;
        out = zeroed(WORDS * 4);
        OK(run("produce", items, 20, sizeof pipe, &pipe));
        OK(run("consume", 600, 20, sizeof pipe, &pipe));
        EXPECT(read_int(out, 0) == items - kept && read_int(out, 1) == 600 - kept);
        EXPECT(read_int(out, 2) == 7 * kept && read_int(out, 3) == 500);
        for (int i = 0; i < items; i++) seen += read_int(out, 4 + i) == 1;
        EQUAL(seen, kept);
    }
    out = zeroed(WORDS * 4);
    OK(run("produce_together", 512, 16, sizeof pipe, &pipe));
    OK(run("consume_fours", 200, 10, sizeof pipe, &pipe));
    EXPECT(read_int(out, 0) == 16 && read_int(out, 1) == 124);

    REFUSED(CL_INVALID_PIPE_SIZE, clCreatePipe, context, 0, 4, 0, NULL);
    REFUSED(CL_INVALID_VALUE, clCreatePipe, context, CL_MEM_READ_ONLY, 4, 4, NULL);
    EQUAL(clEnqueueReadBuffer(queue, pipe, CL_TRUE, 0, 4, &(cl_int){0}, NO_EVENTS), CL_INVALID_MEM_OBJECT);
    cl_kernel kernel = MAKE(clCreateKernel, program, "produce");
    EQUAL(clSetKernelArg(kernel, 0, sizeof pipe, &pipe), CL_INVALID_MEM_OBJECT);
    EQUAL(clSetKernelArg(kernel, 1, sizeof out, &out), CL_INVALID_MEM_OBJECT);
}

void children_run_before_their_parent_completes(void) {
    load();
    cl_command_queue usual = device_queue(CL_QUEUE_ON_DEVICE_DEFAULT, 1 << 16), small = device_queue(CL_QUEUE_PROFILING_ENABLE, 4096);
    EQUAL(device_queue(CL_QUEUE_ON_DEVICE_DEFAULT, 1 << 16), usual);
    EQUAL(QUERY(cl_command_queue, clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE_DEFAULT), usual);
    EQUAL(clEnqueueMarkerWithWaitList(usual, NO_EVENTS), CL_INVALID_COMMAND_QUEUE);
    EQUAL(clSetDefaultDeviceCommandQueue(context, device, queue), CL_INVALID_COMMAND_QUEUE);
    EQUAL(QUERY(size_t, clGetProgramInfo, program, CL_PROGRAM_NUM_KERNELS), 9);

    out = zeroed(WORDS * 4);
    OK(run("fan_out", 8, 2, 0, NULL));
    for (int i = 0; i < 64; i++) EQUAL(read_int(out, 8 + i), i / 8 + 100 + (i % 8 ^ 3));

    out = zeroed(WORDS * 4);
    OK(run("in_order", 1, 1, sizeof small, &small));
    EXPECT(read_int(out, 0) == 1234 && read_int(out, 1) && 0 < read_int(out, 2) && read_int(out, 2) < read_int(out, 4));

    for (int round = 0; round < 2; round++) {
        out = zeroed(WORDS * 4);
        OK(run("overfill", 1, 1, sizeof small, &small));
        EXPECT(read_int(out, 0) > 8 && read_int(out, 1) == read_int(out, 0));
        EQUAL(read_int(out, 2), DEVICE_QUEUE_FULL);
    }

    out = zeroed(4);
    OK(run("nest", 1, 1, 4, &(cl_int){getenv("DAVIT_CHECK") ? 100 : 100000}));
    EQUAL(read_int(out, 0), getenv("DAVIT_CHECK") ? 101 : 100001);

    out = zeroed(4);
    EXPECT(run("never_ready", 1, 1, sizeof small, &small) < 0);
    EQUAL(read_int(out, 0), 0);
}
