/* What the fuzz targets share: a scratch directory, inputs of several parts, and the subcommands. */
#ifndef ERGON_TESTS_FUZZ_HARNESS_H
#define ERGON_TESTS_FUZZ_HARNESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "cli/commands.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Stops the fuzzer with a finding. */
#define REQUIRE(condition) ((condition) ? (void)0 : __builtin_trap())

/* Otherwise libpfm4 seems not to be installed. Looking for an unknown name in its tables takes milliseconds.
 */
extern bool shows_libpfm;

/* Parts are told by a mark and not by a length, so that a mutation can lengthen one. */
#define PART_MARK "\n@@"

struct part {
    const uint8_t *data;
    size_t size;
};

/* Takes what comes before the next mark, and the mark. Returns false once `rest` is used up. */
bool part_next(struct part *rest, struct part *part);

/* Takes the first byte; 0 if there is none. */
uint8_t part_take_byte(struct part *part);

/* Empties the working directory, which is a new one under $TMPDIR. */
void scratch_clear(void);

/* Writes a file, with its directories. A path that could lead out of the working directory is passed over. */
void scratch_write(const char *path, const void *data, size_t size);

/* Runs a subcommand, whose words are separated by spaces, and returns its exit status. It must be 0 or 2, and
 * with `--format json` a success must have printed JSON. */
int run_subcommand(const struct command_spec *subcommand, const char *line);

#endif
