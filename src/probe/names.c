#include "probe/names.h"

#include "probe/arena.h"
#include "probe/recorder.h"

#define UNITS_MAX (1U << 22)

/* A forked child that has no more than these writes them all, and its spans need no test. */
#define FEW_INHERITED 24

struct inherited_ids names_inherited_units;
struct inherited_ids names_inherited_paths;

struct table {
    struct intern_table ids;
    struct inherited_ids *inherited;
    const struct intern_entry *last_recorded;
};

static struct table units = {.inherited = &names_inherited_units};
static struct table paths = {.inherited = &names_inherited_paths};

static uint32_t count_of(const struct table *table)
{
    return table->ids.last ? table->ids.last->id : 0;
}

static const char *within_length(const char *name, size_t *length)
{
    *length = strnlen(name, META_TEXT_MAX + 1);
    if (*length <= META_TEXT_MAX)
        return name;
    name = "[name too long]";
    *length = strlen(name);
    return name;
}

uint32_t names_find_unit(const char *name)
{
    size_t length;
    name = within_length(name, &length);
    return intern_find(&units.ids, name, length);
}

struct intern_entry *names_unit_at(uint32_t unit)
{
    return intern_at(&units.ids, unit);
}

uint32_t names_add_unit(const char *name)
{
    if (count_of(&units) >= UNITS_MAX && !names_find_unit(name))
        name = "[too many names]";
    size_t length;
    name = within_length(name, &length);
    uint32_t id = intern_add(&units.ids, name, length);
    names_record();
    return id;
}

uint32_t names_find_path(uint32_t parent, uint32_t unit)
{
    const uint32_t key[] = {parent, unit};
    return intern_find(&paths.ids, key, sizeof key);
}

uint32_t names_unit_of_path(uint32_t path)
{
    uint32_t key[2] = {0};
    const struct intern_entry *entry = intern_at(&paths.ids, path);
    if (entry)
        memcpy(key, entry->key, sizeof key);
    return key[1];
}

uint32_t names_add_path(uint32_t parent, uint32_t unit)
{
    const uint32_t key[] = {parent, unit};
    uint32_t id = intern_add(&paths.ids, key, sizeof key);
    names_record_unit(unit);
    names_record_path(parent);
    names_record_path(id);
    names_record();
    return id;
}

static struct meta_entry describe(const struct table *table, const struct intern_entry *entry)
{
    if (table == &units)
        return (struct meta_entry){.kind = BLOCK_NAME, .name = {entry->id, entry->key}};
    uint32_t key[2];
    memcpy(key, entry->key, sizeof key);
    return (struct meta_entry){.kind = BLOCK_PATH, .path = {entry->id, key[0], key[1]}};
}

/* What fails to be written is tried again the next time. */
static void record_table(struct table *table)
{
    static struct meta_entry entries[META_NAMES_AT_ONCE];
    const struct intern_entry *next = table->last_recorded ? table->last_recorded->next : table->ids.first;
    while (next) {
        const struct intern_entry *last = next;
        size_t count = 0;
        for (size_t bytes = 0;
             next && count < ARRAY_SIZE(entries) && (bytes += next->length) <= META_TEXT_MAX;
             next = next->next)
            entries[count++] = describe(table, last = next);
        if (meta_write_names(recorder.meta, entries, count) != 0)
            return;
        table->last_recorded = last;
    }
}

void names_record(void)
{
    if (!recorder.meta)
        return;
    record_table(&units);
    record_table(&paths);
}

static void record_when_used(struct table *table)
{
    uint32_t count = count_of(table);
    _Atomic uint64_t *written = count ? arena_allocate(round_up(count, 64) / CHAR_BIT) : NULL;
    if (!written)
        return;
    table->inherited->written = written;
    atomic_thread_fence(memory_order_release);
    table->inherited->count = count;
    table->last_recorded = table->ids.last;
}

void names_start_recording(void)
{
    if (recorder.forks && count_of(&units) + count_of(&paths) > FEW_INHERITED) {
        record_when_used(&units);
        if (names_inherited_units.count)
            record_when_used(&paths);
    }
    names_record();
}

/* If the write fails, all of them are left to names_record(). */
static struct meta_entry write_inherited(struct table *table, uint32_t id)
{
    struct meta_entry entry = describe(table, intern_at(&table->ids, id));
    if (meta_write_names(recorder.meta, &entry, 1) != 0)
        table->last_recorded = NULL;
    return entry;
}

static void mark_written(struct inherited_ids *ids, uint32_t id)
{
    atomic_fetch_or(&ids->written[(id - 1) / 64], 1ULL << (id - 1) % 64);
}

void names_record_unit(uint32_t unit)
{
    if (names_unit_is_recorded(unit))
        return;
    write_inherited(&units, unit);
    mark_written(units.inherited, unit);
}

void names_record_path(uint32_t path)
{
    for (uint32_t id = path; !names_path_is_recorded(id);) {
        struct meta_entry entry = write_inherited(&paths, id);
        names_record_unit(entry.path.unit);
        id = entry.path.parent;
    }
    /* Only now, for another thread may use one as soon as it is marked. */
    for (uint32_t id = path; !names_path_is_recorded(id);
         id = describe(&paths, intern_at(&paths.ids, id)).path.parent)
        mark_written(paths.inherited, id);
}

static void forget_table(struct table *table)
{
    intern_finish_add(&table->ids);
    table->inherited->count = 0;
    table->last_recorded = NULL;
}

void names_forget_recorded(void)
{
    forget_table(&units);
    forget_table(&paths);
}
