#include "output/compare/diff_page.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/containers/name_list.h"
#include "output/compare/formats.h"

static void list_change(struct name_list *list, const struct compared_metric *metric,
                        const struct change *change, const char *name)
{
    char size[GRID_CELL_SIZE];
    diff_cell(size, metric->about, change, change->mean[SIDE_BASE] > 0 ? DIFF_PERCENT : DIFF_CHANGE);
    name_list_add(list, "%.200s (%s)", name, size);
}

/* The rows that have given a gate its outcome: the wall time, the highlights, the rest. */
static struct name_list list_causes(const struct comparison *comparison, const struct compared_metric *gated)
{
    struct name_list list = {0};
    const struct change *wall = comparison_wall(comparison);
    if (wall && wall->gated_by == gated && wall->outcome == gated->outcome)
        list_change(&list, gated, wall, "the wall time");
    for (int is_highlight = 1; is_highlight >= 0; is_highlight--)
        VECTOR_EACH(change, &gated->changes)
            if (change != wall && change->outcome == gated->outcome && change->is_highlight == is_highlight) {
                AUTO_FREE char *name = change_name_for(change, &list);
                list_change(&list, gated, change, name);
            }
    return list;
}

/* It says "passed" only if every gate did, so that a search of a log for the word is not misled. */
static char *describe_pass(const struct comparison *comparison, const struct compared_metric *gated)
{
    size_t negligible = gated->outcomes[OUTCOME_NEGLIGIBLE];
    size_t parallel = gated->outcomes[OUTCOME_PARALLEL];
    char *text =
        heap_format("%s%s rose by at most %g%% in %zu of %zu row%s",
                    comparison->outcome == OUTCOME_PASS ? "gate passed: " : "", gated->about->name,
                    gated->gate->percent, gated->outcomes[OUTCOME_PASS], gated->gated, plural(gated->gated));
    if (parallel)
        heap_append_format(&text, "; ", "%zu rose because more runs in parallel", parallel);
    if (negligible)
        heap_append_format(&text, "; ", "%zu more, each under %g%% of the whole, stayed within the noise",
                           negligible, 100 * NEGLIGIBLE_SHARE);
    return text;
}

char *diff_describe_gate(const struct comparison *comparison, const struct compared_metric *gated)
{
    if (gated->outcome == OUTCOME_PASS)
        return describe_pass(comparison, gated);
    struct name_list causes = list_causes(comparison, gated);
    AUTO_FREE char *rows = heap_format("in %zu of %zu row%s: %s", gated->outcomes[gated->outcome],
                                       gated->gated, plural(gated->gated), causes.text);
    if (gated->outcome == OUTCOME_FAIL)
        return heap_format("gate FAILED: %s rose significantly, and by more than %g%%, %s",
                           gated->about->name, gated->gate->percent, rows);
    return heap_format("gate inconclusive: %s rose by more than %g%%, but within the noise, %s; record "
                       "about %" PRIu64 " runs a side to settle it",
                       gated->about->name, gated->gate->percent, rows, gated->runs_needed);
}

static char *describe_wall(const struct comparison *comparison)
{
    static const char *const words[] = {
        [CHANGE_NONE] = "is within the noise", [CHANGE_RISE] = "rose", [CHANGE_FALL] = "fell"};
    const struct change *wall = comparison_wall(comparison);
    if (!wall)
        return heap_format("wall time was not recorded on both sides");
    char cells[DIFF_CELL_COUNT][GRID_CELL_SIZE];
    for (enum diff_cell cell = 0; cell < DIFF_CELL_COUNT; cell++)
        diff_cell(cells[cell], comparison_metric(comparison, WALL_METRIC)->about, wall, cell);
    return heap_format("wall time %s: %s -> %s, %s (%s%s)", words[wall->verdict], cells[DIFF_BASE],
                       cells[DIFF_NEW], cells[wall->mean[SIDE_BASE] > 0 ? DIFF_PERCENT : DIFF_CHANGE],
                       wall->low < wall->high ? "95% interval " : "", cells[DIFF_INTERVAL]);
}

static void add_verdicts(struct diff_page *page, const struct comparison *comparison)
{
    for (enum outcome outcome = OUTCOME_FAIL; outcome >= OUTCOME_PASS; outcome--)
        VECTOR_EACH(metric, &comparison->metrics)
            if (metric->outcome == outcome)
                string_set_take(&page->verdicts, diff_describe_gate(comparison, metric));
    string_set_take(&page->verdicts, describe_wall(comparison));
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const struct series *series = comparison->sides[side];
        heap_append_format(&page->sides, "; ", "%s: %s, %" PRIu64 " run%s%s", side_names[side],
                           series->directory, series->runs, plural(series->runs),
                           series->table.facts.complete ? "" : ", incomplete");
    }
    AUTO_FREE char *window = table_describe_window(&comparison->sides[SIDE_BASE]->table.query);
    if (window)
        heap_append_format(&page->sides, "; ", "every figure is of %s", window);
}

static void add_section(struct diff_page *page, struct diff_section section)
{
    if (section.lines.count)
        *VECTOR_PUSH(&page->sections) = section;
}

static void add_sections(struct diff_page *page, const struct comparison *comparison)
{
    bool is_brief = comparison->options->is_brief;
    page->heading = result_full_heading(&comparison->sides[SIDE_BASE]->table);
    struct diff_section whole = {"the whole command", .name_heading = "metric"};
    VECTOR_EACH(metric, &comparison->metrics) {
        struct diff_section units = {metric->about->name, .name_heading = page->heading};
        VECTOR_EACH(change, &metric->changes) {
            if (!metric_is_shown(metric) ||
                !(is_brief ? change->is_highlight : change_is_shown(comparison, metric, change)))
                continue;
            if (is_brief && change->kind == ROW_ALL)
                *VECTOR_PUSH(&whole.lines) =
                    (struct diff_line){heap_copy(metric->about->name, SIZE_MAX), metric->about, change};
            else
                *VECTOR_PUSH(&units.lines) =
                    (struct diff_line){result_full_name(change->table, change->row), metric->about, change};
        }
        add_section(page, units);
    }
    add_section(page, whole);
}

static char *write_legend(const struct diff_page *page, const struct comparison *comparison)
{
    bool seen[METHOD_COUNT] = {false};
    bool has_parallel = false;
    size_t shown = 0;
    size_t rows = 0;
    VECTOR_EACH(section, &page->sections) {
        shown += section->lines.count;
        VECTOR_EACH(line, &section->lines) {
            seen[line->change->method] = true;
            has_parallel |= line->change->outcome == OUTCOME_PARALLEL;
        }
    }
    VECTOR_EACH(metric, &comparison->metrics)
        rows += metric_is_shown(metric) ? metric->changes.count : 0;
    char *legend =
        heap_format("Figures are means of a run, %s children. A verdict allows for the number of units "
                    "tested, and an interval does not; - is within the noise.",
                    comparison->options->of_self ? "without" : "with");
    if (has_parallel)
        heap_append(&legend, " ",
                    "parallel: the time rose with the number of threads or async spans at work.");
    if (comparison->sides[SIDE_BASE]->runs == 1 || comparison->sides[SIDE_NEW]->runs == 1)
        heap_append(&legend, " ", "A single run is weak evidence.");
    if (seen[METHOD_ESTIMATED])
        heap_append(&legend, " ", "~ is estimated.");
    if (seen[METHOD_SAMPLED])
        heap_append(&legend, " ", "~ is from stack samples.");
    if (seen[METHOD_MODELLED])
        heap_append(&legend, " ", "The energy of a unit is modelled.");
    if (seen[METHOD_UNAVAILABLE])
        heap_append(&legend, " ", "n/a is unavailable.");
    if (shown < rows && comparison->options->top)
        heap_append(&legend, " ", "--top has left out smaller changes.");
    else if (shown < rows)
        heap_append_format(&legend, " ", "--all shows all %zu rows.", rows);
    return legend;
}

void diff_page_build(struct diff_page *page, const struct comparison *comparison)
{
    *page = (struct diff_page){0};
    add_verdicts(page, comparison);
    add_sections(page, comparison);
    page->legend = write_legend(page, comparison);
}

void diff_page_free(struct diff_page *page)
{
    string_set_free(&page->verdicts);
    free(page->sides);
    free(page->heading);
    VECTOR_EACH(section, &page->sections) {
        VECTOR_EACH(line, &section->lines)
            free(line->name);
        free(section->lines.items);
    }
    free(page->sections.items);
    free(page->legend);
}
