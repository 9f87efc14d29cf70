// The driver on a machine that a folder describes.
#include "host.h"
#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>

enum { MOST_CPUS = 8192 };

typedef struct { cpu_set_t parts[MOST_CPUS / CPU_SETSIZE]; } Mask;

// How many the mock's kernel has, which of them the process may use, and which this thread has asked for.
static size_t cpus;
static Mask allowed;
static _Thread_local Mask *bound;

static bool has(const Mask *mask, size_t cpu) {
    return CPU_ISSET_S(cpu, sizeof *mask, mask->parts);
}

// The next functions take the place of the C library's, for the driver too.
int sched_getaffinity(pid_t thread, size_t bytes, cpu_set_t *mask) {
    memset(mask, 0, bytes);
    if (!mock_system) return syscall(SYS_sched_getaffinity, thread, bytes, mask) < 0 ? -1 : 0;
    if (bytes * 8 < cpus) return errno = EINVAL, -1;
    memcpy(mask, &allowed, bytes < sizeof allowed ? bytes : sizeof allowed);
    return 0;
}

int sched_setaffinity(pid_t thread, size_t bytes, const cpu_set_t *mask) {
    if (!mock_system) return syscall(SYS_sched_setaffinity, thread, bytes, mask);
    EXPECT(bytes <= sizeof *bound);
    free(bound);
    bound = memcpy(calloc(1, sizeof *bound), mask, bytes);
    for (size_t cpu = 0; cpu < MOST_CPUS; cpu++) EXPECT(has(&allowed, cpu) || !has(bound, cpu));
    return 0;
}

int sched_getcpu(void) {
    unsigned cpu = 0;
    if (!mock_system) return getcpu(&cpu, NULL) ? -1 : cpu;
    while (!has(bound ? bound : &allowed, cpu)) cpu++;
    return cpu;
}

long __sysconf(int name);
long sysconf(int name) {
    return mock_system && name == _SC_NPROCESSORS_ONLN ? cpus : __sysconf(name);
}

// The folder stands for /sys/devices/system. Its file `allowed` has the number of CPUs, and then those of the mask.
static void enter_the_mock(void) {
    char path[4096];
    snprintf(path, sizeof path, "%s/allowed", parameter);
    FILE *file = fopen(path, "r");
    EQUAL(fscanf(file, "%zu", &cpus), 1);
    for (size_t cpu; fscanf(file, "%zu", &cpu) == 1;) CPU_SET_S(cpu, sizeof allowed, allowed.parts);
    mock_system = parameter, mock_cgroups = "/dev/null";
}

static void CL_CALLBACK print_the_threads_cpus(void *unused) {
    const Mask *mask = bound ? bound : &allowed;
    for (size_t first = 0, last; first < cpus; first = last + 1) {
        for (last = first; has(mask, first) && last + 1 < cpus && has(mask, last + 1);) last++;
        if (has(mask, first)) printf(first == last ? " %zu" : " %zu-%zu", first, last);
    }
    puts("");
}

static cl_uint units_of(cl_device_id of) {
    return QUERY(cl_uint, clGetDeviceInfo, of, CL_DEVICE_MAX_COMPUTE_UNITS);
}

// Prints the number of parts, the size of the last, and the CPUs of a thread that works for it.
static void describe_parts(cl_device_id whole, const char *name, cl_device_affinity_domain domain, cl_ulong *style) {
    static cl_device_id parts[MOST_CPUS];
    cl_device_partition_property properties[] = {CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, domain, 0};
    cl_uint count, total = 0;
    cl_int status = clCreateSubDevices(whole, properties, COUNT(parts), parts, &count);
    bool is_offered = QUERY(cl_ulong, clGetDeviceInfo, whole, CL_DEVICE_PARTITION_AFFINITY_DOMAIN) & domain;
    EQUAL(status, is_offered ? CL_SUCCESS : CL_INVALID_VALUE);
    if (status) return;
    for (cl_uint i = 0; i < count; i++) total += units_of(parts[i]);
    EQUAL(total, units_of(whole));
    device = parts[count - 1];
    OK(clGetDeviceInfo(device, CL_DEVICE_PARTITION_TYPE, sizeof properties, style, NULL));
    if (!name) return;
    printf("%s: %u parts, the last with %u on", name, count, units_of(device));
    start();
    OK(clEnqueueNativeKernel(queue, print_the_threads_cpus, NULL, 0, 0, NULL, NULL, NO_EVENTS));
    stir();
    stop();
}

void describes_a_machine(void) {
    enter_the_mock();
    start();
    stir();
    cl_device_id whole = device;
    cl_ulong cache = QUERY(cl_ulong, clGetDeviceInfo, whole, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE), style[3], first = 0;
    printf("%u units, %lu KiB\n", units_of(whole), cache >> 10);
    const char *names[] = {"NUMA", "L4", "L3", "L2", "L1"};
    for (int bit = 0; bit < COUNT(names); bit++) {
        style[1] = 0;
        describe_parts(whole, names[bit], CL_DEVICE_AFFINITY_DOMAIN_NUMA << bit, style);
        first = first ? first : style[1];
    }
    style[1] = 0;
    describe_parts(whole, NULL, CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE, style);
    EQUAL(style[1], first);
}
