/* Input files. The input's first byte picks the file's extension. It stops before the plan, which would make
 * the directories that a file names; fuzz_events.c goes on from there. */
#include <stdlib.h>

#include "harness.h"
#include "job/placeholders.h"
#include "plan/input/input.h"

static const char *const names[] = {"in.yaml", "in.json", "in.txt", "in"};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct part file = {data, size};
    const char *name = names[part_take_byte(&file) % ARRAY_SIZE(names)];
    scratch_clear();
    scratch_write(name, file.data, file.size);

    struct input input = {0};
    bool read = input_read(&input, name, &(struct run_values){0});
    REQUIRE(!read || input.jobs.count);
    const char *output = input.whole_run.of[OPTION_OUTPUT];
    if (read && output)
        free(placeholders_expand(output, (char *[]){"./program", "an argument", NULL}, &(struct job){0}));
    input_free(&input);
    return 0;
}
