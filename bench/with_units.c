/* A rank's work: some calls of each of 200 units. */
#include <ergon/ergon.h>

#include <stdio.h>
#include <unistd.h>

int main(void)
{
    for (int call = 0; call < 1000; call++) {
        char name[64];
        snprintf(name, sizeof name, "solver::kernel_%d", call % 200);
        ergon_id unit = ergon_name(name);
        ergon_begin(unit);
        usleep(100);
        ergon_end(unit);
    }
    return 0;
}
