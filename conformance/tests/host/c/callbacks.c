// Callbacks that cause one another, in chains far longer than a stack could hold.
#include "host.h"
#include <semaphore.h>

// A step that waits for all the later ones keeps its frames until the end, so such a chain is shorter.
enum { STEPS = 30000, WAITING_STEPS = 3000 };

static cl_event gates[STEPS + 1];
static cl_mem buffers[STEPS + 1];
static atomic_long steps;

static void *open_the_first_gate(void *unused) {
    OK(clSetUserEventStatus(gates[0], CL_COMPLETE));
    return unused;
}

static void CL_CALLBACK open_the_next_gate(cl_event marker, cl_int status, void *index) {
    EXPECT(status == CL_COMPLETE && steps++ == (intptr_t)index);
    OK(clSetUserEventStatus(gates[(intptr_t)index + 1], CL_COMPLETE));
}

// Queues markers, each behind a gate and with `callback`.
static void queue_steps(long count, void(CL_CALLBACK *callback)(cl_event, cl_int, void *)) {
    start();
    for (intptr_t i = 0; i <= count; i++) gates[i] = MAKE(clCreateUserEvent, context);
    for (intptr_t i = 0; i < count; i++) {
        cl_event marker;
        OK(clEnqueueMarkerWithWaitList(queue, 1, &gates[i], &marker));
        OK(clSetEventCallback(marker, CL_COMPLETE, callback, (void *)i));
        OK(clReleaseEvent(marker));
    }
}

void marker_callbacks_release_each_other(void) {
    queue_steps(STEPS, open_the_next_gate);
    on_a_small_stack(open_the_first_gate);
    OK(clWaitForEvents(1, &gates[STEPS]));
    EQUAL(steps, STEPS);
}

void callbacks_chain_without_threads(void) {
    threads_left = 1;
    marker_callbacks_release_each_other();
}

static void CL_CALLBACK wait_for_the_rest(cl_event marker, cl_int status, void *index) {
    open_the_next_gate(marker, status, index);
    OK(clWaitForEvents(1, &gates[WAITING_STEPS]));
    steps++;
}

void each_callback_waits_for_all_that_follow(void) {
    queue_steps(WAITING_STEPS, wait_for_the_rest);
    on_a_small_stack(open_the_first_gate);
    AWAIT(steps == 2 * WAITING_STEPS);
}

static sem_t begun[WAITING_STEPS + 1];

static void CL_CALLBACK block_until_the_next_begins(cl_event marker, cl_int status, void *index) {
    sem_post(&begun[(intptr_t)index]);
    open_the_next_gate(marker, status, index);
    sem_wait(&begun[(intptr_t)index + 1]);
}

void each_callback_blocks_on_the_next(void) {
    for (int i = 0; i <= WAITING_STEPS; i++) sem_init(&begun[i], 0, i == WAITING_STEPS);
    queue_steps(WAITING_STEPS, block_until_the_next_begins);
    on_a_small_stack(open_the_first_gate);
    OK(clWaitForEvents(1, &gates[WAITING_STEPS]));
}

static void CL_CALLBACK enqueue_the_next(cl_event last, cl_int status, void *waits) {
    if (last) OK(clReleaseEvent(last));
    cl_int step = ++steps;
    if (step > STEPS) return;
    cl_event gate = MAKE(clCreateUserEvent, context), fill;
    OK(clEnqueueFillBuffer(queue, *buffers, &step, 4, 0, 4, waits ? 1 : 0, waits ? &gate : NULL, &fill));
    OK(clSetEventCallback(fill, CL_COMPLETE, enqueue_the_next, waits));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clReleaseEvent(gate));
    if (waits) OK(clFinish(queue));
}

static void enqueue_in_a_chain(void *waits) {
    start();
    *buffers = zeroed(4);
    enqueue_the_next(NULL, CL_COMPLETE, waits);
    AWAIT(steps > STEPS);
    EQUAL(read_int(*buffers, 0), STEPS);
}

void callbacks_enqueue_the_next_command(void) {
    enqueue_in_a_chain(NULL);
}

void callbacks_wait_for_the_next_command(void) {
    enqueue_in_a_chain("");
}

static void CL_CALLBACK release_the_next(cl_mem gone, void *index) {
    EXPECT(steps++ == (intptr_t)index && gone == buffers[(intptr_t)index]);
    OK(clReleaseMemObject(buffers[(intptr_t)index + 1]));
}

static void *release_the_first(void *unused) {
    OK(clReleaseMemObject(buffers[0]));
    return unused;
}

static void make_buffers(long count, void(CL_CALLBACK *destructor)(cl_mem, void *)) {
    start();
    for (intptr_t i = 0; i <= count; i++) buffers[i] = zeroed(4);
    for (intptr_t i = 0; i < count; i++) OK(clSetMemObjectDestructorCallback(buffers[i], destructor, (void *)i));
}

void destructors_release_each_other(void) {
    make_buffers(STEPS, release_the_next);
    on_a_small_stack(release_the_first);
    EQUAL(steps, STEPS);
}

static void CL_CALLBACK release_the_next_and_wait(cl_mem gone, void *index) {
    OK(clSetUserEventStatus(gates[(intptr_t)index], CL_COMPLETE));
    release_the_next(gone, index);
    if ((intptr_t)index + 1 < WAITING_STEPS) OK(clWaitForEvents(1, &gates[(intptr_t)index + 1]));
}

void destructors_wait_for_the_next_object(void) {
    make_buffers(WAITING_STEPS, release_the_next_and_wait);
    for (int i = 0; i < WAITING_STEPS; i++) gates[i] = MAKE(clCreateUserEvent, context);
    on_a_small_stack(release_the_first);
    AWAIT(steps == WAITING_STEPS);
}

static void CL_CALLBACK build_the_next(cl_program built, void *unused) {
    if (built) OK(clReleaseKernel(kernel_in(built)));
    if (steps++ < 500) OK(clBuildProgram(program_of("kernel void k(void) {}"), 0, NULL, "", build_the_next, NULL));
}

static void *build_the_first(void *unused) {
    build_the_next(NULL, NULL);
    return unused;
}

void build_callbacks_build_the_next_program(void) {
    start();
    on_a_small_stack(build_the_first);
    AWAIT(steps > 500);
}

static void CL_CALLBACK make_an_error(const char *text, const void *data, size_t bytes, void *unused) {
    if (steps++ < STEPS) REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer, context, 0, 0, NULL);
}

void an_error_callback_may_make_errors(void) {
    find_device();
    context = MAKE(clCreateContext, NULL, 1, &device, make_an_error, NULL);
    make_an_error(NULL, NULL, 0, NULL);
    AWAIT(steps > STEPS);
}

static void CL_CALLBACK run_the_next_and_wait(void *unused) {
    // A frame that no stack could hold thousands of.
    volatile char frame[8 << 10];
    frame[0] = steps++ < WAITING_STEPS;
    if (!frame[0]) return;
    cl_command_queue own = queue_with(0);
    OK(clEnqueueNativeKernel(own, run_the_next_and_wait, NULL, 0, 0, NULL, NULL, NO_EVENTS));
    OK(clFinish(own));
    OK(clReleaseCommandQueue(own));
}

void native_kernels_wait_for_each_other(void) {
    start();
    run_the_next_and_wait(NULL);
    EQUAL(steps, WAITING_STEPS + 1);
}

static void CL_CALLBACK count_step(cl_mem gone, void *unused) {
    steps++;
}

void a_long_line_of_views_is_released(void) {
    start();
    cl_image_format format = {CL_R, CL_FLOAT};
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, 1, 1};
    for (int i = 0; i < STEPS; i++) {
        buffers[0] = MAKE(clCreateImage, context, 0, &format, &shape, NULL);
        OK(shape.buffer ? clReleaseMemObject(shape.buffer) : clSetMemObjectDestructorCallback(*buffers, count_step, 0));
        shape.buffer = buffers[0];
    }
    on_a_small_stack(release_the_first);
    EQUAL(steps, 1);
}

static void CL_CALLBACK count_context(cl_context gone, void *unused) {
    steps++;
}

// The first launch makes the kernel hot, and the later ones end long before its specialised code can be ready.
void specialising_does_not_keep_the_context(void) {
    start();
    OK(clSetContextDestructorCallback(context, count_context, NULL));
    cl_kernel kernel = build("kernel void k(global uint *a, uint factor) {"
                             "    uint x = 1;"
                             "    for (uint i = 0; i < a[0]; i++) x = x * factor ^ i;"
                             "    a[0] = 0, a[1] = x;"
                             "}");
    cl_mem buffer = MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, 8, (cl_uint[]){500000000, 0});
    SET(kernel, 0, buffer);
    SET(kernel, 1, 3u);
    for (int i = 0; i < 3; i++) {
        OK(launch(queue, kernel, 1, NULL));
        OK(clFinish(queue));
    }
    EQUAL(read_int(buffer, 1), 1);
    OK(clReleaseKernel(kernel));
    OK(clReleaseMemObject(buffer));
    stop();
    EQUAL(steps, 1);
}
