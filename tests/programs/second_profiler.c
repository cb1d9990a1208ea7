/* Asks for CUPTI once kprobe has it, and prints the answer. */
#include "tests/programs/workload.h"

#include <cupti_callbacks.h>

int main(void)
{
    CUpti_SubscriberHandle subscriber;
    CHECK(cuInit(0));
    for (int attempt = 0; attempt < 2; attempt++)
        printf("%d\n",
               cuptiSubscribe(&subscriber, (CUpti_CallbackFunc)(void (*)(void))getpid, NULL));
    return 0;
}
