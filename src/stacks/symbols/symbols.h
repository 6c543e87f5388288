/* Gives functions and lines to addresses in binaries. Only the thread that writes samples may call these. */
#ifndef ERGON_STACKS_SYMBOLS_SYMBOLS_H
#define ERGON_STACKS_SYMBOLS_SYMBOLS_H

#include <stdbool.h>

#include "format/stacks/sample_writer.h"
#include "stacks/binaries/binary.h"

struct symbols;

/* Frames and notes on binaries go to `writer`. */
struct symbols *symbols_new(struct sample_writer *writer, bool asks_debuginfod);

/* It still writes, so call it before the writer is closed and the binaries are freed. */
void symbols_free(struct symbols *symbols);

/* Gives the ids of the frames at one of the binary's own addresses: any inlined functions, innermost first,
 * and then the real one. Returns how many, which is at least 1. They are good until the next call. */
size_t symbols_frames(struct symbols *symbols, struct binary *binary, uint64_t address,
                      const uint32_t **frames);

/* Call it once for each sample of CPU time, with its innermost frame; `binary` is NULL if that is in none.
 * This decides whose lines are worth reading, and whose lack of names is worth a warning. */
void symbols_count_sample(struct symbols *symbols, struct binary *binary, uint64_t address,
                          uint64_t weight_ns);

/* Unmaps its files, until they are needed again. */
void symbols_close_binary(struct symbols *symbols, struct binary *binary);

#endif
