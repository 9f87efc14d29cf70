// Runs the scenario that the command line names.
#include "host.h"
#include <pthread.h>

const char *parameter;
cl_platform_id platform;
cl_device_id device;
cl_context context;
cl_command_queue queue;
atomic_int threads_left = 1 << 30;

int main(int count, char **words) {
    void (*scenario)(void) = count > 1 ? find_scenario(words[1]) : NULL;
    EXPECT(scenario);
    parameter = words[2];
    // A deadlock fails the test.
    set_deadline(240);
    scenario();
    return 0;
}

void expect_equal(long long actual, long long expected, const char *text, const char *file, int line) {
    if (actual == expected) return;
    fprintf(stderr, "%s:%d: %s is %lld, not %lld\n", file, line, text, actual, expected);
    _exit(1);
}

void find_device(void) {
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL));
}

void start(void) {
    if (!device) find_device();
    context = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
    queue = queue_with(0);
}

void stop(void) {
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
}

cl_program program_of(const char *source) {
    return MAKE(clCreateProgramWithSource, context, 1, &source, NULL);
}

cl_kernel kernel_in(cl_program program) {
    cl_kernel kernel = MAKE(clCreateKernel, program, "k");
    OK(clReleaseProgram(program));
    return kernel;
}

cl_kernel build(const char *source) {
    cl_program program = program_of(source);
    OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    return kernel_in(program);
}

cl_command_queue queue_with(cl_command_queue_properties properties) {
    return MAKE(clCreateCommandQueue, context, device, properties);
}

cl_mem zeroed(size_t bytes) {
    void *zeros = calloc(bytes, 1);
    cl_mem buffer = MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, bytes, zeros);
    free(zeros);
    return buffer;
}

cl_int launch(cl_command_queue on, cl_kernel kernel, size_t items, cl_event *event) {
    return clEnqueueNDRangeKernel(on, kernel, 1, NULL, &items, NULL, 0, NULL, event);
}

cl_int read_int(cl_mem buffer, size_t index) {
    cl_int value;
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, index * sizeof value, sizeof value, &value, NO_EVENTS));
    return value;
}

cl_int status_of(cl_event event) {
    return QUERY(cl_int, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

const char *const STIR = "kernel void k(global uint *a, uint rounds) {"
                         "    uint i = get_global_id(0), x = a[i];"
                         "    for (uint r = 0; r < rounds; r++) x = (x ^ x >> 7) * 69069 + i;"
                         "    a[i] = x;"
                         "}";

cl_uint stirred(cl_uint value, size_t index, cl_uint rounds) {
    while (rounds--) value = (value ^ value >> 7) * 69069 + index;
    return value;
}

void check_stir(cl_kernel kernel) {
    enum { ITEMS = 1 << 15, ROUNDS = 20 };
    cl_mem buffer = zeroed(ITEMS * sizeof(cl_uint));
    SET(kernel, 0, buffer);
    SET(kernel, 1, (cl_uint)ROUNDS);
    OK(launch(queue, kernel, ITEMS, NULL));
    cl_uint *values =
        MAKE(clEnqueueMapBuffer, queue, buffer, CL_TRUE, CL_MAP_READ, 0, ITEMS * sizeof *values, NO_EVENTS);
    for (size_t i = 0; i < ITEMS; i++) EQUAL(values[i], stirred(0, i, ROUNDS));
    OK(clEnqueueUnmapMemObject(queue, buffer, values, NO_EVENTS));
    OK(clReleaseMemObject(buffer));
}

void stir(void) {
    cl_kernel kernel = build(STIR);
    check_stir(kernel);
    OK(clReleaseKernel(kernel));
}

void on_a_small_stack(void *(*work)(void *)) {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    EQUAL(pthread_create(&thread, &attributes, work, NULL), 0);
    pthread_join(thread, NULL);
}

void builds_runs_and_releases(void) {
    start();
    stir();
    stop();
}
