// What the scenarios share. Each is a function without arguments, which runs in a process of its own.
#pragma once
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef _WIN32
enum { IS_WINDOWS = true };
#else
enum { IS_WINDOWS = false };
#endif

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define TRIPLE(x, y, z) ((size_t[]){x, y, z})
// The last arguments of a command that waits for no event and gives none.
#define NO_EVENTS 0, NULL, NULL

void expect_equal(long long actual, long long expected, const char *text, const char *file, int line);

#define EQUAL(actual, expected) expect_equal((long long)(actual), (long long)(expected), #actual, __FILE__, __LINE__)
#define EXPECT(condition) EQUAL(!!(condition), true)
#define OK(call) EQUAL(call, CL_SUCCESS)
// Calls a function whose last parameter is `errcode_ret`.
#define MAKE(function, ...) ({ cl_int made_; __auto_type object_ = function(__VA_ARGS__, &made_); OK(made_); object_; })
#define REFUSED(code, function, ...) ({ cl_int got_; EXPECT(!function(__VA_ARGS__, &got_)); EQUAL(got_, code); })
// Calls a `clGet*Info` function whose answer has exactly this type.
#define QUERY(type, function, ...) \
    ({ type answer_; size_t size_; OK(function(__VA_ARGS__, sizeof answer_, &answer_, &size_)); \
       EQUAL(size_, sizeof answer_); answer_; })
#define SET(kernel, index, value) \
    ({ __auto_type value_ = value; OK(clSetKernelArg(kernel, index, sizeof value_, &value_)); })
// An extension's function, with the type that the headers give it.
#define EXTENSION(name) ((__typeof__(&name))clGetExtensionFunctionAddressForPlatform(platform, #name))
// Waits without calling the API. A condition that never holds is caught by the scenario's alarm.
#define AWAIT(condition) while (!(condition)) usleep(200)

// The scenario's argument from the command line.
extern const char *parameter;
extern cl_platform_id platform;
extern cl_device_id device;
extern cl_context context;
extern cl_command_queue queue;

// How many more threads the system gives.
extern atomic_int threads_left;
// If they are set, what is read in place of /proc/self/cgroup and /sys/devices/system.
extern const char *mock_cgroups, *mock_system;

void find_device(void);
// Fills in all four of the above.
void start(void);
void stop(void);

cl_program program_of(const char *source);
// The program's kernel `k`. It gives up the caller's reference to the program.
cl_kernel kernel_in(cl_program program);
cl_kernel build(const char *source);
cl_command_queue queue_with(cl_command_queue_properties properties);
cl_mem zeroed(size_t bytes);
cl_int launch(cl_command_queue on, cl_kernel kernel, size_t items, cl_event *event);
cl_int read_int(cl_mem buffer, size_t index);
cl_int status_of(cl_event event);

// `k(global uint *a, uint rounds)`, which has a loop, and what it makes of `a[i]`.
extern const char *const STIR;
cl_uint stirred(cl_uint value, size_t index, cl_uint rounds);
// Runs a kernel built from `STIR` on enough items for every thread, and checks them all.
void check_stir(cl_kernel kernel);
// Builds, checks and releases one.
void stir(void);

// Runs `work` on a thread with 256 KiB of stack, and waits for it.
void on_a_small_stack(void *(*work)(void *));

// Starts a kernel that runs until it is stopped.
extern cl_event spinning;
void start_spinning(void);
void stop_spinning(void);

// Each system has its own of the rest.
void (*find_scenario(const char *name))(void);
// Ends the process after so long.
void set_deadline(unsigned seconds);
// Addresses that cannot be used until they are allowed.
void *reserve(size_t bytes);
void allow(void *start, size_t bytes);
// Nanoseconds on the system's own steady clock.
cl_ulong monotonic(void);

#ifdef __linux__
// A number from /proc/self/status.
long process_status(const char *field);
#else
int rand_r(unsigned *seed);
#endif
