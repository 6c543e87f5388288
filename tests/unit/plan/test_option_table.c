/* The table of recording options, and the manual's copy of it. */
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/containers/heap.h"
#include "base/file.h"
#include "plan/plan.h"

static char page[1 << 17];

/* Returns the section on `ergon run`. */
static char *read_section(void)
{
    assert_true(file_read_text(page, sizeof page, "../docs/commands.md") > 0);
    char *section = strstr(page, "\n## ergon run\n");
    assert_non_null(section);
    *strstr(section + 1, "\n## ") = '\0';
    return section;
}

/* Returns the row that starts with the option's flags and its variable, for free(). */
static char *find_row(const char *section, const struct option_spec *option)
{
    char *letter = option->letter ? heap_format("`-%c`, ", option->letter) : heap_format("%s", "");
    char *start = heap_format(option->is_value_optional ? "\n| %s`--%s[=%s]` |"
                              : option->argument        ? "\n| %s`--%s %s` |"
                                                        : "\n| %s`--%s%s` |",
                              letter, option->name, option->argument ? option->argument : "");
    heap_append(&start, option->variable ? " `" : " |", option->variable ? option->variable : "");
    heap_append(&start, "", !option->variable ? "" : option->argument ? "`" : "=1`");
    const char *row = strstr(section, start);
    if (!row)
        fail_msg("docs/commands.md needs a row that starts:%s", start);
    free(start);
    free(letter);
    return row ? heap_copy(row + 1, strcspn(row + 1, "\n")) : heap_format("%s", "");
}

static void assert_quotes(const char *row, const char *word)
{
    char *quoted = heap_format("`%s`", word);
    if (!strstr(row, quoted))
        fail_msg("docs/commands.md needs %s in: %s", quoted, row);
    free(quoted);
}

TEST(the_manual_has_each_option_with_its_variable_default_and_choices)
{
    const char *section = read_section();
    for (const struct option_spec *option = plan_options; option->name; option++) {
        char *row = find_row(section, option);
        if (option->preset)
            assert_quotes(row, option->preset);
        for (size_t i = 0; option->type == VALUE_CHOICE && option_choice(option, i); i++)
            assert_quotes(row, option_choice(option, i));
        free(row);
    }
}

TEST(the_manual_has_no_other_option)
{
    size_t rows = 0;
    for (const char *row = read_section(); (row = strstr(row + 1, "\n| `-"));)
        rows++;
    assert_int_equal(rows, OPTION_COUNT);
}

TEST(every_default_is_a_value_that_its_option_takes)
{
    static struct plan plan;
    char error[OPTION_ERROR_SIZE];
    for (const struct option_spec *option = plan_options; option->name; option++)
        if (option->preset && !option_set(option, option->preset, &plan, error))
            fail_msg("%s", error);
}

TEST(the_options_that_travel_by_name_have_room)
{
    size_t size = 1;
    for (const struct option_spec *option = plan_options; option->name; option++)
        if (!option->has_fixed_place)
            size += strlen(option->name) + 1 + 10 + option->size;
    assert_in_range(size, 1, PLAN_NAMED_FIELDS_SIZE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_manual_has_each_option_with_its_variable_default_and_choices),
        cmocka_unit_test(the_manual_has_no_other_option),
        cmocka_unit_test(every_default_is_a_value_that_its_option_takes),
        cmocka_unit_test(the_options_that_travel_by_name_have_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
