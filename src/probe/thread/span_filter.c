#include "probe/thread/span_filter.h"

#include <stdlib.h>

#include "base/text/demangle.h"
#include "base/text/filter.h"
#include "base/warnings/codes.h"
#include "probe/names.h"
#include "probe/thread/span_observer.h"

/* A unit's word holds its calls so far, in the whole process, under these. */
#define DECIDED (1ULL << 63)
#define EXCLUDED (1ULL << 62)
#define CALLS (OBSERVER_WANTS - 1)

static struct {
    _Atomic bool is_ready;
    struct filter *include;
    struct filter *exclude;
    char error[FILTER_ERROR_SIZE];
} filters;

static struct filter *compile(const char *pattern)
{
    char error[FILTER_ERROR_SIZE];
    struct filter *filter = pattern[0] ? filter_compile(pattern, error, sizeof error) : NULL;
    /* PCRE2 allocates at its first match. */
    if (filter)
        filter_matches(filter, "");
    else if (pattern[0])
        memcpy(filters.error, error, sizeof error);
    return filter;
}

void span_filter_prepare(void)
{
    filters.include = compile(recorder.plan.include);
    filters.exclude = compile(recorder.plan.exclude);
    atomic_store(&filters.is_ready, true);
}

struct verdict {
    const char *name;
    bool keeps;
};

static void judge(void *context)
{
    struct verdict *verdict = context;
    verdict->keeps = filter_keeps(filters.include, filters.exclude, verdict->name);
    if (filters.error[0])
        recorder_warn(WARN_FILTER_IGNORED, filters.error);
    filters.error[0] = '\0';
}

static bool excludes(const char *name)
{
    /* Loading a C++ runtime could put the wrong one in the way of the program's. */
    char *readable = demangle(name, false);
    struct verdict verdict = {.name = readable ? readable : name};
    recorder_run_locked(judge, &verdict);
    if (readable) /* even free(NULL) may take a lock that the caller holds */
        free(readable);
    return !verdict.keeps;
}

bool span_filter_keeps(struct thread *thread, uint32_t unit)
{
    struct intern_entry *entry = names_unit_at(unit);
    if (!entry)
        return true;
    uint64_t word = atomic_load_explicit(&entry->word, memory_order_relaxed);
    if (!(word & DECIDED) && atomic_load(&filters.is_ready)) {
        thread->worked = true;
        word = DECIDED | (excludes(entry->key) ? EXCLUDED : 0);
        atomic_fetch_or(&entry->word, word);
    }
    if (word & EXCLUDED)
        return false;
    const struct range_list *iterations = &recorder.plan.iterations;
    return !iterations->count || range_list_has(iterations, (atomic_fetch_add(&entry->word, 1) & CALLS) + 1);
}
