// What the scenarios ask of Windows, and the scenarios that are its own.
#include "host.h"
#include <fcntl.h>
#include <windows.h>

#include <tlhelp32.h>

void (*find_scenario(const char *name))(void) {
    _setmode(STDOUT_FILENO, _O_BINARY);
    return (void (*)(void))GetProcAddress(GetModuleHandleA(NULL), name);
}

static DWORD WINAPI end_after(void *seconds) {
    Sleep(1000 * (uintptr_t)seconds);
    return TerminateProcess(GetCurrentProcess(), 14);
}

void set_deadline(unsigned seconds) {
    CreateThread(NULL, 0, end_after, (void *)(uintptr_t)seconds, 0, NULL);
}

void *reserve(size_t bytes) {
    return VirtualAlloc(NULL, bytes, MEM_RESERVE, PAGE_NOACCESS);
}

void allow(void *start, size_t bytes) {
    EXPECT(VirtualAlloc(start, bytes, MEM_COMMIT, PAGE_READWRITE));
}

cl_ulong monotonic(void) {
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks), QueryPerformanceFrequency(&rate);
    return (__int128)ticks.QuadPart * 1000000000 / rate.QuadPart;
}

int rand_r(unsigned *seed) {
    *seed = *seed * 747796405 + 2891336453u;
    return (*seed ^ *seed >> 15) * 277803737 >> 1;
}

static int threads(void) {
    HANDLE all = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
    THREADENTRY32 thread = {sizeof thread};
    int count = 0;
    for (BOOL more = Thread32First(all, &thread); more; more = Thread32Next(all, &thread))
        count += thread.th32OwnerProcessID == GetCurrentProcessId();
    CloseHandle(all);
    return count;
}

void threads_end_with_the_last_context(void) {
    find_device();
    int before = threads();
    for (int round = 0; round < 5; round++) {
        start();
        stir();
        EXPECT(threads() > before);
        stop();
        AWAIT(threads() <= before);
    }
}

// Follows the system's tables from the fault to the end of the thread's stack, which they reach only if all are right.
static LONG WINAPI unwind(EXCEPTION_POINTERS *fault) {
    CONTEXT at = *fault->ContextRecord;
    int generated = 0, frames = 0;
    for (void *module; at.Rip; frames++) {
        DWORD64 base, frame;
        void *data;
        PRUNTIME_FUNCTION entry = RtlLookupFunctionEntry(at.Rip, &base, NULL);
        EXPECT(entry && frames < 100);
        generated += !RtlPcToFileHeader((void *)at.Rip, &module);
        if (module == GetModuleHandleA("kernel32.dll")) break;
        RtlVirtualUnwind(UNW_FLAG_NHANDLER, base, at.Rip, entry, &at, &data, &frame, NULL);
    }
    EXPECT(generated > 0 && at.Rip);
    puts("unwound");
    fflush(stdout);
    return TerminateProcess(GetCurrentProcess(), 0);
}

void unwinds_from_a_fault(void) {
    start();
    // It has so many values alive that it uses every register.
    cl_kernel kernel = build("kernel void k(global long *p) {"
                             "    long x[16];"
                             "    for (int i = 0; i < 16; i++) x[i] = ((volatile global long *)p)[i];"
                             "    *(volatile global long *)p[0] = 1;"
                             "    for (int i = 0; i < 16; i++) ((volatile global long *)p)[i] = x[15 - i];"
                             "}");
    SET(kernel, 0, zeroed(128));
    AddVectoredExceptionHandler(true, unwind);
    OK(launch(queue, kernel, 1, NULL));
    EXPECT(clFinish(queue) && false);
}

// Generated code keeps fewer registers than a Windows function must, and a small launch runs in the enqueuing call.
void keeps_the_callers_registers(void) {
    start();
    cl_kernel kernel = build("kernel void k(global float16 *p) { p[0] = sin(p[0]) * cos(p[1]) + exp(p[2]); }");
    SET(kernel, 0, zeroed(192));
    for (int round = 0; round < 100; round++) {
        register double six __asm__("xmm6") = 6, fifteen __asm__("xmm15") = 15;
        register int64_t source __asm__("rsi") = 1, target __asm__("rdi") = 2;
        __asm__ volatile("" : "+x"(six), "+x"(fifteen), "+r"(source), "+r"(target));
        OK(launch(queue, kernel, 1, NULL));
        OK(clFinish(queue));
        __asm__ volatile("" : "+x"(six), "+x"(fifteen), "+r"(source), "+r"(target));
        EXPECT(six == 6 && fifteen == 15 && source == 1 && target == 2);
    }
}

// Values that are alive together are spilled, into frames that fit a thread's own stack and frames that do not.
static void *run_large_frames(void *unused) {
    for (int count = 150; count <= 2400; count *= 4) {
        char *source = malloc(100 * count), *end = source + sprintf(source, "kernel void k(volatile global long4 *p) {");
        for (int i = 0; i < count; i++) end += sprintf(end, "long4 x%d = p[%d];", i, i);
        for (int i = 0; i < count; i++) end += sprintf(end, "p[%d] = x%d + %d;", i, count - 1 - i, i);
        strcpy(end, "}");
        cl_kernel kernel = build(source);
        cl_mem buffer = zeroed(32 * count);
        SET(kernel, 0, buffer);
        for (int round = 0; round < 2; round++) OK(launch(queue, kernel, 1, NULL));
        EQUAL(read_int(buffer, 8 * 7), count - 1);
    }
    return unused;
}

void runs_large_frames(void) {
    start();
    on_a_small_stack(run_large_frames);
}

static bool releases_at_detach;

void leaves_work_for_the_detach(void) {
    start();
    start_spinning();
    releases_at_detach = true;
}

// As a library's static objects would, once the process's other threads have been stopped.
BOOL WINAPI DllMain(HINSTANCE self, DWORD reason, void *is_exiting) {
    if (reason != DLL_PROCESS_DETACH || !releases_at_detach) return true;
    EQUAL(clFinish(queue), CL_OUT_OF_RESOURCES);
    stop();
    DWORD written;
    return WriteFile(GetStdHandle(STD_OUTPUT_HANDLE), "released\n", 9, &written, NULL);
}
