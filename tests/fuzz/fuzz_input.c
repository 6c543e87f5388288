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

    struct input input = {name, .prints_notices = true, .check_output = placeholders_check};
    bool read = input_read(&input, &(struct plan_settings){0});
    REQUIRE(!read || input.jobs.count);
    const char *output = read ? input.jobs.items[0].values.output : NULL;
    if (output)
        free(placeholders_expand(output, (char *[]){"./program", "an argument", NULL}, &(struct job){0}));
    input_free(&input);
    return 0;
}
