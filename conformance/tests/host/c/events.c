// Order, events, callbacks and many threads.
#include "host.h"
#include <pthread.h>

enum { THREADS = 16, STEPS = 150, MOST_ITEMS = 1 << 13 };

static cl_program shared_program;

// A buffer, and what it must hold once every command so far has run.
typedef struct {
    cl_mem buffer;
    cl_uint expected[MOST_ITEMS];
    cl_event last;
} Model;

static void take_random_step(Model *model, cl_command_queue on, cl_kernel *kernel, unsigned *seed) {
    size_t items = 1 + rand_r(seed) % (rand_r(seed) % 2 ? 16 : MOST_ITEMS), bytes = items * sizeof(cl_uint);
    cl_uint number = rand_r(seed) % 40, actual[MOST_ITEMS];
    cl_event after[2] = {model->last, MAKE(clCreateUserEvent, context)};
    cl_uint count = 1 + rand_r(seed) % 2;
    switch (rand_r(seed) % 8) {
    case 0:
        OK(clReleaseKernel(*kernel));
        *kernel = number < 8 ? build(STIR) : MAKE(clCreateKernel, shared_program, "k");
        OK(clEnqueueMarkerWithWaitList(on, count, after, &model->last));
        break;
    case 1:
        OK(clEnqueueFillBuffer(on, model->buffer, &number, sizeof number, 0, bytes, count, after, &model->last));
        for (size_t i = 0; i < items; i++) model->expected[i] = number;
        break;
    case 2: {
        cl_mem old = model->buffer;
        model->buffer = MAKE(clCreateBuffer, context, 0, sizeof actual, NULL);
        OK(clEnqueueCopyBuffer(on, old, model->buffer, 0, 0, sizeof actual, count, after, &model->last));
        OK(clReleaseMemObject(old));
        break;
    }
    case 3:
        OK(clEnqueueReadBuffer(on, model->buffer, CL_TRUE, 0, sizeof actual, actual, 1, after, &model->last));
        EQUAL(memcmp(actual, model->expected, sizeof actual), 0);
        break;
    default:
        SET(*kernel, 0, model->buffer);
        SET(*kernel, 1, number);
        OK(clEnqueueNDRangeKernel(on, *kernel, 1, NULL, &items, NULL, count, after, &model->last));
        for (size_t i = 0; i < items; i++) model->expected[i] = stirred(model->expected[i], i, number);
    }
    OK(clSetUserEventStatus(after[1], CL_COMPLETE));
    OK(clReleaseEvent(after[0]));
    OK(clReleaseEvent(after[1]));
}

static void *act_at_random(void *number) {
    unsigned seed = (uintptr_t)number;
    Model model = {zeroed(sizeof model.expected)};
    cl_kernel kernel = build(STIR);
    cl_command_queue own = queue_with(0);
    OK(clEnqueueMarker(own, &model.last));
    for (int step = 0; step < STEPS; step++) {
        if (rand_r(&seed) % 10 == 0) {
            if (rand_r(&seed) % 2) OK(clFinish(own));
            OK(clReleaseCommandQueue(own));
            own = queue_with(rand_r(&seed) % 4);
        }
        take_random_step(&model, rand_r(&seed) % 4 ? own : queue, &kernel, &seed);
    }
    OK(clWaitForEvents(1, &model.last));
    for (size_t i = 0; i < MOST_ITEMS; i += 511) EQUAL((cl_uint)read_int(model.buffer, i), model.expected[i]);
    return NULL;
}

void sixteen_threads_act_at_random(void) {
    start();
    shared_program = program_of(STIR);
    OK(clBuildProgram(shared_program, 0, NULL, NULL, NULL, NULL));
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++) EQUAL(pthread_create(&threads[i], NULL, act_at_random, (void *)i), 0);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

enum { NOT_CALLED = 99 };

static void CL_CALLBACK record_status(cl_event event, cl_int status, void *record) {
    EXPECT(status_of(event) <= status);
    EQUAL(atomic_exchange((atomic_int *)record, status), NOT_CALLED);
}

void callbacks_hear_each_status_once(void) {
    start();
    cl_event gate = MAKE(clCreateUserEvent, context), fill;
    OK(clEnqueueFillBuffer(queue, zeroed(4), "x", 1, 0, 4, 1, &gate, &fill));
    atomic_int early[3], late[3];
    for (int status = CL_COMPLETE; status <= CL_SUBMITTED; status++) {
        early[status] = late[status] = NOT_CALLED;
        OK(clSetEventCallback(fill, status, record_status, &early[status]));
    }
    EXPECT(early[CL_RUNNING] == NOT_CALLED && early[CL_COMPLETE] == NOT_CALLED);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    for (int status = CL_COMPLETE; status <= CL_SUBMITTED; status++) {
        AWAIT(early[status] == status);
        OK(clSetEventCallback(fill, status, record_status, &late[status]));
        AWAIT(late[status] == status);
    }
}

static void CL_CALLBACK use_the_api(cl_event event, cl_int status, void *calls) {
    stir();
    OK(clReleaseEvent(event));
    ++*(atomic_int *)calls;
}

void a_callback_may_call_the_api(void) {
    start();
    cl_event gate = MAKE(clCreateUserEvent, context), event;
    cl_command_queue other = queue_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    atomic_int calls = 0;
    for (int i = 0; i < 20; i++) {
        OK(clEnqueueFillBuffer(other, zeroed(4), "x", 1, 0, 4, 1, &gate, &event));
        OK(clSetEventCallback(event, CL_COMPLETE, use_the_api, &calls));
    }
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    AWAIT(calls == 20);
}

void a_failed_user_event_fails_its_dependants(void) {
    enum { FAILURE = -1234, CHAIN = 100000 };
    start();
    cl_mem buffer = zeroed(4);
    cl_event gates[2] = {MAKE(clCreateUserEvent, context), MAKE(clCreateUserEvent, context)}, direct, indirect;
    OK(clEnqueueFillBuffer(queue, buffer, "x", 1, 0, 4, 2, gates, &direct));
    for (int i = 0; i < CHAIN; i++) OK(clEnqueueFillBuffer(queue, buffer, "y", 1, 0, 4, NO_EVENTS));
    OK(clEnqueueMarkerWithWaitList(queue_with(0), 1, &direct, &indirect));
    atomic_int heard[2] = {NOT_CALLED, NOT_CALLED};
    OK(clSetEventCallback(gates[0], CL_COMPLETE, record_status, &heard[0]));
    OK(clSetEventCallback(indirect, CL_COMPLETE, record_status, &heard[1]));
    OK(clSetUserEventStatus(gates[0], FAILURE));
    AWAIT(heard[0] == FAILURE && heard[1] < 0);
    EQUAL(clSetUserEventStatus(gates[0], CL_COMPLETE), CL_INVALID_OPERATION);
    EQUAL(clWaitForEvents(1, &direct), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    EQUAL(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 4, "late", 1, gates, NULL),
          CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    OK(clSetUserEventStatus(gates[1], CL_COMPLETE));
    OK(clFinish(queue));
    EQUAL(read_int(buffer, 0), 0);
}

void a_released_user_event_still_holds_its_dependants(void) {
    start();
    cl_mem buffer = zeroed(4);
    cl_event gate = MAKE(clCreateUserEvent, context), alone = MAKE(clCreateUserEvent, context), first, second;
    atomic_int heard = NOT_CALLED;
    OK(clSetEventCallback(alone, CL_COMPLETE, record_status, &heard));
    OK(clEnqueueFillBuffer(queue, buffer, &(cl_int){5}, 4, 0, 4, 1, &gate, &first));
    OK(clReleaseEvent(gate));
    OK(clReleaseEvent(alone));
    OK(clEnqueueMarker(queue, &second));
    EXPECT(status_of(first) > CL_RUNNING && status_of(second) > CL_RUNNING && heard == NOT_CALLED);
    // Neither is deleted while something waits for it.
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clSetUserEventStatus(alone, CL_COMPLETE));
    EQUAL(read_int(buffer, 0), 5);
    AWAIT(heard == CL_COMPLETE);
}

static atomic_int arrivals;

// It ends only if another runs at the same time.
static void CL_CALLBACK meet(void *arguments) {
    struct { cl_int *buffer, value; } *given = arguments;
    given->buffer[given->value] = given->value;
    arrivals++;
    AWAIT(arrivals == 2);
}

void an_out_of_order_queue_overlaps_commands(void) {
    start();
    queue = queue_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    struct { cl_mem buffer; cl_int value; } arguments = {zeroed(12)};
    for (arguments.value = 1; arguments.value <= 2; arguments.value++)
        OK(clEnqueueNativeKernel(queue, meet, &arguments, sizeof arguments, 1, &arguments.buffer,
                                 (const void *[]){&arguments.buffer}, NO_EVENTS));
    OK(clEnqueueBarrier(queue));
    EXPECT(read_int(arguments.buffer, 1) == 1 && read_int(arguments.buffer, 2) == 2);
}

void barriers_hold_later_commands_and_markers_do_not(void) {
    start();
    queue = queue_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_mem buffer = zeroed(4);
    cl_event gate = MAKE(clCreateUserEvent, context), marker, after_barrier;
    OK(clEnqueueFillBuffer(queue, buffer, &(cl_int){5}, 4, 0, 4, 1, &gate, NULL));
    OK(clEnqueueMarker(queue, &marker));
    EQUAL(read_int(buffer, 0), 0);
    OK(clEnqueueBarrier(queue));
    cl_int value = 0;
    OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, 4, &value, 0, NULL, &after_barrier));
    EXPECT(status_of(marker) > CL_RUNNING && status_of(after_barrier) > CL_RUNNING);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clWaitForEvents(2, (cl_event[]){marker, after_barrier}));
    EQUAL(value, 5);
}

void work_goes_on_without_a_wait(void) {
    start();
    static volatile cl_uint values[64];
    cl_kernel kernel = build(STIR);
    SET(kernel, 0, MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, sizeof values, (void *)values));
    SET(kernel, 1, 1);
    for (cl_uint round = 1; round <= 30; round++) {
        OK(launch(queue, kernel, COUNT(values), NULL));
        AWAIT(values[63] == stirred(0, 63, round));
        // Sometimes the driver has time to fall asleep.
        if (round % 10 == 0) usleep(30000);
    }
}

void a_suddenly_long_launch_gets_another_thread(void) {
    start();
    // With `n` groups to wait for, it ends only if that many run at once.
    cl_kernel kernel = build("kernel void k(volatile global int *arrivals, int n) {"
                             "    if (get_group_id(0) < 2) atomic_inc(arrivals);"
                             "    while (atomic_add(arrivals, 0) < n) {}"
                             "}");
    for (int round = 1; round <= 300; round++) {
        SET(kernel, 0, zeroed(4));
        SET(kernel, 1, round % 100 ? 0 : 2);
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){2}, &(size_t){1}, NO_EVENTS));
        OK(clFinish(queue));
    }
}

void profiling_times_are_in_order(void) {
    start();
    cl_command_queue profiled = queue_with(CL_QUEUE_PROFILING_ENABLE);
    cl_mem buffer = zeroed(1 << 24);
    cl_event events[3];
    OK(clEnqueueFillBuffer(profiled, buffer, "x", 1, 0, 1, 0, NULL, &events[0]));
    OK(clEnqueueFillBuffer(profiled, buffer, "x", 1, 0, 1 << 24, 0, NULL, &events[1]));
    OK(clEnqueueMarker(profiled, &events[2]));
    OK(clFinish(profiled));
    cl_ulong ended = 0;
    for (int i = 0; i < COUNT(events); i++) {
        cl_ulong times[5];
        for (int j = 0; j < COUNT(times); j++) {
            times[j] = QUERY(cl_ulong, clGetEventProfilingInfo, events[i], CL_PROFILING_COMMAND_QUEUED + j);
            EXPECT(times[j] >= (j ? times[j - 1] : 1));
        }
        EXPECT(times[2] >= ended);
        ended = times[3];
    }
    OK(clEnqueueMarker(queue, events));
    EQUAL(clGetEventProfilingInfo(*events, CL_PROFILING_COMMAND_END, 8, &ended, NULL), CL_PROFILING_INFO_NOT_AVAILABLE);
}

static char destroyed[8];

static void CL_CALLBACK note_destruction(void *object, void *letter) {
    strcat(destroyed, letter);
}

void destructors_run_in_reverse_after_the_last_use(void) {
    start();
    cl_mem buffer = zeroed(4);
    OK(clSetMemObjectDestructorCallback(buffer, (void *)note_destruction, "b"));
    OK(clSetMemObjectDestructorCallback(buffer, (void *)note_destruction, "a"));
    OK(clSetContextDestructorCallback(context, (void *)note_destruction, "c"));
    cl_event gate = MAKE(clCreateUserEvent, context);
    OK(clEnqueueFillBuffer(queue, buffer, "x", 1, 0, 4, 1, &gate, NULL));
    OK(clReleaseMemObject(buffer));
    EQUAL(strlen(destroyed), 0);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
    EQUAL(strcmp(destroyed, "ab"), 0);
    OK(clReleaseEvent(gate));
    stop();
    AWAIT(!strcmp(destroyed, "abc"));
}

void commands_with_no_work_keep_their_objects(void) {
    start();
    cl_event gate = MAKE(clCreateUserEvent, context);
    cl_mem buffers[] = {zeroed(4), zeroed(4), zeroed(4)};
    void *mapped = MAKE(clEnqueueMapBuffer, queue, buffers[0], CL_TRUE, CL_MAP_READ, 0, 4, NO_EVENTS);
    OK(clEnqueueUnmapMemObject(queue, buffers[0], mapped, 1, &gate, NULL));
    MAKE(clEnqueueMapBuffer, queue, buffers[1], CL_FALSE, CL_MAP_READ, 0, 4, NO_EVENTS);
    OK(clEnqueueMigrateMemObjects(queue, 1, &buffers[2], 0, NO_EVENTS));
    for (int i = 0; i < COUNT(buffers); i++) {
        OK(clSetMemObjectDestructorCallback(buffers[i], (void *)note_destruction, "x"));
        OK(clReleaseMemObject(buffers[i]));
    }
    EQUAL(strlen(destroyed), 0);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
    EQUAL(strlen(destroyed), 3);
}

void one_wait_takes_very_many_events(void) {
    // Wine's heap takes quadratic time.
    enum { EVENTS = IS_WINDOWS ? 20000 : 200000 };
    static cl_event events[EVENTS];
    start();
    cl_mem buffer = zeroed(4);
    cl_event gate = MAKE(clCreateUserEvent, context);
    for (cl_int i = 0; i < EVENTS; i++) OK(clEnqueueFillBuffer(queue, buffer, &i, 4, 0, 4, 1, &gate, &events[i]));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clWaitForEvents(EVENTS, events));
    for (int i = 0; i < EVENTS; i++) EQUAL(status_of(events[i]), CL_COMPLETE);
    EQUAL(read_int(buffer, 0), EVENTS - 1);
}
