// The driver keeps within the process's limits, and survives running into them.
#include "host.h"
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#ifdef SYS_mkdir
#define OLD_MKDIR SYS_mkdir
#else
#define OLD_MKDIR SYS_mkdirat
#endif

enum { MIB = 1 << 20 };

// The next functions take the place of the C library's, for the driver too.
const char *mock_cgroups, *mock_system;

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    char mocked[4096];
    if (mock_system && !strncmp(path, "/sys/devices/system/", 20)) {
        snprintf(mocked, sizeof mocked, "%s/%s", mock_system, path + 20);
        path = mocked;
    }
    return openat(AT_FDCWD, mock_cgroups && !strcmp(path, "/proc/self/cgroup") ? mock_cgroups : path, flags, mode);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *), void *argument) {
    __typeof__(pthread_create) *real = dlsym(RTLD_NEXT, "pthread_create");
    return threads_left-- > 0 ? real(thread, attributes, body, argument) : EAGAIN;
}

static _Thread_local int allocations;

#define COUNTED(name, parameters, ...) \
    void *__libc_##name parameters; \
    void *name parameters { return allocations++, __libc_##name(__VA_ARGS__); }
COUNTED(malloc, (size_t bytes), bytes)
COUNTED(calloc, (size_t count, size_t bytes), count, bytes)
COUNTED(realloc, (void *block, size_t bytes), block, bytes)
COUNTED(memalign, (size_t alignment, size_t bytes), alignment, bytes)

int posix_memalign(void **block, size_t alignment, size_t bytes) {
    return (*block = memalign(alignment, bytes)) ? 0 : ENOMEM;
}

static cl_uint units(void) {
    return QUERY(cl_uint, clGetDeviceInfo, device, CL_DEVICE_MAX_COMPUTE_UNITS);
}

static cl_ulong global_memory(void) {
    return QUERY(cl_ulong, clGetDeviceInfo, device, CL_DEVICE_GLOBAL_MEM_SIZE);
}

void compute_units_follow_the_affinity_mask(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    EQUAL(sched_setaffinity(0, sizeof one, &one), 0);
    start();
    EQUAL(units(), 1);
    stir();
}

// The parameter is a file to read as /proc/self/cgroup.
void prints_units_and_memory(void) {
    mock_cgroups = parameter;
    start();
    stir();
    printf("%u units, %lu MiB\n", units(), global_memory() / MIB);
}

static void limit_address_space(void) {
    EQUAL(setrlimit(RLIMIT_AS, &(struct rlimit){512 * MIB, 512 * MIB}), 0);
}

void runs_in_a_small_address_space(void) {
    limit_address_space();
    start();
    stir();
    EXPECT(global_memory() >= 128 * MIB && global_memory() < 512 * MIB);
    cl_ulong largest = QUERY(cl_ulong, clGetDeviceInfo, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer, context, 0, largest + 1, NULL);
    cl_mem buffer = MAKE(clCreateBuffer, context, 0, largest, NULL);
    OK(clEnqueueFillBuffer(queue, buffer, &(cl_int){7}, 4, 0, largest, NO_EVENTS));
    EQUAL(read_int(buffer, largest / 4 - 1), 7);
    cl_int status;
    cl_ulong total = largest;
    for (; clCreateBuffer(context, 0, 4 * MIB, NULL, &status); total += 4 * MIB) EXPECT(total < global_memory());
    EXPECT(total + 4 * MIB > global_memory());
    EQUAL(status, CL_MEM_OBJECT_ALLOCATION_FAILURE);
    OK(clReleaseMemObject(buffer));
    stir();
}

static bool works_or_lacks_resources(cl_int status) {
    if (status != CL_OUT_OF_HOST_MEMORY && status != CL_OUT_OF_RESOURCES && status != CL_MEM_OBJECT_ALLOCATION_FAILURE)
        OK(status);
    return status == CL_SUCCESS;
}

// Gives a kernel whose arguments are set.
static cl_kernel start_with_little_memory(void) {
    limit_address_space();
    start();
    cl_kernel kernel = build(STIR);
    SET(kernel, 0, MAKE(clCreateBuffer, context, 0, MIB, NULL));
    SET(kernel, 1, 3);
    return kernel;
}

static void **exhaust_heap(void) {
    void **hoard = NULL;
    for (size_t bytes = 64 * MIB; bytes >= sizeof hoard; bytes = bytes > 2048 ? bytes / 2 : bytes - sizeof hoard)
        for (void **block; (block = malloc(bytes)); hoard = block) *block = hoard;
    return hoard;
}

static void restore_heap(void **hoard) {
    for (void **next; hoard; hoard = next) next = *hoard, free(hoard);
}

void survives_an_exhausted_heap(void) {
    cl_kernel kernel = start_with_little_memory();
    cl_program unbuilt = program_of(STIR);
    void **hoard = exhaust_heap();

    int refusals = 0;
    for (int round = 0; round < 1000; round++) {
        cl_int statuses[6];
        clCreateBuffer(context, 0, 4096, NULL, &statuses[0]);
        clCreateUserEvent(context, &statuses[1]);
        clCreateProgramWithSource(context, 1, (const char **)&STIR, NULL, &statuses[2]);
        statuses[3] = clBuildProgram(unbuilt, 0, NULL, "", NULL, NULL);
        statuses[4] = launch(queue, kernel, MIB / 4, NULL);
        statuses[5] = clFinish(queue);
        for (int i = 0; i < COUNT(statuses); i++) refusals += !works_or_lacks_resources(statuses[i]);
    }
    EXPECT(refusals > 0);
    restore_heap(hoard);
    check_stir(kernel);
}

// A program that enqueues without a pause is stopped before the driver's reserve is gone.
void survives_enqueues_without_a_heap(void) {
    cl_kernel kernel = start_with_little_memory();
    check_stir(kernel);
    SET(kernel, 0, zeroed(256));
    cl_event gate = MAKE(clCreateUserEvent, context);
    OK(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
    void **hoard = exhaust_heap();
    int refusals = 0;
    // Each new local size could need new code.
    for (size_t round = 0; round < 100000; round++) {
        size_t items = 1 + round % 64;
        refusals += !works_or_lacks_resources(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &items, NO_EVENTS));
    }
    EXPECT(refusals > 0);
    restore_heap(hoard);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
    check_stir(kernel);
}

// Calls that need not allocate, on a thread that the driver has not seen. The parameter is whether it has, once.
static void *call_without_heap(void *kernel) {
    cl_event gate = NULL, done = NULL;
    if (atoi(parameter)) {
        gate = MAKE(clCreateUserEvent, context);
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){64}, NULL, 1, &gate, &done));
    }
    void **hoard = exhaust_heap();
    char name[64];
    works_or_lacks_resources(clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL));
    works_or_lacks_resources(clSetKernelArg(kernel, 1, sizeof(int), &(int){3}));
    if (gate) {
        works_or_lacks_resources(clSetUserEventStatus(gate, CL_COMPLETE));
        cl_int waited = clWaitForEvents(1, &done);
        if (waited != CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) works_or_lacks_resources(waited);
    }
    works_or_lacks_resources(clFinish(queue));
    EXPECT(clSetKernelArg(kernel, 99, 0, NULL) != CL_SUCCESS);
    pid_t child = fork();
    if (!child) _exit(0);
    int status = 0;
    if (child > 0) waitpid(child, &status, 0);
    EQUAL(status, 0);
    restore_heap(hoard);
    return NULL;
}

void new_threads_survive_an_exhausted_heap(void) {
    cl_kernel kernel = start_with_little_memory();
    pthread_t thread;
    EQUAL(pthread_create(&thread, NULL, call_without_heap, kernel), 0);
    EQUAL(pthread_join(thread, NULL), 0);
    check_stir(kernel);
}

static void CL_CALLBACK note_completion(cl_event event, cl_int status, void *flag) {
    *(atomic_bool *)flag = status == CL_COMPLETE;
}

// The parameter is how many threads the system allows.
void works_with_few_threads(void) {
    threads_left = atoi(parameter);
    start();
    stir();
    static cl_uint values[1 << 16];
    cl_kernel kernel = build(STIR);
    SET(kernel, 0, MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, sizeof values, values));
    SET(kernel, 1, 5);
    cl_event gate = MAKE(clCreateUserEvent, context), done;
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){COUNT(values)}, NULL, 1, &gate, &done));
    atomic_bool is_done = false;
    OK(clSetEventCallback(done, CL_COMPLETE, note_completion, &is_done));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    AWAIT(is_done);
    EQUAL(values[9999], stirred(0, 9999, 5));
}

void huge_private_arrays_work_or_fail(void) {
    limit_address_space();
    start();
    for (int bits = 18; bits <= 42; bits += 4) {
        char source[512];
        sprintf(source,
                "kernel void k(global int *a) {"
                "    int big[1L << %d], i = get_global_id(0);"
                "    for (int j = 0; j < 1024; j++) big[(long)j << %d] = i + j;"
                "    barrier(CLK_LOCAL_MEM_FENCE);"
                "    a[i] = big[(long)(a[i] + 5) << %d];"
                "}",
                bits, bits - 10, bits - 10);
        cl_program program = program_of(source);
        cl_int status = clBuildProgram(program, 0, NULL, "", NULL, NULL);
        bool has_run = false;
        if (status != CL_BUILD_PROGRAM_FAILURE) {
            OK(status);
            cl_kernel kernel = kernel_in(program);
            cl_mem buffer = zeroed(32);
            SET(kernel, 0, buffer);
            status = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){8}, &(size_t){4}, NO_EVENTS);
            has_run = works_or_lacks_resources(status) && works_or_lacks_resources(clFinish(queue));
            if (has_run) EQUAL(read_int(buffer, 7), 12);
        }
        EXPECT(has_run || bits > 18);
    }
    stir();
}

// From now on, this process finds every file system read-only.
void forbid_writing(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, OLD_MKDIR, 4, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_mkdirat, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_openat, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JSET, O_WRONLY | O_RDWR | O_CREAT, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EROFS),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    EQUAL(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    EQUAL(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(rules), rules}), 0);
    EXPECT(!fopen("/dev/null", "w") && errno == EROFS);
}

// Checks that resident memory stops growing once `step` has warmed up. The library's own pages, which come in whenever
// a path is first taken, are left out.
static void expect_flat(int steps, void (*step)(int)) {
    long warm = 0;
    for (int i = 0; i < steps; i++) {
        if (i == steps / 10) warm = process_status("RssAnon");
        step(i);
    }
    long growth_in_kib = process_status("RssAnon") - warm;
    EQUAL(growth_in_kib > 2048 ? growth_in_kib : 0, 0);
}

static cl_kernel counters[2];

static void launch_once(int step) {
    cl_event event;
    OK(launch(queue, counters[step / 64 % 2], 4, step % 3 ? NULL : &event));
    if (step % 3 == 0) OK(clReleaseEvent(event));
    if (step % 500 == 0) OK(clFinish(queue));
}

void a_million_launches_leave_memory_flat(void) {
    start();
    cl_mem buffer = zeroed(16);
    counters[0] = build("kernel void k(global int *a, int n) { a[get_global_id(0)] += n; }");
    counters[1] = build("kernel void k(volatile global int *a, int n) { while (n--) a[get_global_id(0)]++; }");
    for (int i = 0; i < 2; i++) SET(counters[i], 0, buffer), SET(counters[i], 1, 1);
    expect_flat(1000000, launch_once);
    EQUAL(read_int(buffer, 3), 1000000);
}

void a_small_launch_allocates_nothing(void) {
    enum { BATCH = 1000, ITEMS = 16 };
    start();
    cl_kernel kernel = build("kernel void k(global int *a, global int *b, int n) { a[get_global_id(0)] += *b + n; }");
    EXPECT(allocations > 0);
    cl_mem buffer = zeroed(4 * ITEMS);
    cl_int *one = clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 4, 0), batches = 0;
    *one = 1;
    // A batch does allocate if code is made during it, or if the thread is interrupted so often that launches seem long.
    do {
        EXPECT(++batches < 100);
        allocations = 0;
        for (int i = 0; i < BATCH; i++) {
            SET(kernel, 0, buffer);
            OK(clSetKernelArgSVMPointer(kernel, 1, one));
            SET(kernel, 2, i % 2);
            OK(launch(queue, kernel, ITEMS, NULL));
            OK(clFinish(queue));
        }
    } while (allocations);
    EQUAL(read_int(buffer, ITEMS - 1), batches * BATCH * 3 / 2);
}

static void build_once(int step) {
    char source[99];
    sprintf(source, "kernel void k(global int *a) { *a = %d; }", step);
    cl_kernel kernel = build(source);
    cl_mem buffer = zeroed(4);
    SET(kernel, 0, buffer);
    if (step % 4 == 0) {
        OK(launch(queue, kernel, 1, NULL));
        EQUAL(read_int(buffer, 0), step);
    }
    OK(clReleaseKernel(kernel));
    OK(clReleaseMemObject(buffer));
}

void ten_thousand_builds_leave_memory_flat(void) {
    start();
    expect_flat(10000, build_once);
}
