/* Says where rotation and filters have left a figure empty, narrow or in doubt. */
#include "analysis/query/rows.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"

enum trouble {
    UNMET_IN_SEQUENCE,
    UNMET,
    GUESSED,
    DOUBTFUL,
    TROUBLE_COUNT,
};

static const char *const warning_rows[TROUBLE_COUNT] = {
    [UNMET_IN_SEQUENCE] = WARN_GROUP_MISSED_BY_SEQUENCE,
    [UNMET] = WARN_TOO_FEW_CALLS,
    [GUESSED] = WARN_COUNT_GUESSED,
    [DOUBTFUL] = WARN_HEAVY_TAIL,
};

static enum trouble trouble_of(const struct rows *rows, uint32_t row, uint32_t column)
{
    const struct row *about = rows_at(rows, row);
    const struct profile_pass *pass = rows_pass(rows, about);
    const struct metric *metric = &rows->profile->metrics.items[column];
    if (!pass->rotates[column] || about->shown.kind != ROW_UNIT || about->assists ||
        about->shown.calls == about->shown.async_calls + about->shown.filtered_calls)
        return TROUBLE_COUNT;
    /* Nothing that it ran on counts the event. */
    if (!(rows_estimate(rows, row, column)->total.time_ns > 0))
        return TROUBLE_COUNT;
    struct figure figure = rows_figure(rows, row, column);
    if (!figure.measured && !metric->on_some_devices)
        return pass->schedule.in_sequence ? UNMET_IN_SEQUENCE : UNMET;
    if (figure.method == METHOD_ESTIMATED && estimate_has_guesses(&rows_estimate(rows, row, column)->total))
        return GUESSED;
    return figure.doubtful ? DOUBTFUL : TROUBLE_COUNT;
}

static void warn_of_rows(struct string_set *warnings, const struct profile *profile)
{
    struct rows rows;
    rows_build(&rows, profile, false, false);
    struct name_list lists[TROUBLE_COUNT] = {{0}};
    struct string_set named = {0};
    for (uint32_t row = 0; row < rows.rows.count; row++) {
        for (uint32_t column = 0; column < profile->metrics.count; column++) {
            enum trouble trouble = trouble_of(&rows, row, column);
            if (trouble == TROUBLE_COUNT)
                continue;
            const struct node *node = &profile->tree.nodes.items[rows_at(&rows, row)->node];
            AUTO_FREE char *item = heap_format(
                "%d'%.200s%s' (%s)", (int)trouble, profile->units.strings.items[node->unit],
                row_state_suffix(rows_at(&rows, row)->shown.state), profile->metrics.items[column].name);
            if (!string_set_find(&named, item))
                name_list_add(&lists[trouble], "%s", item + 1);
            string_set_add(&named, item);
        }
    }
    for (enum trouble trouble = 0; trouble < TROUBLE_COUNT; trouble++)
        if (lists[trouble].count)
            warnings_add(warnings, warning_rows[trouble], lists[trouble].text);
    string_set_free(&named);
    rows_free(&rows);
}

static void warn_if_all_filtered(struct string_set *warnings, const struct profile *profile)
{
    int64_t filtered = 0;
    VECTOR_EACH(node, &profile->tree.nodes) {
        if (node->calls > node->filtered_calls && (node->kind <= SPAN_PARTIAL || node->kind == SPAN_DISPATCH))
            return;
        filtered += node->kind == SPAN_DISPATCH ? 0 : node->filtered_calls;
    }
    if (filtered)
        warnings_add(warnings, WARN_ALL_FILTERED);
}

void warn_of_rotation(struct string_set *warnings, const struct profile *profile)
{
    warn_if_all_filtered(warnings, profile);
    if (sites_width(&profile->tree.sites))
        warn_of_rows(warnings, profile);
    VECTOR_EACH(pass, &profile->passes)
        if (pass->schedule.picks_iterations)
            warnings_add(warnings, WARN_CHOSEN_ITERATIONS_ONLY);
}
