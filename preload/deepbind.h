/* A module loaded with RTLD_DEEPBIND, as Taichi's is, binds to libc and the driver ahead of any
 * preload. Its import slots are rewritten to point at us. */
#pragma once

/* Rebinds the module that holds `address`, and the libraries that were loaded along with it. */
void kp_rebind_module(const void *address);

/* A function that is too common to export, and so is replaced in some modules' imports only. */
struct kp_redirection {
    const char *name;
    void *from, *to;
    /* An address in the one module meant. With none, it is every module that is bound to `from`,
     * and that goes for those rebound later too. */
    const void *within;
};

/* `redirection` must last. */
void kp_redirect(const struct kp_redirection *redirection);
