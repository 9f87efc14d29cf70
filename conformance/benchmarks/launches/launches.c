// How often host threads with a queue each can launch, on the only visible OpenCL driver. They share a context and a
// program, and change an argument at every launch. Each figure is the best of many short rounds, in launches a second.
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROUND_MICROSECONDS = 2000, MOST_THREADS = 1024 };

static const char *SOURCE =
    "kernel void straight(global uint *a, uint n, uint x) { a[get_global_id(0)] += x; }"
    "kernel void looping(global uint *a, uint n, uint x) {"
    "    uint v = a[get_global_id(0)];"
    "    for (uint i = 0; i < n; i++) v = (v ^ v >> 7) * 69069 + x;"
    "    a[get_global_id(0)] = v;"
    "}";

typedef struct {
    const char *title, *kernel;
    size_t items;
    // The kernel's loop, and the launches before each clFinish.
    cl_uint rounds, batch;
} Case;

static const Case CASES[] = {
    {"no loop, each waited for", "straight", 64, 0, 1},
    {"no loop, in batches", "straight", 64, 0, 50},
    {"short loop, each waited for", "looping", 64, 2, 1},
    {"short loop, in batches", "looping", 64, 2, 50},
    {"2^15 items, each waited for", "looping", 1 << 15, 40, 1},
    {"2^15 items, in batches", "looping", 1 << 15, 40, 10},
    {"2^17 items, each waited for", "looping", 1 << 17, 40, 1},
};

static cl_device_id device;
static cl_context context;
static cl_program program;
static const Case *chosen;
static int threads, rounds;
static atomic_int arrivals;

typedef struct { double started, ended, launches; } Round;

static void check(cl_int status, int line) {
    if (status != CL_SUCCESS) fprintf(stderr, "launches.c:%d: OpenCL error %d\n", line, status), exit(1);
}
#define CHECK(status) check(status, __LINE__)
#define MAKE(function, ...) ({ cl_int status_; void *made_ = function(__VA_ARGS__, &status_); CHECK(status_); made_; })

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static void *launch_in_rounds(void *results) {
    cl_command_queue queue = MAKE(clCreateCommandQueue, context, device, 0);
    cl_kernel kernel = MAKE(clCreateKernel, program, chosen->kernel);
    cl_mem buffer = MAKE(clCreateBuffer, context, 0, chosen->items * sizeof(cl_uint), NULL);
    CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    CHECK(clSetKernelArg(kernel, 1, sizeof chosen->rounds, &chosen->rounds));
    for (int round = 0; round < rounds; round++) {
        for (arrivals++; arrivals < threads * (round + 1);) sched_yield();
        double started = now(), ended;
        cl_uint launches = 0;
        do {
            for (cl_uint i = 0; i < chosen->batch; i++, launches++) {
                CHECK(clSetKernelArg(kernel, 2, sizeof launches, &launches));
                CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &chosen->items, NULL, 0, NULL, NULL));
            }
            CHECK(clFinish(queue));
        } while ((ended = now()) < started + ROUND_MICROSECONDS * 1e-6);
        ((Round *)results)[round] = (Round){started, ended, launches};
    }
    CHECK(clReleaseMemObject(buffer) | clReleaseKernel(kernel) | clReleaseCommandQueue(queue));
    return NULL;
}

// A round lasts from the first thread's start to the last one's end.
static double best_rate(int count) {
    pthread_t handles[MOST_THREADS];
    Round *results = calloc(count * rounds, sizeof *results);
    threads = count, arrivals = 0;
    for (int i = 0; i < count; i++) CHECK(pthread_create(&handles[i], NULL, launch_in_rounds, results + i * rounds));
    for (int i = 0; i < count; i++) pthread_join(handles[i], NULL);
    double best = 0;
    for (int round = 0; round < rounds; round++) {
        Round all = results[round];
        for (Round *own = results + rounds + round; own < results + count * rounds; own += rounds) {
            if (own->started < all.started) all.started = own->started;
            if (own->ended > all.ended) all.ended = own->ended;
            all.launches += own->launches;
        }
        double rate = all.launches / (all.ended - all.started);
        if (rate > best) best = rate;
    }
    free(results);
    return best;
}

// The arguments are the number of host threads to compare with one, and the number of rounds.
int main(int count, char **words) {
    int many = count > 1 ? atoi(words[1]) : 2;
    rounds = count > 2 ? atoi(words[2]) : 200;
    if (many < 1 || many > MOST_THREADS || rounds < 1) return fputs("usage: launches [THREADS [ROUNDS]]\n", stderr), 2;
    cl_platform_id platform;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL));
    context = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
    program = MAKE(clCreateProgramWithSource, context, 1, &SOURCE, NULL);
    CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL));
    printf("%-30s%12s%4d threads%8s\n", "", "1 thread", many, "ratio");
    for (chosen = CASES; chosen < CASES + sizeof CASES / sizeof *CASES; chosen++) {
        double one = best_rate(1), all = best_rate(many);
        printf("%-30s%12.0f%12.0f%8.2f\n", chosen->title, one, all, all / one);
    }
}
