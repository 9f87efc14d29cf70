// What the device and its kernels tell.
#include "host.h"

void timers_and_profiling_share_a_clock(void) {
    start();
    EQUAL(QUERY(cl_ulong, clGetPlatformInfo, platform, CL_PLATFORM_HOST_TIMER_RESOLUTION), IS_WINDOWS ? 100 : 1);
    cl_ulong times[6] = {monotonic()};
    cl_event event;
    OK(clGetDeviceAndHostTimer(device, &times[1], &times[2]));
    OK(clEnqueueMarker(queue_with(CL_QUEUE_PROFILING_ENABLE), &event));
    OK(clWaitForEvents(1, &event));
    times[3] = QUERY(cl_ulong, clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END);
    OK(clGetHostTimer(device, &times[4]));
    times[5] = monotonic();
    for (int i = 1; i < COUNT(times); i++) EXPECT(times[i - 1] <= times[i]);
    EQUAL(clGetDeviceAndHostTimer(device, NULL, times), CL_INVALID_VALUE);
    EQUAL(clGetHostTimer(device, NULL), CL_INVALID_VALUE);
}

void prints_the_uuids(void) {
    typedef struct { unsigned long long halves[2]; } Uuid;
    find_device();
    for (cl_device_info name = CL_DEVICE_UUID_KHR; name <= CL_DRIVER_UUID_KHR; name++) {
        Uuid uuid = QUERY(Uuid, clGetDeviceInfo, device, name);
        printf("%016llx%016llx\n", uuid.halves[0], uuid.halves[1]);
    }
    EQUAL(QUERY(cl_bool, clGetDeviceInfo, device, CL_DEVICE_LUID_VALID_KHR), CL_FALSE);
}

typedef cl_int Suggest(cl_command_queue, cl_kernel, cl_uint, const size_t *, const size_t *, size_t *);

void the_suggested_local_size_is_the_one_that_a_launch_gets(void) {
    start();
    Suggest *suggest = clGetExtensionFunctionAddressForPlatform(platform, "clGetKernelSuggestedLocalWorkSizeKHR");
    // The core function follows clSetContextDestructorCallback in the table, which the system's loader may not know.
    EQUAL((*(Suggest ***)platform)[149], suggest);
    cl_kernel seeing = build("kernel void k(global int *sizes) {"
                             "    if (get_global_id(0) + get_global_id(1) + get_global_id(2)) return;"
                             "    for (int i = 0; i < 3; i++) sizes[i] = get_local_size(i);"
                             "}");
    cl_kernel blind = build("kernel void k(global int *sizes) { if (get_global_id(0) == ~0UL) *sizes = 0; }");
    cl_kernel fixed = build("__attribute__((reqd_work_group_size(2, 3, 1))) kernel void k(void) {}");
    size_t local[3], globals[][3] = {{4096, 1, 1}, {100003, 1, 1}, {1, 640, 3}, {90, 70, 11}, {1, 1, 1}};
    EQUAL(suggest(queue, seeing, 3, NULL, globals[0], local), CL_INVALID_KERNEL_ARGS);
    cl_mem sizes = zeroed(12);
    SET(seeing, 0, sizes);
    SET(blind, 0, sizes);
    for (int i = 0; i < COUNT(globals); i++) {
        for (int has_asked = 0; has_asked <= 1; has_asked++) {
            OK(clEnqueueNDRangeKernel(queue, seeing, 3, NULL, globals[i], NULL, NO_EVENTS));
            OK(suggest(queue, seeing, 3, NULL, globals[i], local));
            for (int axis = 0; axis < 3; axis++) EQUAL(read_int(sizes, axis), local[axis]);
        }
        OK(suggest(queue, blind, 3, NULL, globals[i], local));
        OK(clEnqueueNDRangeKernel(queue, blind, 3, NULL, globals[i], local, NO_EVENTS));
    }
    local[2] = 77;
    OK(suggest(queue, fixed, 2, NULL, TRIPLE(8, 9, 0), local));
    EXPECT(local[0] == 2 && local[1] == 3 && local[2] == 77);
    EQUAL(suggest(queue, seeing, 4, NULL, globals[0], local), CL_INVALID_WORK_DIMENSION);
    EQUAL(suggest(queue, seeing, 1, NULL, NULL, local), CL_INVALID_GLOBAL_WORK_SIZE);
    EQUAL(suggest(queue, seeing, 2, NULL, TRIPLE(8, 0, 0), local), CL_INVALID_GLOBAL_WORK_SIZE);
    EQUAL(suggest(queue, seeing, 1, &(size_t){SIZE_MAX}, globals[0], local), CL_INVALID_GLOBAL_OFFSET);
    EQUAL(suggest(queue, seeing, 1, NULL, globals[0], NULL), CL_INVALID_VALUE);
}
