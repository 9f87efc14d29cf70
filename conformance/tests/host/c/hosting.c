// The driver leaves its host as it found it.
#include "host.h"
#include <fenv.h>

// This floating-point mode rounds up, flushes denormals in and out, and where it can traps on every exception.
#ifdef __x86_64__
// Wine's own code would trap.
enum { HOSTILE_MODE = 0x0a7f, HOSTILE_STATUS = IS_WINDOWS ? 0xdfc0 : 0xc040 };
typedef uint16_t Control;
#define SET_MODE(mode, status) __asm__ volatile("fldcw %0; ldmxcsr %1" : : "m"(mode), "m"(status))
#define GET_MODE(mode, status) __asm__ volatile("fnstcw %0; stmxcsr %1" : "=m"(mode), "=m"(status))
#else
enum { HOSTILE_MODE = 0x01400000, HOSTILE_STATUS = 0 };
typedef uint64_t Control;
#define SET_MODE(mode, status) __asm__ volatile("msr fpcr, %0; msr fpsr, %x1" : : "r"(mode), "r"(status))
#define GET_MODE(mode, status) __asm__ volatile("mrs %0, fpcr; mrs %x1, fpsr" : "=r"(mode), "=r"(status))
#endif

void ignores_and_keeps_the_floating_point_mode(void) {
    enum { ITEMS = 1 << 16 };
    Control mode = HOSTILE_MODE;
    unsigned status = HOSTILE_STATUS;
    find_device();
    SET_MODE(mode, status);
    start();
    cl_kernel kernel = build("constant float folded[] = {1.0f + 0x1p-30f, 0x1p-126f / 4, 0.7f};"
                             "kernel void k(global float8 *out, float one, float tiny) {"
                             "    float late = 1.0f, small = 0x1p-126f;"
                             "    out[get_global_id(0)] = (float8)(folded[0], folded[1], folded[2], late + 0x1p-30f,"
                             "        small / 4, one + 0x1p-30f, tiny * 2, one / (one - one));"
                             "}");
    static const cl_uint expected[8] =
        {0x3f800000, 0x200000, 0x3f333333, 0x3f800000, 0x200000, 0x3f800000, 2, 0x7f800000};
    static cl_uint out[ITEMS][8];
    SET(kernel, 0, MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, sizeof out, out));
    SET(kernel, 1, 0x3f800000);
    SET(kernel, 2, 1);
    for (size_t items = 1; items <= ITEMS; items *= ITEMS) {
        OK(launch(queue, kernel, items, NULL));
        OK(clFinish(queue));
        for (size_t i = 0; i < items * 8; i++) EQUAL(out[i / 8][i % 8], expected[i % 8]);
    }
    cl_image_format format = {CL_R, CL_UNORM_INT8};
    cl_mem image = MAKE(clCreateImage2D, context, CL_MEM_USE_HOST_PTR, &format, 1, 1, 0, out);
    OK(clEnqueueFillImage(queue, image, (float[4]){0.001f}, TRIPLE(0, 0, 0), TRIPLE(1, 1, 1), NO_EVENTS));
    OK(clFinish(queue));
    EQUAL(out[0][0] & 0xff, 0);
    GET_MODE(mode, status);
    EQUAL(mode, HOSTILE_MODE);
    // Windows lets any function set the exceptions' flags.
    EQUAL(IS_WINDOWS ? status & ~0x3f : status, HOSTILE_STATUS);
}

void prints_in_every_rounding_mode(void) {
    start();
    cl_kernel kernel = build("kernel void k(float a, float b) { printf(\"%.1f %.1e %.1f %.1a\\n\", a, b, -a, b); }");
    SET(kernel, 0, 0.26f);
    SET(kernel, 1, 1.01f);
    const int modes[] = {FE_TONEAREST, FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO};
    for (int round = 0; round < 8; round++) {
        fesetround(modes[round / 2]);
        OK(launch(queue, kernel, 1, NULL));
        OK(clFinish(queue));
        EQUAL(fegetround(), modes[round / 2]);
    }
}

static volatile cl_int flags[2];
cl_event spinning;

// Starts a kernel that sets `flags[1]`, and then spins until the host sets `flags[0]`.
void start_spinning(void) {
    cl_kernel kernel = build("kernel void k(volatile global int *flags) { flags[1] = 1; while (!flags[0]) {} }");
    SET(kernel, 0, MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, sizeof flags, (void *)flags));
    OK(launch(queue, kernel, 1, &spinning));
    AWAIT(flags[1]);
}

void stop_spinning(void) {
    flags[0] = 1;
}

void a_kernel_may_spin_for_the_host(void) {
    start();
    start_spinning();
    // Another queue goes on meanwhile.
    cl_command_queue first = queue;
    queue = queue_with(0);
    stir();
    stop_spinning();
    OK(clFinish(first));
}

void exits_with_work_in_flight(void) {
    start();
    cl_kernel kernel = build(STIR);
    SET(kernel, 0, zeroed(1 << 20));
    SET(kernel, 1, 1 << 30);
    cl_event first;
    OK(launch(queue, kernel, 1 << 18, &first));
    for (int i = 0; i < 10; i++) OK(launch(queue, kernel, 1 << 18, NULL));
    AWAIT(status_of(first) == CL_RUNNING);
    stop();
}

static void work_and_release(void) {
    stir();
    stop();
    puts("released");
}

void releases_from_atexit(void) {
    // This is registered before the driver is loaded, so it runs after anything that the driver registers.
    atexit(work_and_release);
    start();
    stir();
}

static void *stir_on_thread(void *unused) {
    stir();
    return unused;
}

void works_from_a_thread_with_a_small_stack(void) {
    start();
    on_a_small_stack(stir_on_thread);
}

void a_guarded_kernel_stops_at_the_end_of_its_buffer(void) {
    // It is a multiple of every size of page.
    enum { PAGE = 1 << 16 };
    start();
    cl_kernel kernel = build("kernel void k(global float *sums, global const uchar *bytes, int n) {"
                             "    int i = get_global_id(0);"
                             "    if (i < n) sums[i] += bytes[i];"
                             "}");
    unsigned char *pages = reserve(4 * PAGE);
    allow(pages, PAGE), allow(pages + 2 * PAGE, PAGE);
    for (int n = 1; n < 1024; n += n < 70 ? 1 : 61) {
        float *sums = (float *)(pages + PAGE) - n;
        unsigned char *bytes = pages + 3 * PAGE - n;
        for (int i = 0; i < n; i++) sums[i] = i, bytes[i] = 3 * i;
        SET(kernel, 0, MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, n * sizeof *sums, sums));
        SET(kernel, 1, MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, n, bytes));
        SET(kernel, 2, n);
        OK(launch(queue, kernel, 1024, NULL));
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1024}, &(size_t){64}, NO_EVENTS));
        OK(clFinish(queue));
        for (int i = 0; i < n; i++) EQUAL(sums[i], i + 2 * bytes[i]);
    }
}

// Each result wants an instruction from another extension of SSE2.
void uses_only_the_cpus_instructions(void) {
    enum { ITEMS = 64, RESULTS = 6 };
    start();
    cl_kernel kernel = build("kernel void k(global long *out, global const long *in) {"
                             "    int i = get_global_id(0), n = get_global_size(0);"
                             "    long x = in[i], y = in[n - 1 - i];"
                             "    out[i] = x > y ? x : 3 * y;"
                             "    out[i + n] = popcount(x) + clz((int)x);"
                             "    out[i + 2 * n] = floor(fma((float)(int)x, 0.25f, 1));"
                             "    out[i + 3 * n] = as_uint(as_uchar4((int)x).wzyx);"
                             "    out[i + 4 * n] = abs((int)x * (int)y) << (i & 7);"
                             "    out[i + 5 * n] = vload_half(4 * i + 1, (global half *)in) != 0;"
                             "}");
    static cl_long in[ITEMS], out[RESULTS][ITEMS];
    for (int i = 0; i < ITEMS; i++) in[i] = (i * 37 % 64 - 32) * 2 + 1;
    SET(kernel, 0, MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, sizeof out, out));
    SET(kernel, 1, MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, sizeof in, in));
    OK(launch(queue, kernel, ITEMS, NULL));
    OK(clFinish(queue));
    for (int i = 0; i < ITEMS; i++) {
        cl_long x = in[i], y = in[ITEMS - 1 - i];
        const cl_long expected[RESULTS] = {x > y ? x : 3 * y, __builtin_popcountll(x) + __builtin_clz(x), (x >> 2) + 1,
                                           __builtin_bswap32(x), llabs(x * y) << (i & 7), x < 0};
        for (int result = 0; result < RESULTS; result++) EQUAL(out[result][i], expected[result]);
    }
}
