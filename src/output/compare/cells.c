/* The cells of a comparison's tables. */
#include "output/compare/diff_page.h"

#include <math.h>

const struct grid_column diff_columns[DIFF_CELL_COUNT] = {
    {"calls", .need = GRID_NEEDED},      {"base", .need = GRID_NEEDED},
    {"new", .need = GRID_OPTIONAL},      {"change", .need = GRID_NEEDED},
    {"%", .need = GRID_NEEDED},          {"95% interval", .need = GRID_NEEDED},
    {"self change", .need = GRID_EXTRA}, {"verdict", .need = GRID_NEEDED},
};

/* `cost` is in the metric's own units, not its steps. */
static void cell_value(char text[READABLE_SIZE], const struct metric *metric, double cost)
{
    if (isfinite(cost))
        table_value(text, metric, cost * pow(10, metric->decimals));
    else
        snprintf(text, READABLE_SIZE, "n/a");
}

static void write_signed(char *text, const struct metric *metric, double cost)
{
    char size[READABLE_SIZE];
    cell_value(size, metric, fabs(cost));
    text_copy(stpcpy(text, cost > 0 ? "+" : cost < 0 ? "-" : ""), READABLE_SIZE, size);
}

static void append_percent(char *text, const char *before, double cost, double base)
{
    double percent = 100 * cost / base;
    if (fabs(percent) >= 1e6)
        text_append(text, GRID_CELL_SIZE, before, "%+.0e%%", percent);
    else
        text_append(text, GRID_CELL_SIZE, before, percent == 0 ? "%.*f%%" : "%+.*f%%", fabs(percent) < 99.95,
                    percent);
}

static void write_interval(char *text, const struct metric *metric, const struct change *change)
{
    double base = change->mean[SIDE_BASE];
    char margin[READABLE_SIZE];
    cell_value(margin, metric, change->high - change->difference);
    if (!change->evidence) {
        snprintf(text, GRID_CELL_SIZE, "n/a");
    } else if (change->low == change->high) {
        snprintf(text, GRID_CELL_SIZE, "no variance");
    } else if (base > 0) {
        append_percent(text, "", change->low, base);
        append_percent(text, " to ", change->high, base);
    } else {
        snprintf(text, GRID_CELL_SIZE, "+-%.20s", margin);
    }
}

static void write_calls(char *text, const struct change *change)
{
    char calls[SIDE_COUNT][READABLE_SIZE];
    for (enum side side = 0; side < SIDE_COUNT; side++)
        table_value(calls[side], &(struct metric){.generic = ""}, change->calls[side]);
    if (change->calls[SIDE_BASE] == change->calls[SIDE_NEW])
        text_copy(text, GRID_CELL_SIZE, calls[SIDE_BASE]);
    else
        snprintf(text, GRID_CELL_SIZE, "%.10s -> %.10s", calls[SIDE_BASE], calls[SIDE_NEW]);
}

static const char *verdict_word(const struct change *change)
{
    static const char *const words[] = {"unknown", "-", "rose", "fell"};
    static const char *const of_gate[OUTCOME_COUNT] = {
        [OUTCOME_PARALLEL] = "parallel", [OUTCOME_INCONCLUSIVE] = "inconclusive", [OUTCOME_FAIL] = "FAILS"};
    if (!change->units[SIDE_BASE] || !change->units[SIDE_NEW])
        return change->units[SIDE_NEW] ? "new" : "vanished";
    return of_gate[change->outcome] ? of_gate[change->outcome] : words[change->verdict];
}

void diff_cell(char text[GRID_CELL_SIZE], const struct metric *metric, const struct change *change,
               enum diff_cell cell)
{
    text[0] = '\0';
    if (cell == DIFF_CALLS && change->kind == ROW_UNIT && !result_is_by_code(change->table)) {
        write_calls(text, change);
    } else if (cell == DIFF_BASE || cell == DIFF_NEW) {
        char value[READABLE_SIZE];
        cell_value(value, metric, change->mean[cell == DIFF_NEW]);
        table_mark(text, change->method ? change->method : METHOD_EXACT, value);
    } else if (cell == DIFF_CHANGE) {
        write_signed(text, metric, change->difference);
    } else if (cell == DIFF_PERCENT && change->mean[SIDE_BASE] > 0 && !isnan(change->difference)) {
        append_percent(text, "", change->difference, change->mean[SIDE_BASE]);
    } else if (cell == DIFF_INTERVAL) {
        write_interval(text, metric, change);
    } else if (cell == DIFF_SELF && change->kind != ROW_ALL) {
        write_signed(text, metric, change->self_difference);
    } else if (cell == DIFF_VERDICT) {
        text_copy(text, GRID_CELL_SIZE, verdict_word(change));
    }
}
