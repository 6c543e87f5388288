/* The name of a row. No two rows get the same one, whatever their units are called. */
#include "analysis/query/result.h"

#define MARK_STARTS "\\;["

typedef VECTOR(char) characters;

const char *row_state_suffix(enum row_state state)
{
    return state == SPANS_OPEN ? " [open]" : state == SPANS_PARTIAL ? " [partial]" : "";
}

static const char *row_kind_name(enum row_kind kind)
{
    return kind == ROW_ALL ? ALL_KEY : kind == ROW_IDLE ? "[idle]" : OUTSIDE_KEY;
}

static void add_text(characters *out, const char *text, size_t length)
{
    memcpy(VECTOR_RESERVE(out, out->count + length) + out->count, text, length);
    out->count += length;
}

/* Whether what follows, after any backslashes, would be taken for one of ergon's own marks. */
static bool leads_to_mark(const char *name, const char *rest, bool in_path, bool before_separator)
{
    bool at_start = rest == name;
    bool after_space = !at_start && rest[-1] == ' ';

    const char *mark = rest + strspn(rest, "\\");
    if (in_path && (*mark == ';' || (!*mark && before_separator)))
        return true;
    for (enum row_kind kind = ROW_OUTSIDE; at_start && kind <= ROW_ALL; kind++)
        if (strcmp(mark, row_kind_name(kind)) == 0)
            return true;
    return after_space && (strcmp(mark, "[open]") == 0 || strcmp(mark, "[partial]") == 0);
}

static void add_name(characters *out, const char *name, bool in_path, bool before_separator)
{
    for (const char *rest = name; *rest;) {
        if (strchr(MARK_STARTS, *rest) && leads_to_mark(name, rest, in_path, before_separator))
            *VECTOR_PUSH(out) = '\\';
        size_t length = 1 + strcspn(rest + 1, MARK_STARTS);
        add_text(out, rest, length);
        rest += length;
    }
}

char *path_name(const char *const *units, size_t count, bool whole_path, enum row_state state)
{
    characters out = {0};
    while (count--) {
        add_name(&out, units[count], whole_path, count);
        const char *end = count ? ";" : row_state_suffix(state);
        add_text(&out, end, strlen(end));
    }
    *VECTOR_PUSH(&out) = '\0';
    return out.items;
}

char *result_name(const struct result *result, uint32_t row, bool whole_path)
{
    const struct result_row *about = &result->rows.items[row];
    if (about->kind != ROW_UNIT)
        return heap_copy(row_kind_name(about->kind), SIZE_MAX);

    whole_path &= result_is_by_path(result);
    const struct path_step *step = &result->steps.items[about->step];
    uint32_t count = whole_path ? step->depth : 1;
    if (count == 1 && about->state == SPANS_ENDED && !strpbrk(step->unit, MARK_STARTS))
        return heap_copy(step->unit, SIZE_MAX);
    AUTO_FREE const char **units = heap_zeroed(count, sizeof *units);
    for (uint32_t i = 0; i < count; i++, step = &result->steps.items[step->caller])
        units[i] = step->unit;
    return path_name(units, count, whole_path, about->state);
}

char *result_after_keys(const struct result *result, uint32_t group, const char *name)
{
    const char *const *keys = result->groups.items[group].keys;
    char *full = NULL;
    for (uint32_t place = 0; place < result->by.count && keys[place]; place++)
        heap_append(&full, ", ", keys[place]);
    heap_append(&full, ": ", name);
    return full;
}

char *result_full_name(const struct result *result, uint32_t row)
{
    AUTO_FREE char *name = result_name(result, row, true);
    return result_after_keys(result, result->rows.items[row].group, name);
}

char *result_full_heading(const struct result *result)
{
    char *heading = NULL;
    for (uint32_t place = 0; place < result->by.count; place++)
        heap_append(&heading, ", ", result->by.keyed[place]->name);
    heap_append(&heading, ": ",
                result->query.tree && !result_is_by_code(result) ? "unit" : grouping_row_name(&result->by));
    return heading;
}
