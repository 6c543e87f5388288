#include <ergon/ergon.h>

#include "chain.h"

void chain(char **files)
{
    ergon_id unit = ergon_name(UNIT);
    ergon_begin(unit);
    if (files[0])
        follow(files);
    ergon_end(unit);
}
