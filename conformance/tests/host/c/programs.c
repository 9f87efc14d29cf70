// Linking, binaries, the cache, kernel objects and sub-devices.
#include "host.h"
#ifdef __linux__
#include <sys/resource.h>
#endif

// Runs `k(global int *out)` once.
static cl_int result_of(cl_kernel kernel) {
    cl_mem out = zeroed(4);
    SET(kernel, 0, out);
    OK(clEnqueueTask(queue, kernel, NO_EVENTS));
    return read_int(out, 0);
}

static unsigned char *binary_of(cl_program program, size_t *bytes) {
    *bytes = QUERY(size_t, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
    unsigned char *binary = malloc(*bytes);
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    return binary;
}

static cl_program load(const unsigned char *binary, size_t bytes) {
    return MAKE(clCreateProgramWithBinary, context, 1, &device, &bytes, &binary, NULL);
}

static cl_program reloaded(cl_program program, cl_program_binary_type type) {
    size_t bytes;
    unsigned char *binary = binary_of(program, &bytes);
    program = load(binary, bytes);
    EQUAL(QUERY(cl_program_binary_type, clGetProgramBuildInfo, program, device, CL_PROGRAM_BINARY_TYPE), type);
    return program;
}

static cl_program compiled(const char *source, const char *options) {
    cl_program program = program_of(source), header = program_of("#define SCALE 100\nint triple(int);\n");
    OK(clCompileProgram(program, 0, NULL, options, 1, &header, (const char *[]){"lib/triple.h"}, NULL, NULL));
    return reloaded(program, CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT);
}

// Its kernel gives 1217.
static cl_program linked_executable(void) {
    cl_program parts[2] = {
        compiled("#include \"lib/triple.h\"\nconstant int base = 10;\nint triple(int x) { return 3 * x; }", ""),
        compiled("#include \"lib/triple.h\"\nextern constant int base;\n"
                 "kernel void k(global int *out) { *out += triple(GIVEN) * SCALE + base + (int)sqrt(49.0f) + 0.5; }",
                 "-D GIVEN=4 -cl-std=CL3.0"),
    };
    parts[0] = MAKE(clLinkProgram, context, 0, NULL, "-create-library", 1, parts, NULL, NULL);
    parts[0] = reloaded(parts[0], CL_PROGRAM_BINARY_TYPE_LIBRARY);
    return MAKE(clLinkProgram, context, 0, NULL, "", 2, parts, NULL, NULL);
}

void objects_libraries_and_executables_survive_as_binaries(void) {
    start();
    cl_program program = linked_executable(), again = reloaded(program, CL_PROGRAM_BINARY_TYPE_EXECUTABLE);
    EQUAL(result_of(kernel_in(program)), 1217);
    OK(clBuildProgram(again, 0, NULL, NULL, NULL, NULL));
    EQUAL(result_of(kernel_in(again)), 1217);
}

// This makes the fixture for a new version of the format.
void prints_a_binary(void) {
    start();
    size_t bytes;
    unsigned char *binary = binary_of(linked_executable(), &bytes);
    fwrite(binary, 1, bytes, stdout);
}

// The parameter is the path of one that `prints_a_binary` made.
void runs_a_stored_binary(void) {
    static unsigned char binary[1 << 16];
    start();
    cl_program program = load(binary, fread(binary, 1, sizeof binary, fopen(parameter, "rb")));
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    EQUAL(result_of(kernel_in(program)), 1217);
}

static void expect_invalid(const unsigned char *binary, size_t bytes) {
    cl_int status = CL_SUCCESS;
    REFUSED(CL_INVALID_BINARY, clCreateProgramWithBinary, context, 1, &device, &bytes, &binary, &status);
    EQUAL(status, CL_INVALID_BINARY);
}

void a_damaged_binary_is_refused(void) {
    start();
    size_t bytes;
    unsigned char *binary = binary_of(linked_executable(), &bytes);
    for (size_t i = 0; i < bytes; i++) {
        if (i) expect_invalid(binary, i);
        binary[i] ^= 1 << i % 8;
        expect_invalid(binary, bytes);
        binary[i] ^= 1 << i % 8;
    }
}

static void CL_CALLBACK note_build(cl_program program, void *status) {
    *(cl_int *)status = QUERY(cl_build_status, clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_STATUS);
}

static void expect_in_log(cl_program program, const char *text) {
    char log[4096];
    OK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL));
    EXPECT(strstr(log, text));
}

void failed_builds_say_why(void) {
    start();
    cl_program program = program_of("int missing(void);\nkernel void k(global int *out) { *out = VALUE; }");
    cl_int status = CL_BUILD_NONE;
    EQUAL(clBuildProgram(program, 0, NULL, "-cl-nonsense", NULL, NULL), CL_INVALID_BUILD_OPTIONS);
    expect_in_log(program, "-cl-nonsense");
    EQUAL(clBuildProgram(program, 0, NULL, "", note_build, &status), CL_BUILD_PROGRAM_FAILURE);
    EQUAL(status, CL_BUILD_ERROR);
    expect_in_log(program, ":2:41");
    REFUSED(CL_INVALID_PROGRAM_EXECUTABLE, clCreateKernel, program, "k");
    OK(clCompileProgram(program, 0, NULL, "-DVALUE=missing()", 0, NULL, NULL, NULL, NULL));
    expect_in_log(clLinkProgram(context, 0, NULL, "", 1, &program, NULL, NULL, &status), "missing");
    EQUAL(status, CL_LINK_PROGRAM_FAILURE);
    OK(clBuildProgram(program, 0, NULL, "-DVALUE=3", note_build, &status));
    EQUAL(status, CL_BUILD_SUCCESS);
    EQUAL(result_of(MAKE(clCreateKernel, program, "k")), 3);
    EQUAL(clBuildProgram(program, 0, NULL, "-DVALUE=4", NULL, NULL), CL_INVALID_OPERATION);
}

void kernels_describe_and_copy_their_arguments(void) {
    start();
    cl_program program = program_of("kernel void k(global int *restrict out, int value) { *out = value; }");
    OK(clBuildProgram(program, 0, NULL, "-cl-kernel-arg-info", NULL, NULL));
    cl_kernel kernel = kernel_in(program);
    char text[16];
    OK(clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_TYPE_NAME, sizeof text, text, NULL));
    EQUAL(strcmp(text, "int*"), 0);
    EQUAL(QUERY(cl_bitfield, clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_TYPE_QUALIFIER), CL_KERNEL_ARG_TYPE_RESTRICT);
    EQUAL(clGetKernelArgInfo(build(STIR), 0, CL_KERNEL_ARG_NAME, 0, NULL, NULL), CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
    SET(kernel, 1, 5);
    cl_kernel clone = MAKE(clCloneKernel, kernel);
    SET(kernel, 1, 6);
    EXPECT(result_of(clone) == 5 && result_of(kernel) == 6);
}

// The device has four compute units.
void sub_devices_share_a_context(void) {
    find_device();
    cl_device_id parts[4];
    cl_uint count;
    cl_device_partition_property counts[] = {CL_DEVICE_PARTITION_BY_COUNTS, 3, 1, 0, 0};
    OK(clCreateSubDevices(device, counts, 2, parts, &count));
    EQUAL(count, 2);
    clCreateSubDevicesEXT_fn split = clGetExtensionFunctionAddressForPlatform(platform, "clCreateSubDevicesEXT");
    cl_device_partition_property_ext in_pairs[] = {CL_DEVICE_PARTITION_EQUALLY_EXT, 2, 0};
    OK(split(parts[0], in_pairs, 2, parts + 2, &count));
    EQUAL(count, 1);
    EQUAL(QUERY(cl_device_id, clGetDeviceInfo, parts[2], CL_DEVICE_PARENT_DEVICE), parts[0]);
    counts[2] = 2;
    EQUAL(clCreateSubDevices(device, counts, 0, NULL, &count), CL_INVALID_DEVICE_PARTITION_COUNT);

    context = MAKE(clCreateContext, NULL, 3, parts, NULL, NULL);
    REFUSED(CL_INVALID_DEVICE, clCreateCommandQueue, context, device, 0);
    cl_program program = program_of("kernel void k(global int *out) { *out = PART; }");
    OK(clBuildProgram(program, 1, &parts[0], "-DPART=0", NULL, NULL));
    OK(clBuildProgram(program, 1, &parts[1], "-DPART=1", NULL, NULL));
    cl_kernel kernel = kernel_in(program);
    for (int i = 0; i < 3; i++) {
        device = parts[i];
        EQUAL(QUERY(cl_uint, clGetDeviceInfo, device, CL_DEVICE_MAX_COMPUTE_UNITS), ((int[]){3, 1, 2})[i]);
        queue = queue_with(0);
        // The last has no build of its own, and uses its parent's.
        EQUAL(result_of(kernel), i % 2);
        stir();
    }
}

// Runs a kernel that is slow enough to compile to be cached. It includes `seed.h`, which defines SEED as the parameter.
void runs_a_long_kernel(void) {
    start();
    cl_kernel kernel = build("#include \"seed.h\"\n"
                             "#define STEP x = (x ^ x >> 7) * 69069 + SEED;\n"
                             "#define TEN(s) s s s s s s s s s s\n"
                             "#define ALL TEN(TEN(TEN(STEP STEP STEP STEP STEP STEP)))\n"
                             "kernel void k(global uint *out) { uint x = *out; ALL *out = x; }");
    EQUAL((cl_uint)result_of(kernel), stirred(0, atoi(parameter), 6000));
}

#ifdef __linux__
void runs_a_long_kernel_on_a_read_only_file_system(void) {
    void forbid_writing(void);
    forbid_writing();
    runs_a_long_kernel();
}

void runs_a_long_kernel_with_no_room_for_files(void) {
    EQUAL(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, 100}), 0);
    runs_a_long_kernel();
}
#endif
