#include "preload/base/local.h"

__thread struct kp_local kp_local;
KP_HOT_DATA _Atomic enum kp_session_state kp_session_state;
KP_HOT_DATA bool kp_twin_wanted;
bool kp_is_late;
