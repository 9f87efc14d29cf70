// Loaded into a process under test. When generated code meets an instruction that the processor lacks, the thread's
// registers go to the guest, which runs on until it returns or calls the host. It gets each page that it touches at the
// same address, so a stray access still faults, and the bytes that it changes are copied back.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <ucontext.h>

#include "guest.h"

// Davit looks for this before it believes that a processor without AVX-512 can run it.
const char davit_avx512_is_emulated = true;

enum { PATIENCE_SECONDS = 300, SIGNAL_STACK_BYTES = 64 << 10 };
enum { MAX_TABLES = 512, MAX_PAGES = (RAM_BYTES - FREE_PAGES) / PAGE - MAX_TABLES, MAX_KEPT_PAGES = 64 };
enum { PRESENT_WRITABLE = 3, ACCESSED = 0x20, DIRTY = 0x40 };
enum { INVALID_OPCODE = 6, PAGE_FAULT = 14, ON_FETCH = 0x10 };
// Offsets in an XSAVE area, and the bits of its parts.
enum { MXCSR = 24, XMM = 160, PARTS = 512, YMM = 576, MASKS = 1088, VECTORS_END = 2688 };
enum { LOW_PARTS = 0x06, MASKS_AND_LAST_SIXTEEN = 0xa0 };
#define NOT_EXECUTABLE (1ull << 63)

// As the guest's stack has them. The first are in the order of `gregs`.
struct registers {
    greg_t general[REG_RSP], vector, error, rip, cs, flags, rsp, ss;
};

static struct control *control;
static int file;
static char *ram;

// The pages that the guest has, in the order of their frames.
static struct page {
    uintptr_t address;
    uint64_t *entry;
} pages[MAX_PAGES];
static size_t page_count, table_count;
// The frames of which Bochs may have decoded instructions.
static bool has_run[MAX_PAGES];

static size_t frame(size_t index) {
    return FREE_PAGES + (MAX_TABLES + index) * PAGE;
}

// What the page held when the guest got it.
static char *original(size_t index) {
    return (char *)control + COPIES + index * PAGE;
}

static void forget_code(void) {
    for (size_t index = 0; index < MAX_PAGES; index++)
        has_run[index] = index < page_count && !(*pages[index].entry & NOT_EXECUTABLE);
    ram[HAS_NEW_CODE] = true;
}

static void unmap_all(void) {
    memset(ram + ROOT_TABLE, 0, PAGE / 2);
    page_count = table_count = 0;
}

static uint64_t *entry_of(uintptr_t address) {
    uint64_t *table = (uint64_t *)(ram + ROOT_TABLE);
    for (int shift = 39; shift > 12; shift -= 9) {
        uint64_t *entry = &table[address >> shift & 511];
        if (!*entry) {
            size_t offset = FREE_PAGES + table_count++ * PAGE;
            memset(ram + offset, 0, PAGE);
            *entry = (RAM + offset) | PRESENT_WRITABLE;
        }
        table = (uint64_t *)(ram + (*entry & -PAGE) - RAM);
    }
    return &table[address >> 12 & 511];
}

// Gives the guest a copy of a page, unless the process cannot read it.
static bool map(uintptr_t address, bool is_code) {
    size_t index = page_count;
    if (pwrite(file, (void *)address, PAGE, COPIES + index * PAGE) != PAGE)
        return false;
    if (has_run[index] && memcmp(ram + frame(index), original(index), PAGE) != 0)
        forget_code();
    has_run[index] |= is_code;
    memcpy(ram + frame(index), original(index), PAGE);
    pages[page_count++] = (struct page){address, entry_of(address)};
    *pages[index].entry = (RAM + frame(index)) | PRESENT_WRITABLE | (is_code ? 0 : NOT_EXECUTABLE);
    return true;
}

// Other threads may be using the rest of a page, so only the bytes that differ are written.
static void write_back(void) {
    for (size_t index = 0; index < page_count; index++) {
        if (!(*pages[index].entry & DIRTY))
            continue;
        char *to = (char *)pages[index].address, *now = ram + frame(index), *before = original(index);
        // A store to a page that is only readable must fault even if it changed nothing.
        __atomic_fetch_or((volatile char *)to, 0, __ATOMIC_RELAXED);
        for (size_t line = 0; line < PAGE; line += 64)
            if (memcmp(now + line, before + line, 64) != 0)
                for (size_t at = line; at < line + 64; at++)
                    if (now[at] != before[at])
                        to[at] = now[at];
    }
}

// The next call mostly needs the pages that the last one did, and a fault costs more than a copy.
static void map_again(void) {
    uintptr_t kept[MAX_KEPT_PAGES];
    size_t count = 0;
    if (control->last_user != getpid()) {
        control->last_user = getpid();
        page_count = 0;
        forget_code();
    }
    for (size_t index = 0; index < page_count && count < MAX_KEPT_PAGES; index++)
        if (*pages[index].entry & ACCESSED)
            kept[count++] = pages[index].address | !(*pages[index].entry & NOT_EXECUTABLE);
    unmap_all();
    for (size_t index = 0; index < count; index++)
        map(kept[index] & -PAGE, kept[index] & 1);
}

static void copy_vectors(char *to, const char *from) {
    memcpy(to + MXCSR, from + MXCSR, 4);
    memcpy(to + XMM, from + XMM, 256);
    memcpy(to + YMM, from + YMM, 256);
    to[PARTS] = (to[PARTS] & ~LOW_PARTS) | (from[PARTS] & LOW_PARTS);
}

static bool is_generated(uintptr_t address) {
    return !dladdr((void *)address, &(Dl_info){0});
}

// Returns the signal that the code has earned, or 0 if it has gone on to the host's own code.
static int run(const struct registers *guest) {
    for (;;) {
        give_turn(control, GUEST);
        if (!await_turn(control, PROCESS, PATIENCE_SECONDS))
            fail("the guest does not stop");
        uintptr_t address = *(uintptr_t *)(ram + FAULT_ADDRESS);
        if (guest->vector != PAGE_FAULT)
            return guest->vector == INVALID_OPCODE ? SIGILL : SIGSEGV;
        if (guest->error & ON_FETCH && !is_generated(address))
            return 0;
        // A page that it has as data cannot simply be added as code.
        if (page_count == MAX_PAGES || table_count + 3 > MAX_TABLES || guest->error & 1) {
            write_back();
            unmap_all();
        }
        if (!map(address & -PAGE, guest->error & ON_FETCH))
            return SIGSEGV;
    }
}

static void attach(void) {
    control = open_control(&file);
    if (!control->ram && !await_turn(control, PROCESS, PATIENCE_SECONDS))
        fail("Bochs did not start");
    ram = (char *)control + control->ram;
}

static void emulate(int number, siginfo_t *info, void *state) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    ucontext_t *context = state;
    greg_t *own = context->uc_mcontext.gregs;
    if (info->si_code <= 0 || !is_generated(own[REG_RIP])) {
        signal(number, SIG_DFL);
        raise(number);
        return;
    }
    // The guest writes to the thread's stack, so this must run on another. Returning installs it, and faults again.
    if (context->uc_stack.ss_flags & SS_DISABLE || !context->uc_stack.ss_size) {
        void *stack = mmap(NULL, SIGNAL_STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        context->uc_stack = (stack_t){.ss_sp = stack, .ss_size = SIGNAL_STACK_BYTES};
        return;
    }
    int error = errno;
    pthread_once(&once, attach);
    if (pthread_mutex_lock(&control->lock) == EOWNERDEAD)
        pthread_mutex_consistent(&control->lock);
    if (!await_turn(control, PROCESS, PATIENCE_SECONDS))
        fail("the guest is still running another process's code");

    struct registers *guest = (struct registers *)(ram + REGISTERS);
    memcpy(guest->general, own, sizeof guest->general);
    guest->rip = own[REG_RIP], guest->rsp = own[REG_RSP], guest->flags = own[REG_EFL] & 0xcd5;
    // The upper halves of the first sixteen are zero, as any instruction so far has left them. The rest hold rubbish.
    memset(ram + VECTORS + MASKS, 0xa5, VECTORS_END - MASKS);
    ram[VECTORS + PARTS] = (char)MASKS_AND_LAST_SIXTEEN;
    copy_vectors(ram + VECTORS, (char *)context->uc_mcontext.fpregs);
    map_again();
    int earned = run(guest);
    if (earned) {
        dprintf(STDERR_FILENO, "emulator: exception %lld at %#llx, where the code starts %016lx\n", guest->vector,
                guest->rip, __builtin_bswap64(*(uint64_t *)guest->rip));
        signal(earned, SIG_DFL);
        raise(earned);
    }
    write_back();
    copy_vectors((char *)context->uc_mcontext.fpregs, ram + VECTORS);
    memcpy(own, guest->general, sizeof guest->general);
    own[REG_RIP] = guest->rip, own[REG_RSP] = guest->rsp;
    pthread_mutex_unlock(&control->lock);
    errno = error;
}

__attribute__((constructor)) static void install(void) {
    sigaction(SIGILL, &(struct sigaction){.sa_sigaction = emulate, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);
}
