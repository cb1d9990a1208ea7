#pragma once

/* Keeps the program from going on: its signal and exit handlers, and its interpreted threads. Other
 * threads cannot be told from the driver's, and stop at their next GPU call. */
void kp_twin_halt_program(void);

/* The arguments and memory that the twin holds must not reach a disk. */
void kp_twin_forbid_core_dumps(void);

_Noreturn void kp_twin_park(void);
