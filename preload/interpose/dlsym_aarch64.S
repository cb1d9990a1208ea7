/* void *dlsym(void *handle, const char *name)
 *
 * glibc takes the scope of RTLD_NEXT and RTLD_DEFAULT from its return address, so the real
 * function must be entered by a jump, with the caller's link register as it was. The jump goes
 * through x16, which a landing pad for calls accepts. */

    .text
    .globl dlsym
    .type dlsym, %function
dlsym:
    .cfi_startproc
    stp x29, x30, [sp, #-32]!
    .cfi_def_cfa_offset 32
    .cfi_offset x29, -32
    .cfi_offset x30, -24
    mov x29, sp
    stp x0, x1, [sp, #16]
    bl kp_route_dlsym
    mov x16, x0
    ldp x0, x1, [sp, #16]
    ldp x29, x30, [sp], #32
    .cfi_restore x29
    .cfi_restore x30
    .cfi_def_cfa_offset 0
    br x16
    .cfi_endproc
    .size dlsym, . - dlsym

    .section .note.GNU-stack, "", %progbits
