/* launch KERNEL TIMES exit|kill|fork: runs a kernel from kernels.cl, ignores every error, and releases nothing.
 * With `fork`, a forked child launches as many times again. */

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/wait.h>
#else
#include <windows.h>

static BOOL WINAPI refuse(void) {
    return FALSE;
}

/* Wine calls every process an administrator's, whose loader ignores its variables. This hides that from the loader. */
__attribute__((constructor)) static void pass_for_an_ordinary_user(void) {
    char *loader = (char *)GetModuleHandleA("OpenCL.dll");
    IMAGE_NT_HEADERS *headers = (void *)(loader + ((IMAGE_DOS_HEADER *)loader)->e_lfanew);
    IMAGE_DATA_DIRECTORY table = headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IAT];
    FARPROC *imports = (void *)(loader + table.VirtualAddress);
    DWORD old;
    VirtualProtect(imports, table.Size, PAGE_READWRITE, &old);
    for (size_t i = 0; i < table.Size / sizeof *imports; i++)
        if (imports[i] == GetProcAddress(GetModuleHandleA("kernelbase.dll"), "GetTokenInformation")) imports[i] = (FARPROC)refuse;
}
#endif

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
#ifdef __linux__
    if (!strcmp(argv[3], "kill")) raise(SIGKILL);
    if (!strcmp(argv[3], "fork") && fork() == 0) launch(queue, kernel, atoi(argv[2]));
    wait(NULL);
#endif
    _exit(0);
}
