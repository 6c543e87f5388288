/* ergon list --warnings: the table of warnings, as a reference. */
#include "cli/commands.h"

#include <stdio.h>
#include <string.h>

#include "base/warnings/codes.h"

/* "{unit:%.200s}" is shown as "{unit}", and any other conversion as "...". */
static void print_wording(const char *at)
{
    while (*at) {
        size_t length = 1 + strspn(at + 1, ".0123456789lz") + 1;
        size_t value = *at == ':' && at[1] == '%' ? strcspn(at, " }") : 0;
        if (value && at[value] == '}') {
            at += value;
        } else if (*at == '%') {
            fputs(at[1] == '%' ? "%" : "...", stdout);
            at += length;
        } else {
            putchar(*at++);
        }
    }
    putchar('\n');
}

static void print_row(const char *pattern, bool (*matches)(const char *, const char *), const char *row)
{
    char code[64] = "";
    const char *colon = strchr(row, ':');
    for (const char *letter = row + 1; letter < colon; letter++)
        code[letter - row - 1] = warning_code_letter(*letter);
    if (pattern && !matches(pattern, code))
        return;
    printf("%-28s ", code);
    print_wording(colon + 1);
}

void list_warnings(const char *pattern, bool (*matches)(const char *pattern, const char *name))
{
#define WARNING(id, wording) print_row(pattern, matches, WARN_##id)
#define CAUSE(id, cause, remedy) print_row(pattern, matches, WARN_##id)
#define CONTEXT(id, wording) (void)0
#include "base/warnings/table.h"
}
