// What the guest, Bochs and the processes that use them agree on.

// The guest's memory that is shared starts here, and is all mapped at HIGH as well, where no process has anything.
#define RAM 0x200000
#define RAM_BYTES (28 << 20)
#define HIGH 0xffff800000000000

// Offsets in it.
#define SIGNATURE 0
#define HAS_STOPPED 8
#define HAS_NEW_CODE 16
#define FAULT_ADDRESS 24
#define REGISTERS 80
#define REGISTERS_END (REGISTERS + 22 * 8)
#define VECTORS 256
#define ROOT_TABLE 0x1000
#define OWN_TABLES 0x2000
#define FREE_PAGES 0x4000

#define SIGNED_AS 0x74697661

#ifndef __ASSEMBLER__
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

// The shared file has this, then the memory that Bochs asks for, then room for a copy of each page.
struct control {
    _Atomic uint32_t turn;
    // Where the guest's RAM is in the file.
    size_t ram;
    // Held by the thread whose registers the guest has.
    pthread_mutex_t lock;
    pid_t last_user;
};

enum turn { BOOTING, PROCESS, GUEST };
enum { PAGE = 4096, COPIES = 48 << 20, FILE_BYTES = COPIES + RAM_BYTES };

static inline void fail(const char *why) {
    dprintf(STDERR_FILENO, "emulator: %s\n", why);
    abort();
}

static inline struct control *open_control(int *file) {
    *file = open(getenv("EMULATOR_MEMORY"), O_RDWR | O_CLOEXEC);
    if (*file < 0 || ftruncate(*file, FILE_BYTES) != 0)
        fail("cannot open the shared memory");
    void *start = mmap(NULL, FILE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, *file, 0);
    if (start == MAP_FAILED)
        fail("cannot map the shared memory");
    return start;
}

static inline void give_turn(struct control *control, enum turn turn) {
    control->turn = turn;
    syscall(SYS_futex, &control->turn, FUTEX_WAKE, INT32_MAX);
}

// Returns false if about so many seconds go by first.
static inline bool await_turn(struct control *control, enum turn turn, int seconds) {
    for (uint32_t now; (now = control->turn) != turn;)
        if (seconds-- == 0)
            return false;
        else
            syscall(SYS_futex, &control->turn, FUTEX_WAIT, now, &(struct timespec){.tv_sec = 1});
    return true;
}
#endif
