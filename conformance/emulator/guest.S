// The guest's firmware, and all that it runs of its own. It enters long mode with AVX-512 on. From then on, each
// exception saves the registers in shared memory and stops, and the guest goes on with whatever is there when it resumes.

#include "guest.h"

#define ROM 0xf0000
#define AT(label) (ROM + label - start)
#define CODE 8
#define TASK 16
#define PRESENT_WRITABLE 3
#define LARGE 0x80

    .intel_syntax noprefix
start:
    .code16
boot:
    lgdt cs:[low_gdt - start]
    mov eax, 0x33                       // protected mode, with the caches and the floating-point unit on
    mov cr0, eax
    .byte 0x66, 0xea                    // a far jump
    .long AT(protected)
    .word 40

    .code32
protected:
    mov ax, 32
    mov ds, ax
    // Bochs places each block of memory when it is first touched, so this keeps them in order.
    mov eax, RAM
1:  mov dword ptr [eax], 0
    add eax, 0x1000
    cmp eax, RAM + RAM_BYTES
    jb 1b
    mov dword ptr [RAM + SIGNATURE], SIGNED_AS
    mov dword ptr [RAM + ROOT_TABLE], RAM + OWN_TABLES + PRESENT_WRITABLE
    mov dword ptr [RAM + ROOT_TABLE + 8 * 256], RAM + OWN_TABLES + PRESENT_WRITABLE
    mov dword ptr [RAM + OWN_TABLES], RAM + OWN_TABLES + 0x1000 + PRESENT_WRITABLE
    mov dword ptr [RAM + OWN_TABLES + 0x1000], LARGE + PRESENT_WRITABLE
    mov dword ptr [RAM + OWN_TABLES + 0x1008], RAM + LARGE + PRESENT_WRITABLE
    mov eax, RAM + ROOT_TABLE
    mov cr3, eax
    mov eax, 0x40620                    // OSXSAVE, OSXMMEXCPT, OSFXSR and PAE
    mov cr4, eax
    mov ecx, 0xc0000080                 // EFER: long mode, and pages that cannot be executed
    mov eax, 0x900
    xor edx, edx
    wrmsr
    mov eax, 0x80000033
    mov cr0, eax
    ljmp CODE, AT(long_mode)

    .code64
long_mode:
    xor ecx, ecx
    mov eax, 0xe7                       // XCR0: up to the mask registers and all 32 of 512 bits
    xsetbv
    lgdt [rip + high_gdt]
    lidt [rip + high_idt]
    mov ax, TASK
    ltr ax
    xor eax, eax
    mov ss, ax
    ud2

    // An entry for each exception, which makes its stack look like that of the others.
    .balign 16
entries:
    .set vector, 0
    .rept 32
    .balign 16
    .if (0x27d00 >> vector & 1) == 0
    push 0
    .endif
    push vector
    jmp stop
    .set vector, vector + 1
    .endr

stop:
    .irp register, rcx, rax, rdx, rbx, rbp, rsi, rdi, r15, r14, r13, r12, r11, r10, r9, r8
    push \register
    .endr
    movabs rbx, HIGH + RAM
    mov rax, cr2
    mov [rbx + FAULT_ADDRESS], rax
    mov eax, 0xe7
    xor edx, edx
    xsave [rbx + VECTORS]
    mov byte ptr [rbx + HAS_STOPPED], 1
    out 0xe9, al

    xrstor [rbx + VECTORS]
    mov rax, cr3
    mov cr3, rax
    btr dword ptr [rbx + HAS_NEW_CODE], 0
    jnc 1f
    invd                                // makes Bochs forget the instructions that it has decoded
1:  .irp register, r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx
    pop \register
    .endr
    add rsp, 16
    iretq

    .balign 16
idt:
    .set vector, 0
    .rept 32
    .word entries - start + 16 * vector, CODE, 0x8e01, ROM >> 16
    .quad HIGH >> 32 & 0xffffffff
    .set vector, vector + 1
    .endr
gdt:
    .quad 0, 0x00af9b000000ffff
    .word 103, task - start, 0x8900 + (ROM >> 16), 0
    .quad HIGH >> 32 & 0xffffffff
    .quad 0x00cf93000000ffff, 0x00cf9b000000ffff
task:
    .fill 36
    .quad HIGH + RAM + REGISTERS_END    // the stack for exceptions
    .fill 60
low_gdt:
    .word 47
    .long AT(gdt)
high_gdt:
    .word 47
    .quad HIGH + AT(gdt)
high_idt:
    .word 511
    .quad HIGH + AT(idt)

    .org 0xfff0
    .code16
    ljmp ROM >> 4, boot - start
    .org 0x10000
