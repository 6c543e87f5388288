/* CSV import. The input's first byte picks the options, and each part is a file, whose first byte picks its
 * name. Whatever is imported must make a sound run. */
#include <stdlib.h>
#include <unistd.h>

#include "analysis/load/load.h"
#include "cli/commands.h"
#include "harness.h"

static const char *const commands[] = {
    "import -o run in",
    "import -o run --op-type --decimal-mark comma in",
    "import -o run -e A,SQ_*,aic* --decimal-mark point in",
};

static const char *const names[] = {
    "in/7_counter_collection.csv",
    "in/7_kernel_trace.csv",
    "in/7_agent_info.csv",
    "in/op_summary_1.csv",
    "in/pmc_1/8_counter_collection.csv",
    "in/pmc_2/8_counter_collection.csv",
    "in/b/pmc_2/counter_collection.csv",
    "in/other.tsv",
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct part rest = {data, size};
    const char *command = commands[part_take_byte(&rest) % ARRAY_SIZE(commands)];
    scratch_clear();
    for (struct part part; part_next(&rest, &part);) {
        const char *name = names[part_take_byte(&part) % ARRAY_SIZE(names)];
        scratch_write(name, part.data, part.size);
    }
    if (run_subcommand(&command_import, command) != 0) {
        REQUIRE(access("run", F_OK) != 0);
        return 0;
    }
    struct profile profile;
    REQUIRE(!profile_load(&profile, "run", &(struct query){0}));
    REQUIRE(profile.facts.complete && profile.facts.dispatches);
    profile_free(&profile);
    REQUIRE(run_subcommand(&command_report, "report run --by device --format json") == 0);
    return 0;
}
