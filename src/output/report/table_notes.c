/* What a report says above and below its tables. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/containers/name_list.h"
#include "output/report/table_parts.h"

static void print_job(const struct terminal *terminal, const struct run_facts *facts)
{
    static const char *const states[RANK_STATE_COUNT] = {
        [RANK_MISSING] = "missing", [RANK_EXCLUDED] = "not profiled", [RANK_DIED] = "died"};
    size_t nodes = facts->hosts.strings.count;
    size_t count = 0;
    VECTOR_EACH(state, &facts->ranks)
        count += *state != RANK_UNKNOWN;
    AUTO_FREE char *text =
        heap_format("%zu rank%s on %zu node%s", count, plural(count), nodes, plural(nodes));
    for (enum rank_state state = 0; state < RANK_STATE_COUNT; state++) {
        AUTO_FREE char *ranks = states[state] ? facts_list_ranks(facts, state) : NULL;
        if (ranks)
            heap_append_format(&text, "; ", "%s: %s", states[state], ranks);
    }
    terminal_say(terminal, "", "%s", text);
}

static char *describe_run(const struct result *result)
{
    const struct run_facts *facts = &result->facts;
    char wall[GRID_CELL_SIZE] = "unknown";
    if (facts->wall_ns)
        readable_time(wall, (double)facts->wall_ns);
    if (facts->runs.count > 1)
        table_add_margin(wall, (double)facts->wall_ns, (double)facts->wall_margin_ns);
    if (facts->runs.count)
        return heap_format("%s: %zu run%s of %s wall time", facts->directory, facts->runs.count,
                           plural(facts->runs.count), wall);
    char *text =
        heap_format("%s: %s wall time, %" PRIu64 " span%s on %" PRIu64 " thread%s", facts->directory, wall,
                    facts->spans, plural(facts->spans), facts->threads, plural(facts->threads));
    if (facts->dispatches)
        heap_append_format(&text, ", ", "%" PRIu64 " dispatch%s", facts->dispatches,
                           facts->dispatches == 1 ? "" : "es");
    if (facts->status)
        heap_append_format(&text, ", ", "%s %" PRIu32,
                           facts->ending == ENDING_SIGNALLED ? "ended by signal" : "exit status",
                           facts->status);
    return text;
}

static void append_seconds(char **text, uint64_t ns)
{
    int decimals = 9;
    for (uint64_t rest = ns; decimals && rest % 10 == 0; rest /= 10)
        decimals--;
    heap_append_format(text, " ", "%.*f s", decimals, (double)ns / NS_PER_S);
}

char *table_describe_window(const struct query *query)
{
    if (!query_has_window(query))
        return NULL;
    char *text = heap_format("the window from");
    append_seconds(&text, query->from_ns);
    heap_append(&text, " ", query->to_ns ? "to" : "to the end");
    if (query->to_ns)
        append_seconds(&text, query->to_ns);
    return text;
}

void table_print_command(const struct terminal *terminal, const char *prefix, const struct run_facts *facts)
{
    AUTO_FREE char *line = prefix ? heap_format("%s:", prefix) : NULL;
    VECTOR_EACH(argument, &facts->command)
        heap_append(&line, " ", *argument);
    AUTO_FREE char *fitted = terminal_fit(line ? line : "(unknown command)", terminal->width);
    terminal_say(terminal, terminal->bold, "%s", fitted);
}

void table_print_header(const struct terminal *terminal, const struct result *result)
{
    const struct run_facts *facts = &result->facts;
    table_print_command(terminal, NULL, facts);

    AUTO_FREE char *run = describe_run(result);
    terminal_say(terminal, "", "%s%s", run, facts->complete ? "" : ", incomplete");
    if (facts->ranks.count)
        print_job(terminal, facts);
    if (facts->schedules.count > 1)
        terminal_say(terminal, "",
                     "The command ran %zu times. Each figure is from the first pass that measured it.",
                     facts->schedules.count);
    AUTO_FREE char *window = table_describe_window(&result->query);
    if (window)
        terminal_say(terminal, "", "Spans, figures and percentages are of %s.", window);
}

char *table_command(const struct result *result)
{
    char *command = heap_format("ergon report");
    heap_append_word(&command, result->facts.directory);
    heap_append(&command, "", result->query.typed ? result->query.typed : "");
    return command;
}

void table_print_coverage(const struct terminal *terminal, const struct result *result)
{
    for (enum coverage coverage = COVERS_THREADS; coverage < COVERS_COMMAND; coverage++) {
        AUTO_FREE char *names = NULL;
        VECTOR_EACH(metric, &result->metrics)
            if (metric->coverage == coverage)
                heap_append(&names, ", ", metric->name);
        if (names && !(result->by.divisions & BY_DEVICE))
            terminal_say(terminal, terminal->dim, "For %s, [all] covers only the %s that called ergon.",
                         names, coverage == COVERS_PROCESSES ? "processes" : "threads");
    }
}

/* Notes the methods of the figures that are shown, and names the columns that are not. */
static void explain_metrics(char **legend, const struct result *result, const bool *is_dropped,
                            bool seen[METHOD_COUNT])
{
    struct name_list dropped[2] = {{0}}; /* by whether they were measured */
    for (uint32_t place = 0; place < result->metrics.count; place++) {
        const struct metric *metric = &result->metrics.items[place];
        bool is_measured = false;
        VECTOR_EACH(line, &result->lines) {
            struct figure figure = result_figure(result, line->row, place);
            is_measured |= figure.method != METHOD_UNAVAILABLE;
            seen[figure.method] |= !is_dropped[place] && !metric->is_domain && place != result->wall &&
                                   !table_is_blank(result, line->row, &figure);
        }
        if (is_dropped[place])
            name_list_add(&dropped[is_measured], "%s", metric->name);
        else if (metric_is_ratio(metric))
            heap_append_format(legend, " ", "%s is a mean for each call.", metric->name);
        else if (metric->unit[0] && !metric->is_energy)
            heap_append_format(legend, " ", "%s is in %s.", metric->name, metric->unit);
    }
    if (dropped[true].count)
        heap_append_format(legend, " ", "0 in every row: %s.", dropped[true].text);
    if (dropped[false].count)
        heap_append_format(legend, " ", "Not measured: %s.", dropped[false].text);
}

static void explain_time_left_out(char **legend, const struct run_facts *facts)
{
    if (facts->has_time_limits && facts->recorded_ns && facts->recorded_ns < facts->wall_ns &&
        !facts->runs.count)
        heap_append_format(legend, " ", "Only %.4g s was recorded, from %.6g s after the start.",
                           (double)facts->recorded_ns / 1e9, (double)facts->start_after_ns / 1e9);
    if (facts->paused && !facts->stayed_paused)
        heap_append(legend, " ", "The program paused, and [all] leaves its pauses out.");
}

static char *write_legend(const struct result *result, const bool *dropped)
{
    const struct run_facts *facts = &result->facts;
    bool has_idle = false;
    bool has_async = false;
    VECTOR_EACH(line, &result->lines) {
        has_idle |= result->rows.items[line->row].kind == ROW_IDLE && !(result->by.divisions & BY_DEVICE);
        has_async |= table_has_async_wall(result, line->row);
    }
    char *legend = NULL;
    if (facts->runs.count)
        heap_append(&legend, " ",
                    facts->runs.count > 1
                        ? "Figures are means of a run, and +- is their 95% margin between runs."
                        : "One run gives no margins.");
    if (facts->spans || facts->dispatches)
        heap_append_format(&legend, " ", "total includes a unit's children, and self does not; %% is of %s.",
                           result->query.tree ? "total" : "self");
    if (has_idle)
        heap_append(&legend, " ", "[idle] is other threads waiting between spans; % leaves it out.");
    if (has_async)
        heap_append(&legend, " ",
                    "Async spans can overlap: total adds them up, and wall is while any was open.");
    explain_time_left_out(&legend, facts);
    if (facts->has_phase_totals)
        heap_append(&legend, " ", "The time of [all] is each process's time in the phase, added up.");
    if (result->query.by.divisions & BY_PHASE)
        heap_append(&legend, " ", "A span counts in each phase that it reaches.");
    bool seen[METHOD_COUNT] = {false};
    explain_metrics(&legend, result, dropped, seen);
    if (seen[METHOD_DERIVED])
        heap_append(&legend, " ", "CPU time is derived from the clock between readings.");
    if (seen[METHOD_ESTIMATED])
        heap_append(&legend, " ",
                    facts->runs.count ? "~ is estimated."
                                      : "~ is estimated, and +- is its 95% margin where there is one.");
    if (seen[METHOD_SAMPLED])
        heap_append(&legend, " ",
                    "~ is from stack samples, as is time off the CPU, and the CPU time of a thread that "
                    "never called ergon; +- is its 95% margin.");
    if (seen[METHOD_MODELLED])
        heap_append(&legend, " ", "The energy of a unit is modelled: it is a share of what the node drew.");
    if (facts->dropped_segments && !query_has_window(&result->query))
        heap_append(&legend, " ", "The oldest detail was dropped for --max-size; the totals are whole.");
    if (seen[METHOD_UNAVAILABLE])
        heap_append(&legend, " ", "n/a is unavailable.");
    return legend;
}

void table_print_legend(const struct terminal *terminal, const struct result *result, const bool *dropped)
{
    const struct run_facts *facts = &result->facts;
    AUTO_FREE char *legend = result_is_by_code(result) ? NULL : write_legend(result, dropped);
    if (result_is_by_code(result))
        explain_time_left_out(&legend, facts);
    if (legend)
        terminal_say(terminal, terminal->dim, "%s", legend);
    if (result_is_by_code(result) || result->hot_code)
        table_print_samples(terminal, result);
    AUTO_FREE char *command = table_command(result);
    if (result->rows_cut)
        terminal_say(terminal, terminal->dim, "%" PRIu64 " more row%s: %s", result->rows_cut,
                     plural(result->rows_cut), command);
    if (result->hot_code)
        terminal_say(terminal, terminal->dim,
                     "For every function: %s --by %sfunction; or --by line, or with --tree.", command,
                     facts->spans ? "unit," : "");
    if (result_is_by_code(result))
        return;
    if (result->query.by.divisions & BY_DEVICE && !facts->dispatches)
        terminal_say(terminal, "", "No dispatch on a device was recorded.");
    else if (!facts->spans && !facts->dispatches && !facts->stayed_paused)
        terminal_say(terminal, "",
                     query_has_window(&result->query) ? "No span was recorded in this window."
                     : facts->schedules.count && facts->schedules.items[0].is_attached
                         ? "A process that was running already has no spans. To see its units of work, start "
                           "it with 'ergon run --'."
                         : "No spans were recorded, so the counts are totals for the whole process. "
                           "To see units of work, "
                           "mark them with ergon_begin() and ergon_end() from <ergon/ergon.h> "
                           "and link with -lergon. "
                           "'ergon list' shows the runtimes that are recorded with no change.");
}
