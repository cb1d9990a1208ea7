/* Linked to the driver. Built as a program and as a plugin. */
#include "tests/programs/workload.h"

int main(void)
{
    run_workload(LINKED_DRIVER);
    return 0;
}
