// Preloaded into a program with one OpenCL thread, this logs the CPU time of each build and launch on any driver.
// It writes the files that TIMING_LOG and TIMING_SAMPLES name, which record.py and samples.py read.
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <dlfcn.h>
#include <err.h>
#include <glob.h>
#include <search.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NEXT(function) \
    static __typeof__(function) *next; \
    if (!next) next = dlsym(RTLD_NEXT, #function)

enum {
    // A launch allocates some tens of times, and a compiler thousands of times, on whichever thread it runs.
    COMPILER_ALLOCATIONS = 250,
    // A kernel's first launch is repeated until this many runs were free of compiling, or one was that took LONG_MS.
    CLEAN_RUNS = 3,
    LONG_MS = 40,
    MAX_RUNS = 8,
    MAX_IDLE_WAIT_MS = 20000,
    MAX_ARGUMENTS = 128,
    SAMPLE_WORDS = 1024,
    COMPUTE_UNITS = 2,
};

typedef struct {
    cl_kernel handle;
    cl_mem buffers[MAX_ARGUMENTS];
} Arguments;

typedef struct {
    char name[256];
    long launches;
} Kernel;

// Search trees of cl_mem, Arguments and Kernel.
static void *buffers, *arguments, *kernels;
static FILE *log_file, *sample_file;
static _Atomic long allocations;

void *__libc_malloc(size_t);

void *malloc(size_t bytes) {
    allocations++;
    return __libc_malloc(bytes);
}

// Appending lets a driver's child processes load this library too.
static FILE *open_output(const char *variable) {
    FILE *file = fopen(getenv(variable) ?: "", "ae");
    if (!file) err(1, "%s", variable);
    return file;
}

__attribute__((constructor)) static void start(void) {
    log_file = open_output("TIMING_LOG");
    sample_file = open_output("TIMING_SAMPLES");
}

static void check(cl_int code) {
    if (code != CL_SUCCESS) errx(1, "a call of the timing shim gave %d", code);
}

static double cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static int running_threads(void) {
    glob_t threads;
    int running = 0;
    if (glob("/proc/self/task/*/stat", 0, NULL, &threads)) errx(1, "cannot list the threads");
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        char line[128];
        FILE *file = fopen(threads.gl_pathv[i], "r");
        if (!file) continue;  // It has just ended.
        running += fgets(line, sizeof line, file) && strstr(line, ") R ");
        fclose(file);
    }
    globfree(&threads);
    return running;
}

// Lets a compiler in the background finish, so that it spoils only one launch.
static void wait_until_idle(void) {
    for (int waited = 0; waited < MAX_IDLE_WAIT_MS && running_threads() > 1; waited += 5) usleep(5000);
}

static int by_address(const void *a, const void *b) { return (a > b) - (a < b); }

static int by_handle(const void *a, const void *b) { return by_address(*(cl_kernel *)a, *(cl_kernel *)b); }

static int by_name(const void *a, const void *b) { return strcmp(a, b); }

static void *find_or_add(void **tree, const void *key, size_t bytes, int (*order)(const void *, const void *)) {
    return *(void **)(tfind(key, tree, order) ?: tsearch(memcpy(calloc(1, bytes), key, bytes), tree, order));
}

static Arguments *arguments_of(cl_kernel handle) {
    return find_or_add(&arguments, &(Arguments){handle}, sizeof(Arguments), by_handle);
}

static Kernel *kernel_of(cl_kernel handle) {
    Kernel key = {0};
    check(clGetKernelInfo(handle, CL_KERNEL_FUNCTION_NAME, sizeof key.name, key.name, NULL));
    return find_or_add(&kernels, &key, sizeof key, by_name);
}

// 0 for anything but a live buffer.
static size_t size_of(cl_mem buffer) {
    size_t bytes = 0;
    if (tfind(buffer, &buffers, by_address)) check(clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof bytes, &bytes, NULL));
    return bytes;
}

static void sample(cl_command_queue queue, const Kernel *kernel, const cl_mem *given) {
    for (int i = 0; i < MAX_ARGUMENTS; i++) {
        size_t words = size_of(given[i]) / 8, step = words / SAMPLE_WORDS | 1;
        if (!words) continue;
        cl_int code;
        char *data = clEnqueueMapBuffer(queue, given[i], CL_TRUE, CL_MAP_READ, 0, words * 8, 0, NULL, NULL, &code);
        check(code);
        fprintf(sample_file, "%s %ld %d %zu\n", kernel->name, kernel->launches, i, (words + step - 1) / step);
        for (size_t word = 0; word < words; word += step) fwrite(data + word * 8, 8, 1, sample_file);
        check(clEnqueueUnmapMemObject(queue, given[i], data, 0, NULL, NULL));
    }
    fflush(sample_file);
}

static void save(cl_command_queue queue, const cl_mem *given, void **copies) {
    for (int i = 0; i < MAX_ARGUMENTS; i++) {
        size_t bytes = size_of(given[i]);
        if (!bytes) continue;
        copies[i] = malloc(bytes);
        check(clEnqueueReadBuffer(queue, given[i], CL_TRUE, 0, bytes, copies[i], 0, NULL, NULL));
    }
}

static void restore(cl_command_queue queue, const cl_mem *given, void **copies) {
    for (int i = 0; i < MAX_ARGUMENTS; i++)
        if (copies[i])
            check(clEnqueueWriteBuffer(queue, given[i], CL_TRUE, 0, size_of(given[i]), copies[i], 0, NULL, NULL));
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel handle, cl_uint dimensions, const size_t *offset,
                              const size_t *global, const size_t *local, cl_uint waits, const cl_event *wait_list,
                              cl_event *event) {
    NEXT(clEnqueueNDRangeKernel);
    Kernel *kernel = kernel_of(handle);
    const cl_mem *given = arguments_of(handle)->buffers;
    void *copies[MAX_ARGUMENTS] = {0};
    bool is_first = ++kernel->launches == 1;
    size_t items = 1;
    for (cl_uint i = 0; i < dimensions; i++) items *= global[i];

    if (is_first) save(queue, given, copies);
    cl_int code;
    for (int run = 1, clean_runs = 0;; run++) {
        check(clFinish(queue));
        long allocated = allocations;
        double started = cpu_ms();
        code = next(queue, handle, dimensions, offset, global, local, waits, wait_list, run == 1 ? event : NULL);
        if (code != CL_SUCCESS) break;
        check(clFinish(queue));
        bool compiled = allocations - allocated >= COMPILER_ALLOCATIONS;
        if (compiled) wait_until_idle();
        double ms = cpu_ms() - started;
        fprintf(log_file, "%s %.4f %s %ld %zu\n", compiled ? "compile" : "run", ms, kernel->name, kernel->launches,
                items);
        clean_runs += !compiled;
        if (!is_first || run == MAX_RUNS || clean_runs == CLEAN_RUNS || (run > 1 && !compiled && ms > LONG_MS)) break;
        restore(queue, given, copies);
    }
    for (int i = 0; i < MAX_ARGUMENTS; i++) free(copies[i]);
    if (code != CL_SUCCESS) errx(1, "the launch of %s gave %d", kernel->name, code);
    if (__builtin_popcountl(kernel->launches) == 1) sample(queue, kernel, given);
    return code;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                      void(CL_CALLBACK *notify)(cl_program, void *), void *data) {
    NEXT(clBuildProgram);
    double started = cpu_ms();
    cl_int code = next(program, count, devices, options, notify, data);
    wait_until_idle();
    fprintf(log_file, "build %.4f\n", cpu_ms() - started);
    return code;
}

// New buffers are zeroed, so that they compare equal and their page faults are not charged to a kernel.
cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t bytes, void *host, cl_int *code) {
    NEXT(clCreateBuffer);
    void *zeros = host ? NULL : calloc(bytes, 1);
    cl_mem buffer = next(context, zeros ? flags | CL_MEM_COPY_HOST_PTR : flags, bytes, host ?: zeros, code);
    free(zeros);
    if (buffer) tsearch(buffer, &buffers, by_address);
    return buffer;
}

cl_int clReleaseMemObject(cl_mem buffer) {
    NEXT(clReleaseMemObject);
    tdelete(buffer, &buffers, by_address);
    return next(buffer);
}

cl_int clSetKernelArg(cl_kernel handle, cl_uint index, size_t bytes, const void *value) {
    NEXT(clSetKernelArg);
    if (index >= MAX_ARGUMENTS) errx(1, "the timing shim follows only %d arguments", MAX_ARGUMENTS);
    arguments_of(handle)->buffers[index] = value && bytes == sizeof(cl_mem) ? *(const cl_mem *)value : NULL;
    return next(handle, index, bytes, value);
}

// The next kernel may get the same address.
cl_int clReleaseKernel(cl_kernel handle) {
    NEXT(clReleaseKernel);
    *arguments_of(handle) = (Arguments){handle};
    return next(handle);
}

// The rest makes a program do the same work on every driver: it gets the CPU when it asks for a GPU, and sees the
// same number of compute units and the same seed.
cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *devices,
                      cl_uint *count) {
    NEXT(clGetDeviceIDs);
    return next(platform, CL_DEVICE_TYPE_CPU, room, devices, count);
}

cl_context clCreateContextFromType(const cl_context_properties *properties, cl_device_type type,
                                   void(CL_CALLBACK *notify)(const char *, const void *, size_t, void *), void *data,
                                   cl_int *code) {
    NEXT(clCreateContextFromType);
    return next(properties, CL_DEVICE_TYPE_CPU, notify, data, code);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t room, void *value, size_t *size) {
    NEXT(clGetDeviceInfo);
    cl_int code = next(device, name, room, value, size);
    if (code == CL_SUCCESS && value && name == CL_DEVICE_MAX_COMPUTE_UNITS) *(cl_uint *)value = COMPUTE_UNITS;
    return code;
}

time_t time(time_t *copy) {
    const time_t fixed = 1700000000;
    if (copy) *copy = fixed;
    return fixed;
}
