/* Rows may come in any order and from two files, so they are sorted, and then joined into dispatches. */
#include <inttypes.h>
#include <stdlib.h>

#include "cli/import/import.h"
#include "format/builder.h"

void piece_start(struct piece *piece, const struct reading_of_set *reading, enum source_kind kind)
{
    *piece = (struct piece){.kind = kind, .line = reading->table.line};
}

static void code_piece(struct codec *codec, struct piece *piece)
{
    struct dispatch *dispatch = &piece->dispatch;
    CODE(codec, piece->kind);
    CODE(codec, piece->line);
    CODE(codec, piece->stands_alone);
    CODE(codec, piece->is_timed);
    CODE(codec, piece->name);
    code_sparse(codec, piece->group, GROUP_WORDS);
    CODE(codec, piece->wanted);
    CODE(codec, dispatch->owner_tid);
    CODE(codec, dispatch->device);
    CODE(codec, dispatch->number);
    CODE(codec, dispatch->queue);
    CODE(codec, dispatch->start_ns);
    CODE(codec, dispatch->duration_ns);
    code_sparse(codec, dispatch->details, DETAIL_COUNT);
    for (uint64_t events = CODE(codec, dispatch->events); events; events &= events - 1) {
        CODE(codec, dispatch->counts[__builtin_ctzll(events)]);
        CODE(codec, piece->decimals[__builtin_ctzll(events)]);
    }
}

void piece_store(struct import *import, struct piece *piece)
{
    if (!piece->line)
        return;
    import->scratch.count = 0;
    code_piece(&(struct codec){.out = &import->scratch}, piece);
    sorter_add(&import->sorter, piece->key, import->scratch.items, import->scratch.count);
}

struct joining {
    struct import *import;
    void (*visit)(void *context, struct piece *whole);
    void *context;
    struct piece whole; /* none while its line is 0 */
};

/* For free(). */
static char *say_at(const struct import *import, const struct piece *piece, const char *what)
{
    return heap_format("%s:%" PRIu64 ": %s", set_of_process(import, piece->key.major)->paths[piece->kind],
                       piece->line, what);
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
        set->trace_lacks_ids ? "Correlation_Id" : "Dispatch_Id", set->paths[whole->kind], whole->line,
        whole->name == piece->name ? "is the same kernel again" : "is another kernel");
    import_fail(import, say_at(import, piece, what));
    free(what);
    return false;
}

/* The trace is read last, and knows more of a dispatch. */
static void take_trace(struct piece *whole, const struct piece *trace)
{
    struct dispatch *into = &whole->dispatch;
    for (int detail = 0; detail < DETAIL_COUNT; detail++)
        into->details[detail] =
            trace->dispatch.details[detail] ? trace->dispatch.details[detail] : into->details[detail];
    if (trace->is_timed) {
        into->start_ns = trace->dispatch.start_ns;
        into->duration_ns = trace->dispatch.duration_ns;
    }
    whole->is_timed |= trace->is_timed;
    whole->kind = trace->kind;
    whole->line = trace->line;
}

static bool join(struct import *import, struct piece *whole, const struct piece *piece)
{
    if (whole->name != piece->name || whole->kind == SOURCE_TRACE)
        return refuse(import, whole, piece);
    if (piece->kind == SOURCE_TRACE)
        take_trace(whole, piece);
    if (whole->wanted & piece->wanted)
        warn_at(import, piece,
                "this dispatch has that counter twice; such rows are added up, as instances are");
    for (int word = 0; word < GROUP_WORDS; word++)
        whole->group[word] |= piece->group[word];
    whole->wanted |= piece->wanted;
    whole->dispatch.events |= piece->dispatch.events;
    for (uint64_t events = piece->dispatch.events; events; events &= events - 1)
        whole->dispatch.counts[__builtin_ctzll(events)] += piece->dispatch.counts[__builtin_ctzll(events)];
    return true;
}

static void hand_over(struct joining *joining)
{
    struct piece *whole = &joining->whole;
    if (!whole->line)
        return;
    if (!whole->is_timed) {
        warn_at(joining->import, whole,
                "this dispatch has no timestamps, so the report has no times. "
                "rocprofv3's --kernel-trace records them");
        whole->dispatch.start_ns = 0;
        whole->dispatch.duration_ns = UNTIMED_NS;
    }
    joining->visit(joining->context, whole);
}

static bool is_repeat(const struct piece *a, const struct piece *b)
{
    const struct dispatch *x = &a->dispatch;
    const struct dispatch *y = &b->dispatch;
    return a->name == b->name && x->start_ns && x->start_ns == y->start_ns &&
           x->duration_ns == y->duration_ns && x->device == y->device &&
           memcmp(x->details, y->details, sizeof x->details) == 0;
}

static bool take_piece(void *context, struct sorter_key key, const uint8_t *data, size_t size)
{
    struct joining *joining = context;
    struct import *import = joining->import;
    struct piece *whole = &joining->whole;
    struct piece piece = {.key = key};
    code_piece(&(struct codec){.in = {.next = data, .end = data + size}}, &piece);
    for (uint64_t events = piece.dispatch.events; events; events &= events - 1) {
        int slot = __builtin_ctzll(events);
        struct number count = {.digits = piece.dispatch.counts[slot], .exponent = -piece.decimals[slot]};
        number_scale(&count, (int)import->slots.items[slot].decimals, &piece.dispatch.counts[slot]);
    }
    bool has_same_key = whole->line && whole->key.major == key.major && whole->key.minor == key.minor;
    if (has_same_key && !piece.stands_alone)
        return join(import, whole, &piece);
    if (has_same_key && is_repeat(whole, &piece))
        warn_at(import, &piece, "this row repeats an earlier one; both are counted");
    hand_over(joining);
    *whole = piece;
    return !import->error;
}

bool pieces_each(struct import *import, void (*visit)(void *context, struct piece *whole), void *context)
{
    struct joining joining = {.import = import, .visit = visit, .context = context};
    import_fail(import, sorter_each(&import->sorter, take_piece, &joining));
    if (!import->error)
        hand_over(&joining);
    return !import->error;
}
