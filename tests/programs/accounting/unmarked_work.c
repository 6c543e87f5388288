/* Takes 5,000 page faults and uses 100 ms of CPU time, without libergon. */
#include "work.h"

int main(void)
{
    take_faults(5000);
    use_cpu(100);
    return 0;
}
