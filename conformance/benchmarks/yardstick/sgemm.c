// Prints CLBlast's best rate for square single-precision products, on the only visible driver.
#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { RUNS = 8 };

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

// Gives 0 if the product is wrong. The elements are small whole numbers, so it is exact.
static double gigaflops(cl_context context, cl_command_queue queue, size_t n) {
    size_t bytes = n * n * sizeof(float);
    float *matrix = malloc(bytes), *square = malloc(bytes);
    for (size_t i = 0; i < n * n; i++) matrix[i] = rand() % 8;
    cl_mem buffers[3];
    for (int i = 0; i < 3; i++) buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, matrix, NULL);
    double best = 0;
    for (int run = 0; run < RUNS; run++) {
        double started = seconds();
        CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, n, n, n, 1, buffers[0], 0, n,
                     buffers[1], 0, n, 0, buffers[2], 0, n, &queue, NULL);
        clFinish(queue);
        double rate = 2e-9 * n * n * n / (seconds() - started);
        best = rate > best ? rate : best;
    }
    clEnqueueReadBuffer(queue, buffers[2], CL_TRUE, 0, bytes, square, 0, NULL, NULL);
    for (size_t at = 0; at < n * n; at += 97) {
        float sum = 0;
        for (size_t k = 0; k < n; k++) sum += matrix[at / n * n + k] * matrix[k * n + at % n];
        if (sum != square[at]) best = 0;
    }
    free(matrix), free(square);
    return best;
}

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) return 1;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    for (size_t n = 256; n <= 1024; n *= 4) printf("%zu : %.2f\n", n, gigaflops(context, queue, n));
}
