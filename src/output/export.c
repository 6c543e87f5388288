#include "output/export.h"

const struct export_format export_formats[] = {
    {"rocprof-csv", rocprof_write},
    {0},
};
