/* Turns stretches into the observations that rotated events are estimated from. */
#include "analysis/fold/fold_state.h"
#include "analysis/fold/observations.h"

static uint64_t observed_of(const struct fold *fold, enum column_code code)
{
    uint32_t column = fold_find_column(fold, code);
    return column ? fold->cursor.thread.columns[column].observed : 0;
}

void observe_add(struct fold *fold, uint32_t site, uint64_t count, uint64_t longest_busy_ns)
{
    const struct sites *sites = &fold->sums->tree.sites;
    const struct open_thread *thread = &fold->cursor.thread;
    uint64_t time_ns = thread->columns[COLUMN_TIME].observed;
    uint64_t enabled_ns = observed_of(fold, CODE_OF_ENABLED);
    uint64_t missed_ns = observed_of(fold, CODE_OF_MISSED);
    uint64_t notable_ns = thread->cpu_column == COLUMN_TIME ? PREEMPTION_NS : NS_PER_MS;
    struct observations *of_site = sites_observations(sites, site);
    THREAD_EACH_COLUMN(column, &fold->cursor) {
        if (!column->rotated)
            continue;
        struct observations *seen = &of_site[sites_place(sites, (uint32_t)(column - thread->columns))];
        if (!column->is_observed) {
            observations_add_unmeasured(seen, count, time_ns);
            seen->longest_unmeasured_ns =
                max_u64(seen->longest_unmeasured_ns, longest_busy_ns < notable_ns ? 0 : longest_busy_ns);
            continue;
        }
        observations_add_measured(seen, count, column->observed, time_ns, thread->draw,
                                  fold->cursor.process->schedule.interval);
        seen->longest_measured_ns = max_u64(seen->longest_measured_ns, longest_busy_ns);
        seen->enabled_ns += enabled_ns;
        seen->missed_ns += missed_ns;
    }
}

void observe_stretch(struct cursor *cursor, const struct open_span *span, const struct open_span *child)
{
    struct fold *fold = fold_of(cursor);
    struct site site = {span->node, span->last_child, child ? child->node : 0};
    observe_add(fold, sites_number(&fold->sums->tree.sites, site), 1,
                cursor->thread.columns[cursor->thread.cpu_column].observed);
}
