/* Records how managed memory's pages move, for a few steps after the program first allocates some.
 *
 * While the driver reports them, migrations take half as long again. So the watch ends as soon as a
 * pattern can show, and never comes back: a CUPTI that was attached again reports none anyway.
 */
#pragma once

#include "cupti/library.h"

void kp_migrations_want(void);

/* For the thread that has closed the gate. */
void kp_migrations_switch(bool timing);

void kp_migrations_add(const CUpti_Activity *record);
