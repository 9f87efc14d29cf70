// What a small launch costs when it is enqueued, and when it is one of 100 in a command buffer, on the only visible
// OpenCL driver. Each figure is the best of many rounds, in nanoseconds.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { LAUNCHES = 100, ROUNDS = 3000 };

static const char *SOURCE =
    "kernel void straight(global uint *a, uint n) { a[get_global_id(0)] += n; }"
    "kernel void looping(global uint *a, uint n) { while (n--) a[get_global_id(0)] *= 69069; }";

#define CHECK(status) ({ cl_int s_ = status; if (s_) fprintf(stderr, "replay.c:%d: error %d\n", __LINE__, s_), exit(1); })
#define MAKE(function, ...) ({ cl_int status_; void *made_ = function(__VA_ARGS__, &status_); CHECK(status_); made_; })

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL));
    // The system's headers may have another revision of the extension.
#define FIND(name) clGetExtensionFunctionAddressForPlatform(platform, name)
    void *(*create)(cl_uint, void *, void *, cl_int *) = FIND("clCreateCommandBufferKHR");
    cl_int (*record)(void *, void *, void *, void *, cl_uint, void *, void *, void *, cl_uint, void *, void *, void *) =
        FIND("clCommandNDRangeKernelKHR");
    cl_int (*finalise)(void *) = FIND("clFinalizeCommandBufferKHR");
    cl_int (*play)(cl_uint, void *, void *, cl_uint, void *, void *) = FIND("clEnqueueCommandBufferKHR");
    if (!create) return fputs("the driver has no command buffers\n", stderr), 1;

    cl_context context = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
    cl_command_queue queue = MAKE(clCreateCommandQueue, context, device, 0);
    cl_program program = MAKE(clCreateProgramWithSource, context, 1, &SOURCE, NULL);
    CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL));
    size_t items = 64;
    cl_mem buffer = MAKE(clCreateBuffer, context, 0, items * sizeof(cl_uint), NULL);
    printf("%-10s%10s%10s%8s\n", "", "enqueued", "replayed", "ratio");
    for (const char **name = (const char *[]){"straight", "looping", NULL}; *name; name++) {
        cl_kernel kernel = MAKE(clCreateKernel, program, *name);
        CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer) | clSetKernelArg(kernel, 1, 4, &(cl_uint){2}));
        void *commands = MAKE(create, 1, &queue, NULL);
        for (int i = 0; i < LAUNCHES; i++) CHECK(record(commands, 0, 0, kernel, 1, 0, &items, 0, 0, 0, 0, 0));
        CHECK(finalise(commands));
        double best[2] = {1e30, 1e30};
        for (int round = 0; round < 2 * ROUNDS; round++) {
            double started = now();
            if (round % 2) CHECK(play(0, NULL, commands, 0, NULL, NULL));
            else for (int i = 0; i < LAUNCHES; i++) CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, 0, &items, 0, 0, 0, 0));
            CHECK(clFinish(queue));
            double each = (now() - started) / LAUNCHES;
            if (each < best[round % 2]) best[round % 2] = each;
        }
        printf("%-10s%10.0f%10.0f%8.1f\n", *name, best[0], best[1], best[0] / best[1]);
    }
}
