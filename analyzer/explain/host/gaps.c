#include "analyzer/explain/host/gaps.h"

const char *const kp_state_names[KP_STATE_COUNT] = {"unsampled", "running", "blocked", "gil", "gc"};
