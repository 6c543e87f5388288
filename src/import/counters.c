/* The counters that the files have, those of them that are chosen, and their scales. */
#include <fnmatch.h>
#include <math.h>

#include "base/containers/name_list.h"
#include "base/text/suggest.h"
#include "devices/core/aggregation.h"
#include "import/importer.h"

/* A total must fit 63 bits, also when it is estimated from one group of many. */
#define SUM_COMFORTABLE 0x1p57
#define SUM_MAX 0x1p63

/* The mean of whole numbers is not whole. */
#define RATIO_DECIMALS_LEAST 3

static bool matches(const char *pattern, const char *name)
{
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

uint32_t counter_number(struct import *import, const char *name)
{
    uint32_t number = string_set_add(&import->counter_names, name);
    if (number == import->counters.count)
        VECTOR_PUSH(&import->counters)->name = import->counter_names.strings.items[number];
    return number;
}

static void choose(struct set_reader *reader, struct counter *counter)
{
    struct import *import = reader->import;
    const char *name = counter->name;
    counter->is_used = true;
    bool is_chosen = !import->options->patterns.strings.count;
    VECTOR_EACH(pattern, &import->options->patterns.strings)
        is_chosen |= matches(*pattern, name);
    if (is_chosen && import->slots.count == EVENTS_MAX) {
        import_fail(import,
                    "%s: %.100s is one counter more than the %d that a run holds; choose some with -e, "
                    "which takes names and patterns such as 'SQ_*'",
                    reader->table.path ? reader->table.path : set_path(reader->set), name, EVENTS_MAX);
    } else if (is_chosen) {
        *VECTOR_PUSH(&import->slots) = (struct counter_slot){.name = name};
        counter->slot_plus_one = (uint32_t)import->slots.count;
    }
}

struct count *counter_add_count(struct set_reader *reader, uint32_t number)
{
    struct counter *counter = &reader->import->counters.items[number];
    if (!counter->is_used)
        choose(reader, counter);
    reader->set->has_counts = true;
    return part_add_count(reader->import, &reader->part, number);
}

/* With as few decimals as hold it. */
bool counter_set_value(struct import *import, struct count *count, const struct number *number)
{
    int decimals = number->exponent < 0 ? (int)min_u64((uint64_t)-number->exponent, META_DECIMALS_MAX) : 0;
    while (!number_scale(number, decimals, &count->value))
        if (!decimals--)
            return false;
    for (; decimals && count->value % 10 == 0; decimals--)
        count->value /= 10;
    count->has_value = true;
    count->decimals = (uint8_t)decimals;
    struct counter_slot *slot = counter_slot(import, count->counter);
    slot->decimals = (uint32_t)max_u64(slot->decimals, count->decimals);
    slot->sum += (double)count->value / (decimals ? pow(10, decimals) : 1);
    return true;
}

static void check_pattern(struct import *import, const char *pattern)
{
    struct suggestion suggestion = {.typed = pattern};
    struct name_list known = {0};
    VECTOR_EACH(counter, &import->counters) {
        if (!counter->is_used)
            continue;
        if (matches(pattern, counter->name))
            return;
        suggest_offer(&suggestion, counter->name);
        name_list_add(&known, "%s", counter->name);
    }
    if (suggestion.nearest[0])
        import_fail(import, "-e: the files have no counter '%s'; did you mean '%s'?", pattern,
                    suggestion.nearest);
    else
        import_fail(import, "-e: the files have no counter '%s'; they have %s", pattern,
                    known.count ? known.text : "none");
}

bool counters_finish(struct import *import)
{
    VECTOR_EACH(pattern, &import->options->patterns.strings)
        check_pattern(import, *pattern);
    VECTOR_EACH(slot, &import->slots) {
        slot->is_ratio = import->counters.items[counter_number(import, slot->name)].is_ratio ||
                         name_is_of_ratio(slot->name);
        if (slot->is_ratio)
            slot->decimals = (uint32_t)max_u64(slot->decimals, RATIO_DECIMALS_LEAST);
        while (slot->decimals && slot->sum * pow(10, slot->decimals) > SUM_COMFORTABLE)
            slot->decimals--;
        if (slot->sum >= SUM_MAX)
            import_fail(import,
                        "the values of %s add up to more than a run holds; leave it out by "
                        "choosing the others with -e",
                        slot->name);
    }
    return !import->error;
}
