// Signals, threads and forks.
#include "host.h"
#include <dirent.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

void installs_no_signal_handler(void) {
    static struct sigaction before[NSIG], after[NSIG];
    for (int number = 1; number < NSIG; number++) sigaction(number, NULL, &before[number]);
    start();
    stir();
    for (int number = 1; number < NSIG; number++) {
        sigaction(number, NULL, &after[number]);
        EQUAL(after[number].sa_handler, before[number].sa_handler);
    }
    stack_t alternate;
    sigaltstack(NULL, &alternate);
    EQUAL(alternate.ss_flags, SS_DISABLE);
}

void leaves_signals_to_the_hosts_threads(void) {
    start();
    stir();
    EXPECT(process_status("Threads") > 1);
    sigset_t wanted, was;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &wanted, &was);
    EXPECT(!sigismember(&was, SIGUSR1) && !sigismember(&was, SIGINT));
    // A worker that took this would end the process.
    kill(getpid(), SIGUSR1);
    EQUAL(sigwaitinfo(&wanted, NULL), SIGUSR1);
}

void workers_use_every_counted_cpu(void) {
    cpu_set_t counted, one, theirs;
    EQUAL(sched_getaffinity(0, sizeof counted, &counted), 0);
    start();
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    EQUAL(sched_setaffinity(0, sizeof one, &one), 0);
    stir();
    EXPECT(process_status("Threads") > 1);
    DIR *threads = opendir("/proc/self/task");
    for (struct dirent *thread; (thread = readdir(threads));) {
        pid_t id = atoi(thread->d_name);
        cpu_set_t *expected = id == getpid() ? &one : &counted;
        if (id) AWAIT(!sched_getaffinity(id, sizeof theirs, &theirs) && CPU_EQUAL(&theirs, expected));
    }
}

void listing_starts_no_thread(void) {
    find_device();
    char answer[4096];
    for (cl_device_info name = CL_DEVICE_TYPE; name <= CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED; name++)
        clGetDeviceInfo(device, name, sizeof answer, answer, NULL);
    EQUAL(process_status("Threads"), 1);
}

void a_small_launch_starts_no_thread(void) {
    // On a busy machine even this kernel is slow enough to compile that a worker would store it.
    setenv("DAVIT_CACHE_DIR", "off", true);
    start();
    cl_kernel kernel = build("kernel void k(global int *a) { a[get_global_id(0)] += 1; }");
    cl_mem buffer = zeroed(256);
    SET(kernel, 0, buffer);
    OK(launch(queue, kernel, 64, NULL));
    EQUAL(read_int(buffer, 63), 1);
    EQUAL(process_status("Threads"), 1);
}

void threads_end_with_the_last_context(void) {
    for (int round = 0; round < 20; round++) {
        start();
        stir();
        EXPECT(process_status("Threads") > 1);
        stop();
        AWAIT(process_status("Threads") == 1);
    }
}

static long context_switches(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

void idle_workers_sleep(void) {
    start();
    stir();
    for (int attempt = 0;; attempt++) {
        EXPECT(attempt < 50);
        long switches = context_switches();
        clock_t used = clock();
        usleep(100000);
        // The one switch is this thread's own sleep.
        if (context_switches() - switches <= 1 && clock() - used < CLOCKS_PER_SEC / 200) return;
    }
}

static void in_child(void (*work)(void)) {
    pid_t child = fork();
    if (child == 0) {
        alarm(120);
        work();
        exit(0);
    }
    int status;
    waitpid(child, &status, 0);
    EQUAL(status, 0);
}

static void use_old_and_new_contexts(void) {
    stir();
    stop();
    start();
    stir();
    EXPECT(process_status("Threads") > 1);
    in_child(stir);
}

void a_forked_child_builds_and_runs(void) {
    start();
    for (int round = 0; round < 5; round++) {
        stir();
        in_child(use_old_and_new_contexts);
    }
}

static cl_kernel inherited;

static void replace_the_inherited_kernel(void) {
    check_stir(inherited);
    OK(clReleaseKernel(inherited));
    cl_kernel kernel = build("kernel void k(global int *out) { *out = 5; }");
    cl_mem out = zeroed(4);
    SET(kernel, 0, out);
    OK(launch(queue, kernel, 1, NULL));
    EQUAL(read_int(out, 0), 5);
}

// The code that a child frees and makes must leave its parent's alone.
static void run_and_fork(void) {
    start();
    inherited = build(STIR);
    check_stir(inherited);
    in_child(replace_the_inherited_kernel);
    check_stir(inherited);
}

void runs_where_pages_may_not_become_executable(void) {
    enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 };
    // Linux has had it since 6.3.
    EXPECT(!prctl(SET_MDWE, (long)REFUSE_EXEC_GAIN, 0L, 0L, 0L) || errno == EINVAL);
    run_and_fork();
}

// The rules of systemd's MemoryDenyWriteExecute.
void runs_under_a_write_xor_execute_filter(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 0, 2),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_WRITE, 2, 4),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    EQUAL(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L), 0);
    EQUAL(prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(rules), rules}), 0);
    EQUAL(mprotect(mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, PROT_EXEC), -1);
    run_and_fork();
}

static void see_the_interrupted_command_fail(void) {
    EQUAL(clWaitForEvents(1, &spinning), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    stir();
}

void a_command_running_at_a_fork_fails_in_the_child(void) {
    start();
    start_spinning();
    in_child(see_the_interrupted_command_fail);
    stop_spinning();
    OK(clWaitForEvents(1, &spinning));
}

void works_beside_other_drivers(void) {
    cl_platform_id platforms[16];
    cl_uint count;
    OK(clGetPlatformIDs(COUNT(platforms), platforms, &count));
    EXPECT(count >= 2);
    cl_context contexts[COUNT(platforms)] = {0};
    for (int turn = 0; turn < 2 * count; turn++) {
        if (clGetDeviceIDs(platforms[turn % count], CL_DEVICE_TYPE_CPU, 1, &device, NULL)) continue;
        start();
        stir();
        contexts[turn % count] = context;
    }
    // Another driver's object is refused.
    for (int own = 0; own < count; own++) {
        char name[256];
        OK(clGetPlatformInfo(platforms[own], CL_PLATFORM_NAME, sizeof name, name, NULL));
        puts(name);
        if (strcmp(name, "Davit")) continue;
        context = contexts[own];
        cl_kernel kernel = build(STIR);
        for (int other = 0; other < count; other++) {
            if (other == own || !(context = contexts[other])) continue;
            EQUAL(clSetKernelArg(kernel, 0, sizeof(cl_mem), &(cl_mem){zeroed(4)}), CL_INVALID_MEM_OBJECT);
        }
    }
}

// Each kernel is large enough to be compiled by a worker, and needs the result of the one before.
void large_kernels_compile_together_and_run_in_order(void) {
    start();
    cl_uint value = 1, expected = 1;
    cl_mem buffer = MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, sizeof value, &value);
    cl_kernel kernels[4];
    for (int i = 0; i < COUNT(kernels); i++) {
        kernels[i] = build("#define TEN(x) x x x x x x x x x x\n"
                           "kernel void k(global uint *p, uint n) { TEN(TEN(TEN(*p = (*p ^ *p >> 7) * 3 + n;))) }");
        SET(kernels[i], 0, buffer);
    }
    for (int i = 0; i < 2 * COUNT(kernels); i++) {
        SET(kernels[i % COUNT(kernels)], 1, i);
        OK(launch(queue, kernels[i % COUNT(kernels)], 1, NULL));
        for (int step = 0; step < 1000; step++) expected = (expected ^ expected >> 7) * 3 + i;
        // A child can use a kernel that was being compiled at the fork.
        if (i == 1 && !fork()) {
            alarm(60);
            cl_command_queue own = MAKE(clCreateCommandQueue, context, device, 0);
            _exit(launch(own, kernels[i], 1, NULL) || clFinish(own));
        }
    }
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof value, &value, NO_EVENTS));
    EQUAL(value, expected);
    int status;
    EXPECT(wait(&status) > 0);
    EQUAL(status, 0);
}
