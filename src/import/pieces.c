/* Rows may come in any order and from two files, so they are sorted, and then joined into dispatches. */
#include <inttypes.h>
#include <stdlib.h>

#include "format/record/builder.h"
#include "import/import.h"

struct count *piece_find_count(const struct import *import, const struct piece *piece, uint32_t counter)
{
    uint32_t place = import->counters.items[counter].place;
    bool has_it = place < piece->counts.count && piece->counts.items[place].counter == counter;
    return has_it ? &piece->counts.items[place] : NULL;
}

struct count *piece_add_count(struct import *import, struct piece *piece, uint32_t counter)
{
    import->counters.items[counter].place = (uint32_t)piece->counts.count;
    struct count *count = VECTOR_PUSH(&piece->counts);
    *count = (struct count){.counter = counter};
    return count;
}

/* It keeps its room for counts. */
static void clear_piece(struct piece *piece)
{
    *piece = (struct piece){.counts = {piece->counts.items, 0, piece->counts.capacity}};
}

static void code_piece(struct codec *codec, struct piece *piece)
{
    CODE(codec, piece->kind);
    CODE(codec, piece->line);
    CODE(codec, piece->stands_alone);
    CODE(codec, piece->is_timed);
    CODE(codec, piece->is_transfer);
    CODE(codec, piece->name);
    CODE(codec, piece->tid);
    CODE(codec, piece->device);
    CODE(codec, piece->number);
    CODE(codec, piece->queue);
    CODE(codec, piece->start_ns);
    CODE(codec, piece->duration_ns);
    code_sparse(codec, piece->details, DETAIL_COUNT);
    CODE_EACH(codec, one, &piece->counts) {
        CODE(codec, one->counter);
        if (!CODE(codec, one->has_value))
            continue;
        CODE(codec, one->decimals);
        CODE(codec, one->value);
    }
}

void piece_store(struct reading_of_set *reading)
{
    struct import *import = reading->import;
    struct piece *piece = &reading->piece;
    if (piece->line && !import->error && !import->processes.items[piece->key.major].is_copy) {
        import->scratch.count = 0;
        code_piece(&(struct codec){.out = &import->scratch}, piece);
        sorter_add(&import->sorter, piece->key, import->scratch.items, import->scratch.count);
    }
    clear_piece(piece);
}

struct piece *piece_start(struct reading_of_set *reading, enum source_kind kind, uint64_t line)
{
    piece_store(reading);
    reading->piece.kind = kind;
    reading->piece.line = line;
    return &reading->piece;
}

struct joining {
    struct import *import;
    void (*visit)(void *context, struct piece *whole);
    void *context;
    struct piece whole; /* none while its line is 0 */
    struct piece next;
};

static const char *path_of(const struct import *import, const struct piece *piece)
{
    const struct file_set *set = set_of_process(import, piece->key.major);
    return set->paths[piece->kind] ? set->paths[piece->kind] : set_path(set);
}

/* For free(). */
static char *say_at(const struct import *import, const struct piece *piece, const char *what)
{
    if (piece->kind != SOURCE_DATABASE)
        return heap_format("%s:%" PRIu64 ": %s", path_of(import, piece), piece->line, what);
    return heap_format("%s: %s, id %" PRIu64 ": %s", path_of(import, piece),
                       piece->is_transfer ? ROCPD_COPIES : ROCPD_KERNELS, piece->line - 1, what);
}

static void warn_at(struct import *import, const struct piece *piece, const char *what)
{
    if (!string_set_find(&import->warned_of, what))
        import_warn(import, what, say_at(import, piece, what));
}

static bool refuse(struct import *import, const struct piece *whole, const struct piece *piece)
{
    const struct file_set *set = set_of_process(import, whole->key.major);
    char *what = heap_format(
        "its %s is also that of %s:%" PRIu64 ", which %s; files of different processes or "
        "runs need their own prefixes or folders",
        set->trace_lacks_ids ? "Correlation_Id" : "Dispatch_Id", path_of(import, whole), whole->line,
        whole->name == piece->name ? "is the same kernel again" : "is another kernel");
    import_fail(import, say_at(import, piece, what));
    free(what);
    return false;
}

/* The trace is read last, and knows more of a dispatch. */
static void take_trace(struct piece *whole, const struct piece *trace)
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
static void take_counts(struct import *import, struct piece *whole, const struct piece *piece)
{
    VECTOR_EACH(from, &piece->counts) {
        struct count *into = piece_find_count(import, whole, from->counter);
        const struct counter_slot *slot = counter_slot(import, from->counter);
        if (into && slot)
            warn_at(import, piece,
                    "this dispatch has that counter twice; such rows are added up, as instances are");
        into = into ? into : piece_add_count(import, whole, from->counter);
        if (!slot || !from->has_value)
            continue;
        uint64_t value = 0;
        number_scale(&(struct number){.digits = from->value, .exponent = -from->decimals},
                     (int)slot->decimals, &value);
        into->value += value;
        into->has_value = true;
    }
}

static bool join(struct import *import, struct piece *whole, const struct piece *piece)
{
    if (whole->name != piece->name || whole->kind == SOURCE_TRACE)
        return refuse(import, whole, piece);
    if (piece->kind == SOURCE_TRACE)
        take_trace(whole, piece);
    take_counts(import, whole, piece);
    return true;
}

static void hand_over(struct joining *joining)
{
    struct piece *whole = &joining->whole;
    if (!whole->line)
        return;
    if (!whole->is_timed) {
        warn_at(joining->import, whole,
                whole->kind == SOURCE_COUNTERS
                    ? "this dispatch has no timestamps, so it has no time; rocprofv3's --kernel-trace "
                      "records them"
                    : "this dispatch has no timestamps, or only one, so it is a call with no time");
        whole->start_ns = 0;
        whole->duration_ns = UNTIMED_NS;
    }
    joining->visit(joining->context, whole);
}

static bool is_repeat(const struct piece *a, const struct piece *b)
{
    return a->name == b->name && a->start_ns && a->start_ns == b->start_ns &&
           a->duration_ns == b->duration_ns && a->device == b->device &&
           memcmp(a->details, b->details, sizeof a->details) == 0;
}

static bool take_piece(void *context, struct sorter_key key, const uint8_t *data, size_t size)
{
    struct joining *joining = context;
    struct import *import = joining->import;
    struct piece *whole = &joining->whole;
    struct piece *piece = &joining->next;
    clear_piece(piece);
    piece->key = key;
    code_piece(&(struct codec){.in = {.next = data, .end = data + size}}, piece);
    bool has_same_key = whole->line && whole->key.major == key.major && whole->key.minor == key.minor;
    if (has_same_key && !piece->stands_alone)
        return join(import, whole, piece);
    if (has_same_key && is_repeat(whole, piece))
        warn_at(import, piece, "this row repeats an earlier one; both are counted");
    hand_over(joining);
    __typeof__(whole->counts) room = {whole->counts.items, 0, whole->counts.capacity};
    *whole = *piece;
    whole->counts = room;
    take_counts(import, whole, piece);
    return !import->error;
}

bool pieces_each(struct import *import, void (*visit)(void *context, struct piece *whole), void *context)
{
    struct joining joining = {.import = import, .visit = visit, .context = context};
    import_fail(import, sorter_each(&import->sorter, take_piece, &joining));
    if (!import->error)
        hand_over(&joining);
    free(joining.whole.counts.items);
    free(joining.next.counts.items);
    return !import->error;
}
