#include "output/grid.h"

#include <stdlib.h>
#include <string.h>

#define GAP 2
#define HEADING_LINES 3
#define NAME_WIDTH_WANTED 24
#define NAME_WIDTH_LEAST 8
#define NAME_WIDTH_MOST 1000

struct placed_column {
    size_t index;
    int width;
    char *heading[HEADING_LINES]; /* the last is the lowest, and those that it does not need are empty */
};

static int min_int(int a, int b)
{
    return a < b ? a : b;
}

static int max_int(int a, int b)
{
    return a > b ? a : b;
}

/* Returns the hyphen or space after which a heading is best broken in two, or NULL. */
static const char *best_break(const char *heading)
{
    const char *best = NULL;
    int length = (int)strlen(heading);
    for (const char *mark = heading; (mark = strpbrk(mark, "-_ ,")); mark++)
        if (!best ||
            abs(2 * (int)(mark - heading) + 1 - length) < abs(2 * (int)(best - heading) + 1 - length))
            best = mark;
    return best;
}

/* Line by line, since a line's cells lie together in memory. */
static void measure_cells(struct grid *grid)
{
    for (size_t line = 0; line < grid->lines.count; line++)
        VECTOR_EACH(column, &grid->columns) {
            if (column->need == GRID_NEVER)
                continue;
            char text[GRID_CELL_SIZE];
            grid->cell(grid->context, line, (size_t)(column - grid->columns.items), text);
            column->cell_width = max_int(column->cell_width, (int)strlen(text));
        }
}

/* A column with no text in any cell gets no width. */
static struct placed_column place(const struct grid *grid, size_t index, bool two_lines, int widest)
{
    struct placed_column column = {index, .width = grid->columns.items[index].cell_width};
    if (grid->lines.count && !column.width)
        return column;
    const char *heading = grid->columns.items[index].heading;
    const char *above = grid->columns.items[index].above ? grid->columns.items[index].above : "";
    const char *mark = two_lines && (int)strlen(heading) > column.width ? best_break(heading) : NULL;
    AUTO_FREE char *upper = mark ? heap_copy(heading, (size_t)(mark - heading) + (*mark != ' ')) : NULL;
    const char *lines[HEADING_LINES] = {mark ? above : "", mark ? upper : above, mark ? mark + 1 : heading};
    for (int i = 0; i < HEADING_LINES; i++) {
        column.heading[i] = terminal_fit(lines[i], widest);
        column.width = max_int(column.width, terminal_text_width(column.heading[i]));
    }
    return column;
}

static void print_padded(const struct terminal *terminal, const char *text, int width, bool right)
{
    int padding = max_int(width - terminal_text_width(text), 0);
    fprintf(terminal->stream, "%*s%s%*s", right ? padding : 0, "", text, right ? 0 : padding, "");
}

static void print_headings(const struct grid *grid, const struct terminal *terminal,
                           const struct placed_column *columns, size_t count, int name_width)
{
    for (int level = 0; level < HEADING_LINES; level++) {
        size_t used = count;
        while (used && !columns[used - 1].heading[level][0])
            used--;
        if (!used)
            continue;
        fputs(terminal->bold, terminal->stream);
        print_padded(terminal, level == HEADING_LINES - 1 ? grid->name_heading : "", name_width, false);
        for (size_t i = 0; i < used; i++)
            print_padded(terminal, columns[i].heading[level], GAP + columns[i].width, true);
        fprintf(terminal->stream, "%s\n", terminal->plain);
    }
}

static bool has_only_zeros(const struct grid *grid, size_t line, const struct placed_column *columns,
                           size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char text[GRID_CELL_SIZE];
        grid->cell(grid->context, line, columns[i].index, text);
        if (text[0] && strcmp(text, "0") != 0)
            return false;
    }
    return true;
}

static void print_panel(const struct grid *grid, const struct terminal *terminal,
                        const struct placed_column *columns, size_t count, int name_width, bool is_first)
{
    print_headings(grid, terminal, columns, count, name_width);
    for (size_t line = 0; line < grid->lines.count; line++) {
        if (!is_first && !grid->keeps_zeros && has_only_zeros(grid, line, columns, count))
            continue;
        const struct grid_line *about = &grid->lines.items[line];
        AUTO_FREE char *name = terminal_fit(about->name, name_width - min_int(about->indent, name_width / 2));
        int indent = min_int(about->indent, name_width - terminal_text_width(name));
        fprintf(terminal->stream, "%s%*s", about->bold ? terminal->bold : "", indent, "");
        print_padded(terminal, name, name_width - indent, false);
        for (size_t i = 0; i < count; i++) {
            char text[GRID_CELL_SIZE];
            grid->cell(grid->context, line, columns[i].index, text);
            print_padded(terminal, text, GAP + columns[i].width, true);
        }
        fprintf(terminal->stream, "%s\n", about->bold ? terminal->plain : "");
    }
}

static int natural_name_width(const struct grid *grid)
{
    int width = (int)strlen(grid->name_heading);
    VECTOR_EACH(line, &grid->lines) {
        AUTO_FREE char *name = terminal_fit(line->name, NAME_WIDTH_MOST);
        width = max_int(width, line->indent + terminal_text_width(name));
    }
    return min_int(width, NAME_WIDTH_MOST);
}

typedef VECTOR(struct placed_column) placement;

static void free_placement(placement *columns)
{
    VECTOR_EACH(column, columns)
        for (int i = 0; i < HEADING_LINES; i++)
            free(column->heading[i]);
    free(columns->items);
    *columns = (placement){0};
}

/* Returns the width of all the columns. */
static int place_all(placement *columns, const struct grid *grid, bool two_lines, enum grid_need least,
                     int widest)
{
    free_placement(columns);
    int width = 0;
    for (size_t i = 0; i < grid->columns.count; i++) {
        if (grid->columns.items[i].need > least)
            continue;
        struct placed_column column = place(grid, i, two_lines, widest);
        if (!column.width)
            continue;
        *VECTOR_PUSH(columns) = column;
        width += GAP + column.width;
    }
    return width;
}

void grid_print(struct grid *grid, const struct terminal *terminal)
{
    measure_cells(grid);
    int natural = natural_name_width(grid);
    int wanted = min_int(natural, max_int(min_int(NAME_WIDTH_WANTED, terminal->width / 3), NAME_WIDTH_LEAST));
    int widest = terminal->width - wanted - GAP;
    placement columns = {0};
    int width = place_all(&columns, grid, false, GRID_EXTRA, widest);
    if (width > terminal->width - natural)
        width = place_all(&columns, grid, true, GRID_EXTRA, widest);
    for (int least = GRID_OPTIONAL;
         least >= GRID_NEEDED && width > terminal->width - min_int(natural, 2 * wanted); least--)
        width = place_all(&columns, grid, true, (enum grid_need)least, widest);

    for (size_t first = 0, end = 0; first < columns.count; first = end) {
        width = GAP + columns.items[end++].width;
        while (end < columns.count && width + GAP + columns.items[end].width <= terminal->width - wanted)
            width += GAP + columns.items[end++].width;
        if (first)
            putc('\n', terminal->stream);
        print_panel(grid, terminal, &columns.items[first], end - first,
                    min_int(natural, terminal->width - width), !first);
    }
    free_placement(&columns);
    VECTOR_EACH(line, &grid->lines)
        free(line->name);
    free(grid->lines.items);
    free(grid->columns.items);
}
