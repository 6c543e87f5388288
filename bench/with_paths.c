/* with_paths UNITS DEPTH: one span of each of so many units, nested so deep. */
#include <ergon/ergon.h>

#include <stdio.h>
#include <stdlib.h>

static ergon_id unit_of(long number)
{
    char name[64];
    snprintf(name, sizeof name, "solver::kernel_%ld", number);
    return ergon_name(name);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long units = strtol(argv[1], NULL, 10);
    long depth = strtol(argv[2], NULL, 10);
    for (long first = 0; first < units; first += depth) {
        for (long level = 0; level < depth; level++)
            ergon_begin(unit_of(first + level));
        for (long level = depth; level--;)
            ergon_end(unit_of(first + level));
    }
    return 0;
}
