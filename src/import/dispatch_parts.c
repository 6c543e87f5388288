/* Rows may come in any order and from two files, so they are sorted, and then joined into dispatches. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/warnings/codes.h"
#include "import/importer.h"

struct count *part_find_count(const struct import *import, const struct dispatch_part *part, uint32_t counter)
{
    uint32_t place = import->counters.items[counter].place;
    bool has_it = place < part->counts.count && part->counts.items[place].counter == counter;
    return has_it ? &part->counts.items[place] : NULL;
}

struct count *part_add_count(struct import *import, struct dispatch_part *part, uint32_t counter)
{
    import->counters.items[counter].place = (uint32_t)part->counts.count;
    struct count *count = VECTOR_PUSH(&part->counts);
    *count = (struct count){.counter = counter};
    return count;
}

/* It keeps its room for counts. */
static void clear_part(struct dispatch_part *part)
{
    *part = (struct dispatch_part){.counts = {part->counts.items, 0, part->counts.capacity}};
}

static void code_part(struct codec *codec, struct dispatch_part *part)
{
    CODE(codec, part->kind);
    CODE(codec, part->line);
    CODE(codec, part->stands_alone);
    CODE(codec, part->is_timed);
    CODE(codec, part->is_transfer);
    CODE(codec, part->name);
    CODE(codec, part->tid);
    CODE(codec, part->device);
    CODE(codec, part->number);
    CODE(codec, part->queue);
    CODE(codec, part->start_ns);
    CODE(codec, part->duration_ns);
    code_sparse(codec, part->details, DETAIL_COUNT);
    CODE_EACH(codec, one, &part->counts) {
        CODE(codec, one->counter);
        if (!CODE(codec, one->has_value))
            continue;
        CODE(codec, one->decimals);
        CODE(codec, one->value);
    }
}

void part_store(struct set_reader *reader)
{
    struct import *import = reader->import;
    struct dispatch_part *part = &reader->part;
    if (part->line && !import->error && !import->processes.items[part->key.major].is_copy) {
        import->scratch.count = 0;
        code_part(&(struct codec){.out = &import->scratch}, part);
        sorter_add(&import->sorter, part->key, import->scratch.items, import->scratch.count);
    }
    clear_part(part);
}

struct dispatch_part *part_start(struct set_reader *reader, enum source_kind kind, uint64_t line)
{
    part_store(reader);
    reader->part.kind = kind;
    reader->part.line = line;
    return &reader->part;
}

struct joining {
    struct import *import;
    void (*visit)(void *context, struct dispatch_part *whole);
    void *context;
    struct dispatch_part whole; /* none while its line is 0 */
    struct dispatch_part next;
};

static const char *path_of(const struct import *import, const struct dispatch_part *part)
{
    const struct file_set *set = set_of_process(import, part->key.major);
    return set->paths[part->kind] ? set->paths[part->kind] : set_path(set);
}

/* For free(). */
static char *say_at(const struct import *import, const struct dispatch_part *part, const char *what)
{
    if (part->kind != SOURCE_DATABASE)
        return warning_new(WARN_AT_LINE, path_of(import, part), part->line, what);
    return warning_new(WARN_AT_ROW, path_of(import, part), part->is_transfer ? ROCPD_COPIES : ROCPD_KERNELS,
                       (int64_t)part->line - 1, what);
}

static void warn_at(struct import *import, const struct dispatch_part *part, const char *row)
{
    char what[WARNING_SIZE];
    if (import_must_warn(import, row))
        string_set_take(&import->warnings, say_at(import, part, warning_of(what, row)));
}

static bool refuse(struct import *import, const struct dispatch_part *whole, const struct dispatch_part *part)
{
    const struct file_set *set = set_of_process(import, whole->key.major);
    AUTO_FREE char *what = heap_format(
        "its %s is also that of %s:%" PRIu64 ", which %s; files of different processes or "
        "runs need their own prefixes or folders",
        set->trace_lacks_ids ? "Correlation_Id" : "Dispatch_Id", path_of(import, whole), whole->line,
        whole->name == part->name ? "is the same kernel again" : "is another kernel");
    return import_take_error(import, warning_to_words(say_at(import, part, what)));
}

/* The trace is read last, and knows more of a dispatch. */
static void take_trace(struct dispatch_part *whole, const struct dispatch_part *trace)
{
    for (int detail = 0; detail < DETAIL_COUNT; detail++)
        whole->details[detail] = trace->details[detail] ? trace->details[detail] : whole->details[detail];
    if (trace->is_timed) {
        whole->start_ns = trace->start_ns;
        whole->duration_ns = trace->duration_ns;
    }
    whole->is_timed |= trace->is_timed;
    whole->kind = trace->kind;
    whole->line = trace->line;
}

/* In their slots' decimals. */
static void take_counts(struct import *import, struct dispatch_part *whole, const struct dispatch_part *part)
{
    VECTOR_EACH(from, &part->counts) {
        struct count *into = part_find_count(import, whole, from->counter);
        const struct counter_slot *slot = counter_slot(import, from->counter);
        if (into && slot)
            warn_at(import, part, WARN_COUNTER_REPEATED);
        into = into ? into : part_add_count(import, whole, from->counter);
        if (!slot || !from->has_value)
            continue;
        uint64_t value = 0;
        number_scale(&(struct number){.digits = from->value, .exponent = -from->decimals},
                     (int)slot->decimals, &value);
        into->value += value;
        into->has_value = true;
    }
}

static bool join(struct import *import, struct dispatch_part *whole, const struct dispatch_part *part)
{
    if (whole->name != part->name || whole->kind == SOURCE_TRACE)
        return refuse(import, whole, part);
    if (part->kind == SOURCE_TRACE)
        take_trace(whole, part);
    take_counts(import, whole, part);
    return true;
}

static void hand_over(struct joining *joining)
{
    struct dispatch_part *whole = &joining->whole;
    if (!whole->line)
        return;
    if (!whole->is_timed) {
        warn_at(joining->import, whole,
                whole->kind == SOURCE_COUNTERS ? WARN_NO_KERNEL_TRACE : WARN_TIMESTAMP_MISSING);
        whole->start_ns = 0;
        whole->duration_ns = UNTIMED_NS;
    }
    joining->visit(joining->context, whole);
}

static bool is_repeat(const struct dispatch_part *a, const struct dispatch_part *b)
{
    return a->name == b->name && a->start_ns && a->start_ns == b->start_ns &&
           a->duration_ns == b->duration_ns && a->device == b->device &&
           memcmp(a->details, b->details, sizeof a->details) == 0;
}

static bool take_part(void *context, struct sorter_key key, const uint8_t *data, size_t size)
{
    struct joining *joining = context;
    struct import *import = joining->import;
    struct dispatch_part *whole = &joining->whole;
    struct dispatch_part *part = &joining->next;
    clear_part(part);
    part->key = key;
    code_part(&(struct codec){.in = {.next = data, .end = data + size}}, part);
    bool has_same_key = whole->line && whole->key.major == key.major && whole->key.minor == key.minor;
    if (has_same_key && !part->stands_alone)
        return join(import, whole, part);
    if (has_same_key && is_repeat(whole, part))
        warn_at(import, part, WARN_ROW_REPEATED);
    hand_over(joining);
    __typeof__(whole->counts) room = {whole->counts.items, 0, whole->counts.capacity};
    *whole = *part;
    whole->counts = room;
    take_counts(import, whole, part);
    return !import->error;
}

bool parts_each(struct import *import, void (*visit)(void *context, struct dispatch_part *whole),
                void *context)
{
    struct joining joining = {.import = import, .visit = visit, .context = context};
    import_take_error(import, sorter_each(&import->sorter, take_part, &joining));
    if (!import->error)
        hand_over(&joining);
    free(joining.whole.counts.items);
    free(joining.next.counts.items);
    return !import->error;
}
