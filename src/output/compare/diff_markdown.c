/* A comparison as GitHub's Markdown, for a pull request or a job's summary. */
#include <ctype.h>

#include "output/compare/diff_page.h"
#include "output/compare/formats.h"
#include "output/report/long_form.h"

static bool is_markup(const char *text, const char *at)
{
    if (*at == '_')
        return at == text || !isalnum((unsigned char)at[-1]) || !isalnum((unsigned char)at[1]);
    /* Addresses become links by themselves. */
    if (*at == ':')
        return at[1] == '/';
    if (*at == '.')
        return at - text >= 3 && text_starts_with(at - 3, "www");
    static const bool always[UCHAR_MAX + 1] = {
        ['\\'] = true, ['`'] = true, ['*'] = true, ['['] = true, [']'] = true,
        ['~'] = true,  ['$'] = true, ['#'] = true, ['@'] = true};
    return always[(unsigned char)*at];
}

/* `text` must not start a line. Entities need no backslash, whose reading in a table differs by renderer. */
static void write_text(FILE *stream, const char *before, const char *text, const char *after)
{
    AUTO_FREE char *safe = heap_escape(text, TEXT_TERMINAL);
    put_short(stream, before);
    for (const char *at = safe; *at; at++) {
        const char *entity = *at == '<'   ? "&lt;"
                             : *at == '>' ? "&gt;"
                             : *at == '&' ? "&amp;"
                             : *at == '|' ? "&#124;"
                                          : NULL;
        if (entity) {
            put_short(stream, entity);
            continue;
        }
        if (is_markup(safe, at))
            putc_unlocked('\\', stream);
        putc_unlocked(*at, stream);
    }
    put_short(stream, after);
}

static void write_section(FILE *stream, const struct diff_section *section)
{
    write_text(stream, "\n### ", section->title, "\n\n");
    fprintf(stream, "| %s |", section->name_heading);
    for (size_t i = 0; i < DIFF_CELL_COUNT; i++)
        fprintf(stream, " %s |", diff_columns[i].heading);
    fputs("\n| --- |", stream);
    for (size_t i = 0; i < DIFF_CELL_COUNT; i++)
        fputs(" ---: |", stream);
    putc('\n', stream);
    VECTOR_EACH(line, &section->lines) {
        write_text(stream, "| ", line->name, " |");
        for (enum diff_cell cell = 0; cell < DIFF_CELL_COUNT; cell++) {
            char text[GRID_CELL_SIZE];
            diff_cell(text, line->metric, line->change, cell);
            bool is_bold = line->change->outcome == OUTCOME_FAIL && cell == DIFF_VERDICT;
            write_text(stream, is_bold ? " **" : " ", text, is_bold ? "** |" : " |");
        }
        putc('\n', stream);
    }
}

void diff_write_markdown(FILE *stream, const struct comparison *comparison)
{
    struct diff_page page;
    diff_page_build(&page, comparison);
    VECTOR_EACH(verdict, &page.verdicts.strings)
        write_text(stream, "- **", *verdict, "**\n");
    write_text(stream, "- ", page.sides, "\n");
    VECTOR_EACH(warning, &comparison->warnings.strings) {
        AUTO_FREE char *words = warning_words(*warning);
        write_text(stream, "- warning: ", words, "\n");
    }
    VECTOR_EACH(section, &page.sections)
        write_section(stream, section);
    write_text(stream, "\n", page.legend, "\n");
    diff_page_free(&page);
}
