/* Finds a planet's mean distance from its sun, by solving Kepler's equation at many moments of one orbit.
 * Each MPI rank takes an equal share of the moments, and runs them on its own cores. See docs/mpi.md. */

#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <math.h>
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

enum { ITEMS = 1 << 14, MOMENTS_PER_ITEM = 64 };
static const double ECCENTRICITY = 0.6;

static const char *SOURCE =
    "#define NEWTON angle -= (angle - e * sin(angle) - mean) / (1 - e * cos(angle));\n"
    "kernel void distances(global double *sums, double e, long first, int each, long moments) {\n"
    "    double sum = 0;\n"
    "    for (int i = 0; i < each; i++) {\n"
    "        double mean = 2 * M_PI * (first + get_global_id(0) * each + i) / moments, angle = M_PI;\n"
    "        NEWTON NEWTON NEWTON NEWTON NEWTON NEWTON NEWTON NEWTON\n"
    "        sum += 1 - e * cos(angle);\n"
    "    }\n"
    "    sums[get_global_id(0)] = sum;\n"
    "}\n";

static void check(cl_int status, int line) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "line %d: OpenCL error %d\n", line, status);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}
#define CHECK(status) check(status, __LINE__)

/* Davit's threads stay on the CPUs that mpirun gave the rank. Says which, and whether another rank has any of them. */
static void describe(int rank, cl_device_id device, MPI_Comm machine) {
    cpu_set_t own;
    int mine[CPU_SETSIZE], users[CPU_SETSIZE], is_shared = 0;
    sched_getaffinity(0, sizeof own, &own);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) mine[cpu] = CPU_ISSET(cpu, &own) != 0;
    MPI_Allreduce(mine, users, CPU_SETSIZE, MPI_INT, MPI_SUM, machine);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) is_shared |= mine[cpu] && users[cpu] > 1;
    cl_uint units;
    CHECK(clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL));
    printf("rank %d: compute units: %u, on CPUs %s\n", rank, units, is_shared ? "that are shared" : "of its own");
}

static double sum_of_share(cl_device_id device, MPI_Comm machine, cl_long first, cl_long moments) {
    cl_int status, each = MOMENTS_PER_ITEM;
    static double sums[ITEMS];
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    CHECK(status);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    CHECK(status);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof sums, NULL, &status);
    CHECK(status);
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, &status);
    CHECK(status);
    CHECK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "distances", &status);
    CHECK(status);
    CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    CHECK(clSetKernelArg(kernel, 1, sizeof ECCENTRICITY, &ECCENTRICITY));
    CHECK(clSetKernelArg(kernel, 2, sizeof first, &first));
    CHECK(clSetKernelArg(kernel, 3, sizeof each, &each));
    CHECK(clSetKernelArg(kernel, 4, sizeof moments, &moments));

    /* The first enqueue makes the machine code. One rank on each machine goes ahead, and the rest find it cached. */
    int place;
    MPI_Comm_rank(machine, &place);
    if (place != 0) MPI_Barrier(machine);
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ITEMS}, NULL, 0, NULL, NULL));
    if (place == 0) MPI_Barrier(machine);

    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof sums, sums, 0, NULL, NULL));
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseMemObject(buffer);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    double sum = 0;
    for (int item = 0; item < ITEMS; item++) sum += sums[item];
    return sum;
}

int main(int argc, char **argv) {
    int rank, ranks, threading;
    MPI_Comm machine;
    /* The driver has threads, but only this one calls MPI. */
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &machine);

    cl_platform_id platform;
    cl_device_id device;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL));
    describe(rank, device, machine);

    cl_long share = ITEMS * MOMENTS_PER_ITEM, moments = share * ranks;
    double own = sum_of_share(device, machine, rank * share, moments), total;
    MPI_Allreduce(&own, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);

    /* The exact answer, in semi-major axes. */
    double mean = total / moments, exact = 1 + ECCENTRICITY * ECCENTRICITY / 2;
    int is_right = fabs(mean - exact) < 1e-10;
    if (rank == 0) printf("the mean distance is %.10f, which is %s\n", mean, is_right ? "right" : "WRONG");
    MPI_Finalize();
    return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
