// Who runs what: sub-devices, busy workers, forks, and launches that are like the last.
#include "host.h"
#include <pthread.h>
#ifdef __linux__
#include <sys/wait.h>
#endif

static cl_device_id *divide(cl_device_id whole, cl_device_partition_property each) {
    cl_device_id *parts = calloc(4, sizeof *parts);
    OK(clCreateSubDevices(whole, (cl_device_partition_property[]){CL_DEVICE_PARTITION_EQUALLY, each, 0}, 4, parts, NULL));
    return parts;
}

static cl_command_queue queue_on(cl_device_id part, cl_command_queue_properties properties) {
    return MAKE(clCreateCommandQueue, context, part, properties);
}

static atomic_int inside, most_inside;

static void CL_CALLBACK stay_a_while(void *unused) {
    int count = ++inside;
    for (int most = most_inside; most < count && !atomic_compare_exchange_weak(&most_inside, &most, count);) {}
    usleep(300);
    inside--;
}

static void *crowd(void *part) {
    cl_command_queue own = queue_on(part, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    for (int i = 1; i <= 40; i++) {
        OK(clEnqueueNativeKernel(own, stay_a_while, NULL, 0, 0, NULL, NULL, NO_EVENTS));
        if (i % 4 == 0) OK(clFinish(own));
    }
    return NULL;
}

// Its own sub-devices count too. The device has four compute units.
void a_sub_device_bounds_all_its_queues(void) {
    start();
    cl_device_id half = divide(device, 2)[1], *quarters = divide(half, 1);
    cl_device_id crowds[][4] = {{quarters[1], quarters[1], quarters[1], quarters[1]}, {half, half, quarters[0], quarters[1]}};
    for (int units = 1; units <= 2; units++) {
        pthread_t threads[4];
        for (int i = 0; i < 4; i++) EQUAL(pthread_create(&threads[i], NULL, crowd, crowds[units - 1][i]), 0);
        for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
        EXPECT(most_inside <= units);
    }
}

void sub_devices_run_side_by_side(void) {
    start();
    // It ends only if all four groups run at once.
    cl_kernel kernel = build("kernel void k(volatile global int *n) { atomic_inc(n); while (atomic_add(n, 0) < 4) {} }");
    SET(kernel, 0, zeroed(4));
    cl_device_id *halves = divide(device, 2);
    cl_event events[2];
    for (int i = 0; i < 2; i++)
        OK(clEnqueueNDRangeKernel(queue_on(halves[i], 0), kernel, 1, NULL, &(size_t){2}, &(size_t){1}, 0, NULL, &events[i]));
    OK(clWaitForEvents(2, events));
}

static atomic_int finished;

// Waits for a marker, behind which is work on another queue.
static void CL_CALLBACK wait_indirectly(void *unused) {
    cl_command_queue first = queue_with(0), second = queue_with(0);
    cl_event work;
    OK(clEnqueueNativeKernel(first, stay_a_while, NULL, 0, 0, NULL, NULL, 0, NULL, &work));
    OK(clEnqueueMarkerWithWaitList(second, 1, &work, NULL));
    OK(clFinish(second));
    finished++;
}

void a_native_kernel_lends_its_unit(void) {
    find_device();
    device = divide(device, 1)[2];
    start();
    OK(clEnqueueNativeKernel(queue, wait_indirectly, NULL, 0, 0, NULL, NULL, NO_EVENTS));
    OK(clFinish(queue));
    EQUAL(finished, 1);
}

enum { WAITERS = 40 };
static atomic_int waiters;
static cl_event all_waiting;

static void CL_CALLBACK wait_with_the_rest(cl_event event, cl_int status, void *unused) {
    if (++waiters == WAITERS) OK(clSetUserEventStatus(all_waiting, CL_COMPLETE));
    OK(clWaitForEvents(1, &all_waiting));
    wait_indirectly(NULL);
}

// There are more of them than the driver has threads.
void every_worker_may_wait_in_a_callback(void) {
    start();
    queue = queue_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_event gate = MAKE(clCreateUserEvent, context), event;
    all_waiting = MAKE(clCreateUserEvent, context);
    for (int i = 0; i < WAITERS; i++) {
        OK(clEnqueueFillBuffer(queue, zeroed(4), "x", 1, 0, 4, 1, &gate, &event));
        OK(clSetEventCallback(event, CL_COMPLETE, wait_with_the_rest, NULL));
    }
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    AWAIT(finished == WAITERS);
}

#ifdef __linux__
static void expect_success_of(pid_t child) {
    int status;
    EQUAL(waitpid(child, &status, 0), child);
    EQUAL(status, 0);
}

static atomic_bool may_end;

static void CL_CALLBACK hold_the_unit(void *unused) {
    inside++;
    AWAIT(may_end);
}

void queued_commands_run_in_a_forked_child(void) {
    find_device();
    device = divide(device, 1)[0];
    start();
    cl_command_queue other = queue_with(0);
    OK(clEnqueueNativeKernel(other, hold_the_unit, NULL, 0, 0, NULL, NULL, NO_EVENTS));
    AWAIT(inside);
    cl_mem buffer = MAKE(clCreateBuffer, context, 0, 1 << 20, NULL);
    OK(clEnqueueFillBuffer(queue, buffer, &(cl_int){7}, 4, 0, 1 << 20, NO_EVENTS));
    pid_t child = fork();
    alarm(120);
    may_end = true;
    EQUAL(read_int(buffer, 1000), 7);
    EQUAL(clFinish(other), child ? CL_SUCCESS : CL_OUT_OF_RESOURCES);
    if (child) expect_success_of(child);
}

// Each command may have run, be running or be waiting at the fork. None may hang.
void forks_while_workers_are_busy(void) {
    start();
    cl_mem buffer = zeroed(1 << 19);
    cl_command_queue queues[] = {queue_with(0), queue_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)};
    for (int round = 0; round < 30; round++) {
        for (int i = 0; i < 100; i++) OK(clEnqueueFillBuffer(queues[i % 2], buffer, "x", 1, 0, 1 << 19, NO_EVENTS));
        pid_t child = fork();
        alarm(120);
        for (int i = 0; i < 2; i++) {
            cl_int status = clFinish(queues[i]);
            EXPECT(status == CL_SUCCESS || (!child && status == CL_OUT_OF_RESOURCES));
        }
        OK(clEnqueueFillBuffer(queue, buffer, &round, 4, 0, 1 << 19, NO_EVENTS));
        EQUAL(read_int(buffer, 70000), round);
        if (!child) _exit(0);
        expect_success_of(child);
    }
}
#endif

// Between launches of one range, the buffers come to overlap, local memory grows, and a value changes.
void a_repeated_launch_follows_its_arguments(void) {
    start();
    cl_kernel kernel = build("kernel void k(global int *a, global int *b, local volatile int *l, int words, int n) {"
                             "    volatile int own[8];"
                             "    own[words & 7] = n;"
                             "    barrier(CLK_LOCAL_MEM_FENCE);"
                             "    for (int i = 0; i < words; i++) l[i] = -1;"
                             "    barrier(CLK_LOCAL_MEM_FENCE);"
                             "    int before = *b;"
                             "    *a += own[words & 7];"
                             "    a[1] += *b - before;"
                             "}");
    cl_mem a = zeroed(8), b = zeroed(8);
    cl_int sum = 0, aliased = 0;
    unsigned seed = 1;
    SET(kernel, 0, a);
    for (int round = 0; round < 3000; round++) {
        cl_int n = rand_r(&seed) % 3, words = rand_r(&seed) % 8 ? 1 : 100, is_aliased = rand_r(&seed) % 8 == 0;
        SET(kernel, 1, is_aliased ? a : b);
        OK(clSetKernelArg(kernel, 2, 4 * words, NULL));
        SET(kernel, 3, words);
        SET(kernel, 4, n);
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, &(size_t){1}, NO_EVENTS));
        sum += n, aliased += is_aliased ? n : 0;
        if (rand_r(&seed) % 2) EXPECT(read_int(a, 0) == sum && read_int(a, 1) == aliased);
    }
}

void every_group_runs_once_however_uneven(void) {
    enum { MOST = 5000 };
    static cl_uint counts[MOST], expected[MOST];
    start();
    cl_kernel kernel = build("kernel void k(global uint *counts, uint heavy, uint rounds) {"
                             "    uint group = get_group_id(0);"
                             "    for (volatile uint i = 0; i < (group < heavy ? rounds : 0); i++) {}"
                             "    atomic_inc(counts + group);"
                             "}");
    SET(kernel, 0, MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, sizeof counts, counts));
    unsigned seed = 1;
    for (int round = 0; round < 200; round++) {
        size_t groups = 1 + rand_r(&seed) % (round % 2 ? MOST : 300);
        SET(kernel, 1, (cl_uint)rand_r(&seed) % 100);
        SET(kernel, 2, round % 3 ? 0 : 20000);
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &groups, &(size_t){1}, NO_EVENTS));
        while (groups--) expected[groups]++;
        if (round % 4) continue;
        OK(clFinish(queue));
        EQUAL(memcmp(counts, expected, sizeof counts), 0);
    }
    OK(clFinish(queue));
}

// OpenCL does not promise that this works, but single-pass scans count on it. The parameter is how many threads the
// system allows, so that some compute units never come.
void groups_may_wait_for_earlier_ones(void) {
    enum { GROUPS = 64 };
    threads_left = atoi(parameter);
    start();
    const char *sources[] = {
        "kernel void k(volatile global int *done) { int g = get_group_id(0); while (g && !done[g - 1]) {} done[g] = 1; }",
        "int has(global int *flag) { return atomic_or(flag, 0); }"
        "kernel void k(global int *done) { int g = get_group_id(0); while (g && !has(done + g - 1)) {} atomic_inc(done + g); }",
    };
    for (int round = 0; round < 8; round++) {
        cl_kernel kernel = build(sources[round % 2]);
        cl_mem done = zeroed(4 * GROUPS);
        SET(kernel, 0, done);
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){GROUPS}, &(size_t){1}, NO_EVENTS));
        EQUAL(read_int(done, GROUPS - 1), 1);
    }
}

#ifdef __linux__
void prints_the_memory_of_a_small_launch(void) {
    extern void a_small_launch_starts_no_thread(void);
    a_small_launch_starts_no_thread();
    printf("%ld", process_status("RssAnon"));
}
#endif
