// Preloaded into Wine 8, which hangs at a program's exit if it has stopped a thread that held one of its own locks.
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

int pthread_mutex_lock(pthread_mutex_t *mutex) {
    int result = pthread_mutex_trylock(mutex);
    while (result == EBUSY || result == ETIMEDOUT) {
        int owner = mutex->__data.__owner;
        if (result == ETIMEDOUT && owner && tgkill(getpid(), owner, 0)) {
            mutex->__data.__owner = gettid();
            mutex->__data.__count = 1;
            return 0;
        }
        result = pthread_mutex_timedlock(mutex, &(struct timespec){time(NULL) + 2, 0});
    }
    return result;
}
