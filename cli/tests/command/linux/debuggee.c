/* debuggee FILE OPTIONS ITEMS: runs k(zeros, null, 3) in groups of 8, from source as a string or from SPIR-V. */

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
    static char text[1 << 16];
    static float values[1024];
    size_t bytes = fread(text, 1, sizeof text - 1, fopen(argv[1], "rb")), items = atoi(argv[3]);
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program = strstr(argv[1], ".spv") ? clCreateProgramWithIL(context, text, bytes, NULL)
                                                 : clCreateProgramWithSource(context, 1, &(const char *){text}, NULL, NULL);
    if (clBuildProgram(program, 0, NULL, argv[2], NULL, NULL)) return 2;
    cl_kernel kernel = clCreateKernel(program, "k", NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    clSetKernelArg(kernel, 1, sizeof buffer, NULL);
    clSetKernelArg(kernel, 2, sizeof(int), &(int){3});
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &(size_t){8}, 0, NULL, NULL);
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL);
    printf("result %g\n", values[3]);
}
