/* The two words that every span reads. Each has its cache lines to itself, so that no thread slows another
 * by writing to a neighbour. */
#include "probe/recorder.h"

struct padded_word recorder_generation_line = {FIRST_GENERATION};

/* ergon.h's macros test the first int, which exposes no structure's layout: two calls of an empty function in
 * a shared library took 4.5 ns. The linker may copy the variable in among the program's own, and takes its
 * size and alignment from here. */
__attribute__((visibility("default"))) _Alignas(
    LINE_PAIR_SIZE) int ergon_may_record[LINE_PAIR_SIZE / sizeof(int)] = {1};
