// An OpenCL layer that counts what a program asks of any driver, in the file that TALLY_FILE names.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

// The same fields as Tally in trial.py. The file is mapped, so that processes share it and a crash loses nothing.
static struct {
    _Atomic uint64_t launches, refusals, binaries;
} *tally;

static const cl_icd_dispatch *driver;

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                     const size_t *global, const size_t *local, cl_uint waits, const cl_event *wait_list,
                     cl_event *event) {
    cl_int code =
        driver->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, waits, wait_list, event);
    ++*(code == CL_SUCCESS ? &tally->launches : &tally->refusals);
    return code;
}

static cl_int build(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                    void(CL_CALLBACK *notify)(cl_program, void *), void *data) {
    cl_int code = driver->clBuildProgram(program, count, devices, options, notify, data);
    tally->refusals += code != CL_SUCCESS;
    return code;
}

static cl_program load(cl_context context, cl_uint count, const cl_device_id *devices, const size_t *lengths,
                       const unsigned char **binaries, cl_int *statuses, cl_int *code) {
    cl_program program = driver->clCreateProgramWithBinary(context, count, devices, lengths, binaries, statuses, code);
    ++*(program ? &tally->binaries : &tally->refusals);
    return program;
}

cl_int clGetLayerInfo(cl_layer_info name, size_t room, void *value, size_t *size) {
    if (name != CL_LAYER_API_VERSION || (value && room < sizeof(cl_layer_api_version))) return CL_INVALID_VALUE;
    if (value) *(cl_layer_api_version *)value = CL_LAYER_API_VERSION_100;
    if (size) *size = sizeof(cl_layer_api_version);
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch *next, cl_uint *own_entries, const cl_icd_dispatch **own) {
    // The loader passes on every call that has no entry here.
    static const cl_icd_dispatch layer = {
        .clEnqueueNDRangeKernel = launch, .clBuildProgram = build, .clCreateProgramWithBinary = load};
    const char *path = getenv("TALLY_FILE");
    int file = path ? open(path, O_RDWR) : -1;
    if (file < 0) return CL_INVALID_VALUE;
    tally = mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (tally == MAP_FAILED) return CL_OUT_OF_HOST_MEMORY;
    driver = next;
    *own_entries = sizeof layer / sizeof(void *);
    *own = &layer;
    return CL_SUCCESS;
}

// Newer loaders take a layer only if it has these two.
cl_int clInitLayerWithProperties(cl_uint entries, const cl_icd_dispatch *next, cl_uint *own_entries,
                                 const cl_icd_dispatch **own, const cl_properties *properties) {
    return clInitLayer(entries, next, own_entries, own);
}

cl_int clDeinitLayer(void) { return CL_SUCCESS; }
