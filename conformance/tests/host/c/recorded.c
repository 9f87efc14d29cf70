// Command buffers. The system's headers may have an older revision, so the functions are declared here.
#include "host.h"

enum { ITEMS = 64, FLAGS = 0x1293, MUTABLE = 2, STATE = 0x1297, GLOBAL_SIZE = 0x12A6 };
enum { RECORDING, EXECUTABLE, FINALISED, BAD_POINTS = -1139 };

typedef struct { cl_uint index; size_t size; const void *value; } Setting;
typedef struct {
    void *command;
    cl_uint arguments, pointers, notes, dimensions;
    const Setting *argument_list, *pointer_list, *note_list;
    const size_t *offset, *global, *local;
} Config;

#define HEAD void *, cl_command_queue, const cl_ulong *
#define TAIL cl_uint, const cl_uint *, cl_uint *, void **
#define NO_POINTS 0, NULL, NULL, NULL
static void *(*create)(cl_uint, const cl_command_queue *, const cl_ulong *, cl_int *);
static cl_int (*finalise)(void *), (*release)(void *);
static cl_int (*play)(cl_uint, cl_command_queue *, void *, cl_uint, const cl_event *, cl_event *);
static cl_int (*record_barrier)(HEAD, TAIL);
static cl_int (*record_fill)(HEAD, cl_mem, const void *, size_t, size_t, size_t, TAIL);
static cl_int (*record_copy)(HEAD, cl_mem, cl_mem, size_t, size_t, size_t, TAIL);
static cl_int (*record_launch)(HEAD, cl_kernel, cl_uint, const size_t *, const size_t *, const size_t *, TAIL);
static cl_int (*update)(void *, cl_uint, const cl_uint *, const Config **);
static cl_int (*ask)(void *, cl_uint, size_t, void *, size_t *), (*ask_command)(void *, cl_uint, size_t, void *, size_t *);

static void *begin(cl_ulong flags) {
    if (!context) start();
#define FIND(variable, name) variable = clGetExtensionFunctionAddressForPlatform(platform, "cl" name "KHR")
    FIND(create, "CreateCommandBuffer"), FIND(finalise, "FinalizeCommandBuffer"), FIND(release, "ReleaseCommandBuffer");
    FIND(play, "EnqueueCommandBuffer"), FIND(record_barrier, "CommandBarrierWithWaitList");
    FIND(record_fill, "CommandFillBuffer"), FIND(record_copy, "CommandCopyBuffer");
    FIND(record_launch, "CommandNDRangeKernel"), FIND(update, "UpdateMutableCommands");
    FIND(ask, "GetCommandBufferInfo"), FIND(ask_command, "GetMutableCommandInfo");
    return MAKE(create, 1, &queue, (cl_ulong[]){FLAGS, flags, 0});
}

static const char *const STEP = "kernel void k(global uint *a, uint x) { a[get_global_id(0)] = a[get_global_id(0)] * 3 + x; }";

// It plays often enough for every launch to be planned again.
void a_command_buffer_repeats_what_was_recorded(void) {
    void *commands = begin(0);
    cl_mem sum = zeroed(ITEMS * 4), copy = zeroed(ITEMS * 4);
    cl_kernel kernel = build(STEP);
    SET(kernel, 0, sum);
    for (cl_uint x = 0; x < 10; x++) {
        SET(kernel, 1, x);
        OK(record_launch(commands, NULL, NULL, kernel, 1, NULL, &(size_t){ITEMS}, NULL, NO_POINTS));
    }
    OK(record_barrier(commands, NULL, NULL, NO_POINTS));
    OK(record_copy(commands, NULL, NULL, sum, copy, 0, 0, ITEMS * 4, NO_POINTS));
    OK(record_fill(commands, NULL, NULL, sum, &(cl_uint){0}, 4, 0, 4, NO_POINTS));
    OK(clReleaseKernel(kernel));
    OK(finalise(commands));
    cl_uint expected[2] = {0};
    for (int round = 0; round < 5000; round++) {
        expected[0] = 0;
        for (cl_uint x = 0; x < 20; x++) expected[x % 2] = expected[x % 2] * 3 + x / 2;
        OK(play(0, NULL, commands, NO_EVENTS));
    }
    OK(release(commands));
    EXPECT((cl_uint)read_int(copy, 0) == expected[0] && (cl_uint)read_int(copy, ITEMS - 1) == expected[1]);
}

void large_recorded_launches_run_in_order(void) {
    enum { MANY = 1 << 16, ROUNDS = 30 };
    void *commands = begin(0);
    cl_mem buffer = zeroed(MANY * 4);
    cl_kernel kernel = build(STIR);
    SET(kernel, 0, buffer);
    SET(kernel, 1, (cl_uint)ROUNDS);
    for (int i = 0; i < 3; i++) OK(record_launch(commands, NULL, NULL, kernel, 1, NULL, &(size_t){MANY}, NULL, NO_POINTS));
    OK(finalise(commands));
    cl_command_queue other = queue_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_event done;
    OK(play(1, &other, commands, 0, NULL, &done));
    OK(play(0, NULL, commands, 1, &done, NULL));
    for (size_t i = 0; i < MANY; i += 1001) EQUAL((cl_uint)read_int(buffer, i), stirred(0, i, 6 * ROUNDS));
}

void an_update_changes_later_runs_wholly_or_not_at_all(void) {
    void *commands = begin(MUTABLE), *command;
    cl_mem buffer = zeroed(ITEMS * 4);
    cl_kernel kernel = build(STEP);
    SET(kernel, 0, buffer);
    OK(record_launch(commands, NULL, NULL, kernel, 1, NULL, &(size_t){2}, NULL, 0, NULL, NULL, &command));
    EQUAL(QUERY(cl_uint, ask, commands, STATE), RECORDING);
    OK(finalise(commands));
    EQUAL(QUERY(cl_uint, ask, commands, STATE), FINALISED);
    EQUAL(play(0, NULL, commands, NO_EVENTS), CL_INVALID_OPERATION);
    cl_uint x = 1, kinds[2] = {0};
    Config good = {command, 1, .argument_list = &(Setting){1, 4, &x}};
    Config bad = {command, 1, .argument_list = &(Setting){1, 2, &x}};
    OK(update(commands, 1, kinds, (const Config *[]){&good}));
    EQUAL(QUERY(cl_uint, ask, commands, STATE), EXECUTABLE);
    cl_event gate = MAKE(clCreateUserEvent, context);
    OK(play(0, NULL, commands, 1, &gate, NULL));
    x = 10, good.global = &(size_t){3};
    OK(update(commands, 1, kinds, (const Config *[]){&good}));
    x = 1000, good.global = &(size_t){4};
    EQUAL(update(commands, 2, kinds, (const Config *[]){&good, &bad}), CL_INVALID_ARG_SIZE);
    EQUAL(QUERY(size_t, ask_command, command, GLOBAL_SIZE), 3);
    OK(play(0, NULL, commands, NO_EVENTS));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    EXPECT(read_int(buffer, 1) == 13 && read_int(buffer, 2) == 10 && read_int(buffer, 3) == 0);
}

void bad_recordings_are_refused(void) {
    void *commands = begin(0), *command;
    cl_mem buffer = zeroed(8);
    cl_kernel kernel = build(STEP);
    REFUSED(CL_INVALID_VALUE, create, 0, &queue, NULL);
    REFUSED(CL_INVALID_VALUE, create, 1, &queue, (cl_ulong[]){FLAGS, 64, 0});
    EQUAL(record_barrier(commands, queue, NULL, NO_POINTS), CL_INVALID_COMMAND_QUEUE);
    EQUAL(record_barrier(commands, NULL, NULL, 1, &(cl_uint){1}, NULL, NULL), BAD_POINTS);
    EQUAL(record_barrier(commands, NULL, NULL, 0, NULL, NULL, &command), CL_INVALID_VALUE);
    EQUAL(record_copy(commands, NULL, NULL, buffer, buffer, 0, 2, 4, NO_POINTS), CL_MEM_COPY_OVERLAP);
    EQUAL(record_launch(commands, NULL, NULL, kernel, 1, NULL, &(size_t){1}, NULL, NO_POINTS), CL_INVALID_KERNEL_ARGS);
    EQUAL(play(0, NULL, commands, NO_EVENTS), CL_INVALID_OPERATION);
    OK(finalise(commands));
    EQUAL(finalise(commands), CL_INVALID_OPERATION);
    EQUAL(record_barrier(commands, NULL, NULL, NO_POINTS), CL_INVALID_OPERATION);
    EQUAL(update(commands, 0, NULL, NULL), CL_INVALID_OPERATION);
    OK(play(0, NULL, commands, NO_EVENTS));
}
