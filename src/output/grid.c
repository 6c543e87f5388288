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

struct cells {
    VECTOR(char) texts; /* one after another, each with its terminator */
    struct cell_place {
        size_t offset;
        size_t column;
    } * next; /* by line */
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

/* Each is written once, and kept. Line by line, since a line's figures lie together in memory. */
static void write_cells(struct grid *grid, struct cells *cells)
{
    cells->next = heap_zeroed(grid->lines.count, sizeof *cells->next);
    for (size_t line = 0; line < grid->lines.count; line++) {
        cells->next[line].offset = cells->texts.count;
        VECTOR_EACH(column, &grid->columns) {
            char *text =
                VECTOR_RESERVE(&cells->texts, cells->texts.count + GRID_CELL_SIZE) + cells->texts.count;
            *text = '\0';
            if (column->need != GRID_NEVER)
                grid->cell(grid->context, line, (size_t)(column - grid->columns.items), text);
            size_t length = strlen(text);
            column->cell_width = max_int(column->cell_width, (int)length);
            cells->texts.count += length + 1;
        }
    }
}

/* A line's cells can be read only forwards. */
static const char *read_cell(const struct cells *cells, struct cell_place *place, size_t column)
{
    for (; place->column < column; place->column++)
        place->offset += strlen(cells->texts.items + place->offset) + 1;
    return cells->texts.items + place->offset;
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

static void print_spaces(const struct terminal *terminal, int count)
{
    while (count-- > 0)
        putc_unlocked(' ', terminal->stream);
}

static void print_padded(const struct terminal *terminal, const char *text, int width, bool right)
{
    int padding = width - terminal_text_width(text);
    print_spaces(terminal, right ? padding : 0);
    fputs_unlocked(text, terminal->stream);
    print_spaces(terminal, right ? 0 : padding);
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

static bool has_only_zeros(struct cells *cells, size_t line, const struct placed_column *columns,
                           size_t count)
{
    read_cell(cells, &cells->next[line], columns->index);
    struct cell_place place = cells->next[line];
    for (size_t i = 0; i < count; i++) {
        const char *text = read_cell(cells, &place, columns[i].index);
        if (text[0] && strcmp(text, "0") != 0)
            return false;
    }
    return true;
}

static void print_panel(const struct grid *grid, struct cells *cells, const struct terminal *terminal,
                        const struct placed_column *columns, size_t count, int name_width, bool is_first)
{
    print_headings(grid, terminal, columns, count, name_width);
    for (size_t line = 0; line < grid->lines.count; line++) {
        if (!is_first && !grid->keeps_zeros && has_only_zeros(cells, line, columns, count))
            continue;
        const struct grid_line *about = &grid->lines.items[line];
        AUTO_FREE char *name = terminal_fit(about->name, name_width - min_int(about->indent, name_width / 2));
        int indent = min_int(about->indent, name_width - terminal_text_width(name));
        fputs(about->bold ? terminal->bold : "", terminal->stream);
        print_spaces(terminal, abs(indent));
        print_padded(terminal, name, name_width - indent, false);
        for (size_t i = 0; i < count; i++)
            print_padded(terminal, read_cell(cells, &cells->next[line], columns[i].index),
                         GAP + columns[i].width, true);
        fputs(about->bold ? terminal->plain : "", terminal->stream);
        putc('\n', terminal->stream);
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
    struct cells cells = {0};
    write_cells(grid, &cells);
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
        print_panel(grid, &cells, terminal, &columns.items[first], end - first,
                    min_int(natural, terminal->width - width), !first);
    }
    free_placement(&columns);
    free(cells.texts.items);
    free(cells.next);
    VECTOR_EACH(line, &grid->lines)
        free(line->name);
    free(grid->lines.items);
    free(grid->columns.items);
}
