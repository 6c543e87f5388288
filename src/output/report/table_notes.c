/* What a report says above and below its tables. */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/load/health.h"
#include "output/report/table_parts.h"

static void print_job(const struct terminal *terminal, const struct run_facts *facts)
{
    static const char *const states[RANK_STATE_COUNT] = {
        [RANK_MISSING] = "missing", [RANK_EXCLUDED] = "not profiled", [RANK_DIED] = "died"};
    size_t nodes = facts->hosts.strings.count;
    size_t count = 0;
    VECTOR_EACH(state, &facts->ranks)
        count += *state != RANK_UNKNOWN;
    char *text =
        heap_format("%zu rank%s on %zu node%s", count, count == 1 ? "" : "s", nodes, nodes == 1 ? "" : "s");
    for (enum rank_state state = 0; state < RANK_STATE_COUNT; state++) {
        char *ranks = states[state] ? health_list_ranks(facts, state) : NULL;
        if (ranks) {
            heap_append(&text, "; ", states[state]);
            heap_append(&text, ": ", ranks);
        }
        free(ranks);
    }
    terminal_say(terminal, "", text);
}

void table_print_header(const struct terminal *terminal, const struct profile *profile)
{
    const struct run_facts *facts = &profile->facts;
    char *command = NULL;
    VECTOR_EACH(argument, &facts->command)
        heap_append(&command, " ", *argument);
    terminal_say(terminal, terminal->bold,
                 terminal_fit(command ? command : "(unknown command)", terminal->width));
    free(command);

    char wall[READABLE_SIZE];
    readable_time(wall, (double)facts->wall_ns);
    char *ending = facts->ending == ENDING_SIGNALLED
                       ? heap_format(", ended by signal %" PRIu32, facts->status)
                   : facts->status ? heap_format(", exit status %" PRIu32, facts->status)
                                   : heap_copy("", 0);
    char *dispatches = facts->dispatches ? heap_format(", %" PRIu64 " dispatch%s", facts->dispatches,
                                                       facts->dispatches == 1 ? "" : "es")
                                         : heap_copy("", 0);
    terminal_say(terminal, "",
                 heap_format("%s: %s wall time, %" PRIu64 " span%s on %" PRIu64 " thread%s%s%s%s",
                             facts->directory, facts->wall_ns ? wall : "unknown", facts->spans,
                             facts->spans == 1 ? "" : "s", facts->threads, facts->threads == 1 ? "" : "s",
                             dispatches, ending, facts->complete ? "" : ", incomplete"));
    free(ending);
    free(dispatches);
    if (facts->ranks.count)
        print_job(terminal, facts);
    if (profile->passes.count > 1)
        terminal_say(
            terminal, "",
            heap_format("The command ran %zu times. Each figure is from the first pass that measured it.",
                        profile->passes.count));
}

void table_print_cut(const struct terminal *terminal, uint64_t rows_cut, const char *directory)
{
    if (rows_cut)
        terminal_say(terminal, terminal->dim,
                     heap_format("%" PRIu64 " more row%s: ergon report %s", rows_cut,
                                 rows_cut == 1 ? "" : "s", directory));
}

void table_print_coverage(const struct terminal *terminal, const struct profile *profile)
{
    char *names[2] = {NULL, NULL}; /* by whether the processes have totals */
    for (uint32_t column = COLUMN_TIME + 1; column < profile->metrics.count; column++) {
        const struct metric *metric = &profile->metrics.items[column];
        const struct profile_pass *pass = NULL;
        VECTOR_EACH(root, &profile->roots)
            if (!pass && profile_tallies(profile, root->node)[column].measured)
                pass = &profile->passes.items[root->pass];
        /* Energy, a device's counters and the program's own belong to no thread. */
        if (pass && pass->totals[column].is_from_phases && metric->sources & ~(1U << SOURCE_CALLBACK))
            heap_append(&names[pass->totals[column].known], ", ", metric->name);
    }
    for (int has_totals = 0; has_totals < 2; has_totals++) {
        if (names[has_totals] && profile->by != BY_DEVICE)
            terminal_say(terminal, terminal->dim,
                         heap_format("For %s, [all] covers only the %s that called ergon.", names[has_totals],
                                     has_totals ? "processes" : "threads"));
        free(names[has_totals]);
    }
}

void table_print_legend(const struct terminal *terminal, const struct view *view)
{
    const struct profile *profile = view->rows->profile;
    bool seen[METHOD_COUNT] = {false};
    bool has_idle = false;
    bool has_async = false;
    VECTOR_EACH(line, &view->lines) {
        has_idle |= table_leaves_out(view->rows, line->row);
        has_async |= table_has_async_wall(view->rows, line->row);
        for (uint32_t metric = 0; metric < profile->metrics.count; metric++)
            seen[rows_figure(view->rows, line->row, metric).method] |=
                !profile->metrics.items[metric].is_domain && !table_is_blank(view->rows, line->row, metric);
    }

    char *legend = NULL;
    bool has_units = profile->facts.spans || profile->facts.dispatches;
    if (has_units && profile->metrics.count > 1)
        heap_append(&legend, " ",
                    view->tree ? "Events include children."
                               : "Events are self counts: children are left out.");
    if (has_idle)
        heap_append(&legend, " ", "[idle] is other threads waiting between spans; % leaves it out.");
    if (has_async)
        heap_append(&legend, " ",
                    "Async spans can overlap: total adds them up, and wall is while any was open.");
    if (profile->passes.items[0].paused && !profile->facts.stayed_paused)
        heap_append(&legend, " ", "The program paused, and [all] leaves its pauses out.");
    if (profile->by == BY_PHASE)
        heap_append(&legend, " ",
                    "The time of [all] is each process's time in the phase, added up. A span counts in each "
                    "phase that it reaches.");
    VECTOR_EACH(metric, &profile->metrics) {
        char *sentence = metric_is_ratio(metric) ? heap_format("%s is a mean for each call.", metric->name)
                                                 : heap_format("%s is in %s.", metric->name, metric->unit);
        if (metric_is_ratio(metric) || (metric->unit[0] && !metric->is_energy))
            heap_append(&legend, " ", sentence);
        free(sentence);
    }
    if (seen[METHOD_DERIVED])
        heap_append(&legend, " ", "CPU time is derived from the clock between readings.");
    if (seen[METHOD_ESTIMATED])
        heap_append(&legend, " ", "~ is estimated, and +- is its 95% margin where there is one.");
    if (seen[METHOD_MODELLED])
        heap_append(&legend, " ", "The energy of a unit is modelled: it is a share of what the node drew.");
    if (profile->facts.dropped_segments)
        heap_append(&legend, " ", "The oldest detail was dropped for --max-size; the totals are whole.");
    if (seen[METHOD_UNAVAILABLE])
        heap_append(&legend, " ", "n/a is unavailable.");
    if (legend)
        terminal_say(terminal, terminal->dim, legend);
    table_print_cut(terminal, view->rows_cut, profile->facts.directory);
    if (profile->by == BY_DEVICE && !profile->facts.dispatches)
        terminal_say(terminal, "", heap_format("No dispatch on a device was recorded."));
    else if (!has_units && !profile->facts.stayed_paused)
        terminal_say(
            terminal, "",
            heap_format(
                "No spans were recorded, so these are totals for the whole process. To see units of work, "
                "mark them with ergon_begin() and ergon_end() from <ergon/ergon.h> and link with -lergon. "
                "'ergon list' shows the runtimes that are recorded with no change."));
}
