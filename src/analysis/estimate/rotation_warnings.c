#include "analysis/estimate/rotation_warnings.h"

#include <stdlib.h>

#include "analysis/query/figure.h"

enum trouble {
    UNMET_IN_SEQUENCE,
    UNMET,
    GUESSED,
    DOUBTFUL,
    TROUBLE_COUNT,
};

static const char *const wordings[TROUBLE_COUNT][2] = {
    [UNMET_IN_SEQUENCE] = {"some units never met a group, so cells are empty for",
                           "the sequence can lock onto the order of the calls; "
                           "'--rotate balanced' gives every unit every group"},
    [UNMET] = {"some units had too few calls to meet every group, so cells are empty for",
               "run for longer, lower --interval, or count fewer events"},
    [GUESSED] = {"a part never met the group, and is guessed from its time, in",
                 "count the event with -e to be sure"},
    [DOUBTFUL] = {"the tail is too heavy to trust the interval of",
                  "a few calls dominate, or the counted calls took a very different time from the rest; "
                  "count the event with -e, or leave the warm-up out with ergon_pause()"},
};

static enum trouble trouble_of(const struct rows *rows, uint32_t row, uint32_t column)
{
    const struct row *about = &rows->rows.items[row];
    const struct profile_pass *pass = profile_pass_of(rows->profile, about->node);
    const struct metric *metric = &rows->profile->metrics.items[column];
    if (!pass->rotates[column] || about->kind != ROW_UNIT || about->assists ||
        about->calls == about->async_calls + about->filtered_calls)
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

static void warn_of_rows(struct profile *profile)
{
    struct rows rows;
    rows_build(&rows, profile, false);
    struct short_list lists[TROUBLE_COUNT] = {{0}};
    struct string_set named = {0};
    for (uint32_t row = 0; row < rows.rows.count; row++) {
        for (uint32_t column = 0; column < profile->metrics.count; column++) {
            enum trouble trouble = trouble_of(&rows, row, column);
            if (trouble == TROUBLE_COUNT)
                continue;
            char *label = rows_name(&rows, row, false);
            char *item =
                heap_format("%d'%.200s' (%s)", (int)trouble, label, profile->metrics.items[column].name);
            if (!string_set_find(&named, item))
                short_list_add(&lists[trouble], "%s", item + 1);
            string_set_add(&named, item);
            free(item);
            free(label);
        }
    }
    for (enum trouble trouble = 0; trouble < TROUBLE_COUNT; trouble++) {
        if (lists[trouble].text)
            profile_warn(profile, "%s %s: %s", wordings[trouble][0], lists[trouble].text,
                         wordings[trouble][1]);
        free(lists[trouble].text);
    }
    string_set_free(&named);
    rows_free(&rows);
}

static void warn_if_all_filtered(struct profile *profile)
{
    int64_t filtered = 0;
    VECTOR_EACH(node, &profile->tree.nodes) {
        if (node->calls > node->filtered_calls && (node->kind <= SPAN_PARTIAL || node->kind == SPAN_DISPATCH))
            return;
        filtered += node->kind == SPAN_DISPATCH ? 0 : node->filtered_calls;
    }
    if (filtered)
        profile_warn(profile, "no span passed the filters, so units have only their times");
}

void warn_of_rotation(struct profile *profile)
{
    warn_if_all_filtered(profile);
    if (sites_width(&profile->tree.sites))
        warn_of_rows(profile);
    VECTOR_EACH(pass, &profile->passes)
        if (pass->schedule.picks_iterations)
            profile_warn(
                profile,
                "events were counted for the chosen iterations only, and their totals cover just those; "
                "time covers every call");
}
