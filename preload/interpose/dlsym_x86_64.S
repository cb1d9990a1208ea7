/* void *dlsym(void *handle, const char *name)
 *
 * glibc takes the scope of RTLD_NEXT and RTLD_DEFAULT from its return address, so the real
 * function must be entered by a jump, with the caller's stack as it was. */
#include <cet.h>

    .text
    .globl dlsym
    .type dlsym, @function
dlsym:
    .cfi_startproc
    _CET_ENDBR
    sub $24, %rsp
    .cfi_adjust_cfa_offset 24
    mov %rdi, (%rsp)
    mov %rsi, 8(%rsp)
    call kp_route_dlsym
    mov (%rsp), %rdi
    mov 8(%rsp), %rsi
    add $24, %rsp
    .cfi_adjust_cfa_offset -24
    jmp *%rax
    .cfi_endproc
    .size dlsym, . - dlsym

    .section .note.GNU-stack, "", @progbits
