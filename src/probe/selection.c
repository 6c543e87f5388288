#include "probe/selection.h"

#include <stdlib.h>

#include "base/demangle.h"
#include "events/filter.h"
#include "probe/names.h"

/* A unit's word holds its calls so far, in the whole process, under these two. */
#define DECIDED (1ULL << 63)
#define EXCLUDED (1ULL << 62)

/* This runs once a name, so the pattern is not kept: no lock guards it, and no leak checker finds it. */
static bool matches(const char *pattern, const char *name, bool otherwise)
{
    if (!pattern[0])
        return otherwise;
    char error[256];
    struct filter *filter = filter_compile(pattern, error, sizeof error);
    if (filter) {
        bool found = filter_matches(filter, name);
        filter_free(filter);
        return found;
    }
    sigset_t saved;
    recorder_lock(&saved);
    recorder_warn("a filter was ignored: %s", error);
    recorder_unlock(&saved);
    return otherwise;
}

static bool excludes(const char *name)
{
    /* Loading a C++ runtime could put the wrong one in the way of the program's. */
    char *readable = demangle(name, false);
    name = readable ? readable : name;
    bool excluded =
        !matches(recorder.plan.include, name, true) || matches(recorder.plan.exclude, name, false);
    free(readable);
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
           iterations_contain(iterations, (atomic_fetch_add(&entry->word, 1) & ~DECIDED) + 1);
}
