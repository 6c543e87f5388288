#include "probe/names.h"

#include "probe/recorder.h"

#define UNITS_MAX (1U << 22)

static struct intern_table units;
static struct intern_table paths;
static const struct intern_entry *last_recorded_unit;
static const struct intern_entry *last_recorded_path;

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
    return intern_find(&units, name, length);
}

struct intern_entry *names_unit_at(uint32_t unit)
{
    return intern_at(&units, unit);
}

uint32_t names_add_unit(const char *name)
{
    if (units.last && units.last->id >= UNITS_MAX && !names_find_unit(name))
        name = "[too many names]";
    size_t length;
    name = within_length(name, &length);
    uint32_t id = intern_add(&units, name, length);
    names_record();
    return id;
}

uint32_t names_find_path(uint32_t parent, uint32_t unit)
{
    const uint32_t key[] = {parent, unit};
    return intern_find(&paths, key, sizeof key);
}

uint32_t names_unit_of_path(uint32_t path)
{
    uint32_t key[2] = {0};
    const struct intern_entry *entry = intern_at(&paths, path);
    if (entry)
        memcpy(key, entry->key, sizeof key);
    return key[1];
}

uint32_t names_add_path(uint32_t parent, uint32_t unit)
{
    const uint32_t key[] = {parent, unit};
    uint32_t id = intern_add(&paths, key, sizeof key);
    names_record();
    return id;
}

static struct meta_entry describe(const struct intern_table *table, const struct intern_entry *entry)
{
    if (table == &units)
        return (struct meta_entry){.kind = BLOCK_NAME, .name = {entry->id, entry->key}};
    uint32_t key[2];
    memcpy(key, entry->key, sizeof key);
    return (struct meta_entry){.kind = BLOCK_PATH, .path = {entry->id, key[0], key[1]}};
}

/* What fails to be written is tried again the next time. */
static void record_table(const struct intern_table *table, const struct intern_entry **last_recorded)
{
    for (const struct intern_entry *entry = *last_recorded ? (*last_recorded)->next : table->first; entry;
         entry = entry->next) {
        struct meta_entry description = describe(table, entry);
        if (meta_write(recorder.meta, &description) != 0)
            return;
        *last_recorded = entry;
    }
}

void names_record(void)
{
    if (!recorder.meta)
        return;
    record_table(&units, &last_recorded_unit);
    record_table(&paths, &last_recorded_path);
}

void names_forget_recorded(void)
{
    intern_finish_add(&units);
    intern_finish_add(&paths);
    last_recorded_unit = NULL;
    last_recorded_path = NULL;
}
