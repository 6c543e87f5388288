#include "output/export/export.h"

#define ENTRY(function, ...) {.write = (function), __VA_ARGS__},
const struct export_format export_formats[] = {EXPORT_FORMATS(ENTRY){0}};
