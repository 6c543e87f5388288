/* A comparison on a terminal. */
#include "output/compare/diff_page.h"
#include "output/compare/formats.h"

static void write_cell(const void *context, size_t line, size_t column, char *text)
{
    const struct diff_line *about = &((const struct diff_section *)context)->lines.items[line];
    diff_cell(text, about->metric, about->change, (enum diff_cell)column);
}

static void print_section(const struct terminal *terminal, const struct diff_section *section)
{
    struct grid grid = {.name_heading = section->name_heading, .cell = write_cell, .context = section};
    for (size_t i = 0; i < DIFF_CELL_COUNT; i++)
        *VECTOR_PUSH(&grid.columns) = diff_columns[i];
    VECTOR_EACH(line, &section->lines)
        *VECTOR_PUSH(&grid.lines) =
            (struct grid_line){heap_format("%s", line->name), .bold = line->change->outcome == OUTCOME_FAIL};
    putc('\n', terminal->stream);
    terminal_say(terminal, terminal->bold, "%s", section->title);
    grid_print(&grid, terminal);
}

void diff_write_table(FILE *stream, const struct comparison *comparison)
{
    struct terminal terminal = terminal_of(stream);
    struct diff_page page;
    diff_page_build(&page, comparison);
    VECTOR_EACH(verdict, &page.verdicts.strings)
        terminal_say(&terminal, terminal.bold, "%s", *verdict);
    terminal_say(&terminal, "", "%s", page.sides);
    VECTOR_EACH(section, &page.sections)
        print_section(&terminal, section);
    putc('\n', stream);
    terminal_say(&terminal, terminal.dim, "%s", page.legend);
    diff_page_free(&page);
}
