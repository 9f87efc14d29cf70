// What the scenarios ask of Linux.
#include "host.h"
#include <dlfcn.h>
#include <sys/mman.h>
#include <time.h>

void (*find_scenario(const char *name))(void) {
    return dlsym(RTLD_DEFAULT, name);
}

void set_deadline(unsigned seconds) {
    alarm(seconds);
}

void *reserve(size_t bytes) {
    void *start = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(start != MAP_FAILED);
    return start;
}

void allow(void *start, size_t bytes) {
    EQUAL(mprotect(start, bytes, PROT_READ | PROT_WRITE), 0);
}

cl_ulong monotonic(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000UL + now.tv_nsec;
}

long process_status(const char *field) {
    char line[256];
    long value = -1;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        if (!strncmp(line, field, strlen(field))) value = atol(line + strlen(field) + 1);
    fclose(status);
    EXPECT(value >= 0);
    return value;
}
