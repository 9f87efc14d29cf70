// Loaded into Bochs. It puts the guest's memory in the shared file, and makes Bochs sleep while the guest is stopped.

#define _GNU_SOURCE
#include <dlfcn.h>

#include "guest.h"

static struct control *control;

// C++'s `operator new[]`. The first request that is large enough is for the guest's memory.
void *_Znam(size_t bytes) {
    if (control || bytes < RAM + RAM_BYTES)
        return malloc(bytes);
    if (bytes > COPIES - PAGE)
        fail("Bochs wants more memory than the file has");
    control = open_control(&(int){0});
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&control->lock, &kind);
    return (char *)control + PAGE;
}

// Bochs flushes its output after the guest writes to port 0xe9.
int fflush(FILE *stream) {
    static int (*flush)(FILE *);
    char *file = (char *)control;
    for (size_t at = PAGE; control && !control->ram && at < COPIES - RAM_BYTES; at += PAGE)
        if (*(uint32_t *)(file + at + SIGNATURE) == SIGNED_AS)
            control->ram = at;
    if (control && control->ram && file[control->ram + HAS_STOPPED]) {
        file[control->ram + HAS_STOPPED] = false;
        give_turn(control, PROCESS);
        // It must not outlive a script that was killed.
        static pid_t parent;
        parent = parent ? parent : getppid();
        while (!await_turn(control, GUEST, 1))
            if (getppid() != parent)
                _exit(EXIT_FAILURE);
        return 0;
    }
    flush = flush ? flush : dlsym(RTLD_NEXT, "fflush");
    return flush(stream);
}
