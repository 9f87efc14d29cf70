// Each program runs on 23 work-items, in groups of 8, 8 and 7. `state` holds the last line that failed, how many
// checks ran, a 1 that the compiler cannot see, and then zeros. Every work-item runs every check once.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#define CHECK(...) (atomic_inc(state + 1), (__VA_ARGS__) ? 0 : atomic_xchg(state, __LINE__))
#define ONE (state[2])
#define SAME(a, b) all((a) == (b))
#line 1
