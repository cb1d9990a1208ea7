/* A process whose main thread has called pthread_exit ends with its last thread. libc counts ours
 * among them, so they have to notice when no other is left. */
#pragma once

/* A thread of ours counts itself, with 1 once it runs and -1 before it ends. */
void kp_count_own_thread(int change);

/* If only our threads are left, begins the exit that libc would have made without them. */
void kp_exit_if_deserted(void);
