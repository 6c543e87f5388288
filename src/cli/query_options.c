#include "cli/query_options.h"

#include "analysis/query/query.h"
#include "base/log.h"
#include "format/read/reader.h"

bool take_dimensions(const struct option_spec *option, const char *text, void *field, char *cause)
{
    struct grouping *by = field;
    AUTO_FREE char *list = heap_copy(text, SIZE_MAX);
    int choice = 0;
    for (char *rest = list; rest && choice >= 0;) {
        choice = option_choose(option, strsep(&rest, ","), cause);
        if (choice >= 0)
            grouping_add(by, &dimensions[choice]);
    }
    if (by->divisions & BY_CODE && by->divisions & BY_DEVICE)
        return option_refuse(cause, "stack samples are of threads, so a device has no functions or lines");
    return choice >= 0;
}

#define FIELD(member) OPTION_FIELD(struct query, member)
const struct option_spec row_options[] = {
    {"by", 0, "LIST", "what a row is, if not a unit, as one or more of these joined by commas", VALUE_LIST,
     FIELD(by), OPTION_CHOICES_IN(dimensions, name), .parse = take_dimensions},
    {"filter", 0, "REGEX", "keep the units, paths, functions or lines that match", VALUE_FILTER,
     FIELD(include), .may_be_empty = true},
    {"exclude", 0, "REGEX", "leave out those that match", VALUE_FILTER, FIELD(exclude), .may_be_empty = true},
    {0},
};

const struct option_spec window_options[] = {
    {"from", 0, "SECONDS", "leave out what ran before this time, from the start of the command; 500ms is 0.5",
     VALUE_TIME, FIELD(from_ns), .most = WINDOW_NS_MAX, .unit = NS_PER_S},
    {"to", 0, "SECONDS", "leave out what ran after this time", VALUE_TIME, FIELD(to_ns),
     .most = WINDOW_NS_MAX, .unit = NS_PER_S},
    {0},
};

bool window_is_sound(const struct command_line *line, uint64_t from_ns, uint64_t to_ns)
{
    if (!options_typed(line, "to") || to_ns > from_ns)
        return true;
    log_message("--to must be later than --from, which is 0 unless given");
    return false;
}

char *choose_run(const struct command_line *line)
{
    char **operands = line->operands;
    if (line->operand_count > 1) {
        log_message("%s takes one run, but got both '%s' and '%s'", line->words[0], operands[0], operands[1]);
        return NULL;
    }
    char *directory = operands[0] ? heap_format("%s", operands[0]) : run_find_newest();
    if (!directory)
        log_message("there is no run here or in " LAYOUT_DEFAULT_PARENT
                    "/; name its directory, or make one with 'ergon run'");
    return directory;
}
