#include "output/export.h"

const struct export_format export_formats[] = {
    {"perfetto", perfetto_write, .is_timeline = true}, {"chrome", chrome_write, .is_timeline = true},
    {"folded", folded_write, .takes_metric = true},    {"html", .write = html_write},
    {"rocprof-csv", .write = rocprof_write},           {0},
};
