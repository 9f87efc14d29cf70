/* launch KERNEL TIMES exit|kill|fork: runs a kernel from kernels.cl, ignores every error, and releases nothing.
 * With `fork`, a forked child launches as many times again. */

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ITEMS = 4096 };

static void launch(cl_command_queue queue, cl_kernel kernel, int times) {
    while (times--) clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ITEMS}, NULL, 0, NULL, NULL);
    clFinish(queue);
}

int main(int argc, char **argv) {
    static float zeros[ITEMS];
    const char *source = "#include \"kernels.cl\"";
    cl_platform_id platform;
    cl_device_id device;
    if (argc != 4 || clGetPlatformIDs(1, &platform, NULL)) return 2;
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, argv[1], NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    launch(queue, kernel, atoi(argv[2]));
    if (!strcmp(argv[3], "kill")) raise(SIGKILL);
    if (!strcmp(argv[3], "fork") && fork() == 0) launch(queue, kernel, atoi(argv[2]));
    wait(NULL);
    _exit(0);
}
