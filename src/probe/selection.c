#include "probe/selection.h"

#include "events/filter.h"
#include "probe/msprof_library.h"
#include "probe/names.h"
#include "probe/stream.h"

/* A unit's word holds its calls so far, in the whole process, under these. */
#define DECIDED (1ULL << 63)
#define EXCLUDED (1ULL << 62)
#define MSPROF_DECIDED (1ULL << 61)
#define MSPROF_RUN (1ULL << 60)
#define CALLS (MSPROF_RUN - 1)

static bool excludes(const char *name)
{
    char error[FILTER_ERROR_SIZE];
    bool excluded = filter_excludes(recorder.plan.include, recorder.plan.exclude, name, error);
    if (error[0]) {
        sigset_t saved;
        recorder_lock(&saved);
        recorder_warn("a filter was ignored: %s", error);
        recorder_unlock(&saved);
    }
    return excluded;
}

bool selection_takes(struct thread *thread, uint32_t unit)
{
    struct intern_entry *entry = names_unit_at(unit);
    if (!entry)
        return true;
    uint64_t word = atomic_load_explicit(&entry->word, memory_order_relaxed);
    if (!(word & DECIDED)) {
        thread->worked = true;
        word = DECIDED | (excludes(entry->key) ? EXCLUDED : 0);
        atomic_fetch_or(&entry->word, word);
    }
    if (word & EXCLUDED)
        return false;
    const struct iterations *iterations = &recorder.plan.iterations;
    return !iterations->count ||
           iterations_contain(iterations, (atomic_fetch_add(&entry->word, 1) & CALLS) + 1);
}

bool selection_is_msprof_run(struct thread *thread, uint32_t unit)
{
    const char *pattern = recorder.plan.msprof.spans;
    struct intern_entry *entry = names_unit_at(unit);
    if (!entry || !pattern[0] || strcmp(pattern, MSPROF_NO_SPANS) == 0)
        return false;
    uint64_t word = atomic_load_explicit(&entry->word, memory_order_relaxed);
    if (!(word & MSPROF_DECIDED)) {
        stream_begin_work(thread);
        char error[FILTER_ERROR_SIZE];
        word = MSPROF_DECIDED | (filter_excludes("", pattern, entry->key, error) ? MSPROF_RUN : 0);
        atomic_fetch_or(&entry->word, word);
        if (error[0])
            msprof_warn("--msprof-spans (ERGON_MSPROF_SPANS) was ignored: %s", error);
    }
    return word & MSPROF_RUN;
}
