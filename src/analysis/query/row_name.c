/* The name of a row. No two rows get the same one, whatever their units are called. */
#include <stdlib.h>

#include "analysis/query/rows.h"

typedef VECTOR(char) characters;

static const char *const kind_suffixes[SPAN_KIND_COUNT] = {
    [SPAN_OPEN] = " [open]",
    [SPAN_ASYNC_OPEN] = " [open]",
    [SPAN_PARTIAL] = " [partial]",
};

const char *name_suffix(enum span_kind kind)
{
    return kind_suffixes[kind] ? kind_suffixes[kind] : "";
}

const char *row_kind_name(enum row_kind kind)
{
    return kind == ROW_ALL ? "[all]" : kind == ROW_IDLE ? "[idle]" : "[outside]";
}

static void add_text(characters *label, const char *text)
{
    while (*text)
        *VECTOR_PUSH(label) = *text++;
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

static void add_name(characters *label, const char *name, bool in_path, bool before_separator)
{
    for (const char *rest = name; *rest; rest++) {
        if ((*rest == '\\' || *rest == ';' || *rest == '[') &&
            leads_to_mark(name, rest, in_path, before_separator))
            *VECTOR_PUSH(label) = '\\';
        *VECTOR_PUSH(label) = *rest;
    }
}

char *rows_name(const struct rows *rows, uint32_t row, bool whole_path)
{
    const struct profile *profile = rows->profile;
    const struct row *about = &rows->rows.items[row];
    if (about->kind != ROW_UNIT)
        return heap_copy(row_kind_name(about->kind), SIZE_MAX);

    const struct node *node = &profile->tree.nodes.items[about->node];
    uint32_t count = whole_path ? node->depth : 1;
    const char *name = profile->units.strings.items[node->unit];
    if (count == 1 && !kind_suffixes[node->kind] && !strpbrk(name, "\\;["))
        return heap_copy(name, SIZE_MAX);
    const char **names = heap_zeroed(count, sizeof *names);
    const struct node *step = node;
    for (uint32_t i = count; i--; step = &profile->tree.nodes.items[step->parent])
        names[i] = profile->units.strings.items[step->unit];

    characters label = {0};
    for (uint32_t i = 0; i < count; i++) {
        add_name(&label, names[i], whole_path, i + 1 < count);
        add_text(&label, i + 1 < count ? ";" : name_suffix(node->kind));
    }
    *VECTOR_PUSH(&label) = '\0';
    free(names);
    return label.items;
}
