#include "output/output.h"

const struct output_format output_formats[] = {
    {"table", table_write, .draws_trees = true},
    {"csv", csv_write, .draws_trees = false},
    {"json", json_write, .holds_warnings = true},
    {"mmtk", mmtk_write, .ignores_grouping = true},
    {0},
};
