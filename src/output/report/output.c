#include "output/report/output.h"

#define ENTRY(function, ...) {.write = (function), __VA_ARGS__},
const struct output_format output_formats[] = {OUTPUT_FORMATS(ENTRY){0}};
