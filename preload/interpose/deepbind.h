/* A module loaded with RTLD_DEEPBIND, as Taichi's is, binds to libc and the driver ahead of any
 * preload. Its import slots are rewritten to point at us. */
#pragma once

/* Rebinds the module that holds `address`, and the libraries that were loaded along with it. */
void kp_rebind_module(const void *address);

/* Rebinds what is already bound past us in the modules that were loaded since the last time. */
void kp_rebind_new_modules(void);
