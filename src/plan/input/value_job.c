/* The values of the keys for jobs, long runs and msprof. */
#include "plan/input/value.h"

#include <stdlib.h>
#include <string.h>

#include "plan/rank_list.h"

static bool append_scalar(struct value *value, const struct element *element, const char *wanted)
{
    return (element->kind == ELEMENT_LITERAL || value_expect_text(value, element, wanted)) &&
           value_append(value, element, ",", element->text);
}

/* Other programs write 1e+09, which a flag does not take. */
static void expand_exponent(char **text)
{
    char *end;
    double real = strtod(*text, &end);
    if (*end || !strpbrk(*text, "eE") || strpbrk(*text, "xX") || real <= 0 || real >= 0x1p63)
        return;
    free(*text);
    *text = heap_format("%.*f", real == (double)(uint64_t)real ? 0 : 9, real);
}

bool value_read_quantity(struct value *value, const struct element *element, enum amount amount)
{
    char error[256];
    uint64_t parsed;
    if (!append_scalar(value, element, "one value"))
        return false;
    expand_exponent(&value->text);
    return !value->text[0] || quantity_parse(amount, value->text, &parsed, error, sizeof error) ||
           value_fail(value, element, "%s", error);
}

bool value_read_ranks(struct value *value, const struct element *element)
{
    for (size_t i = 0; i < value_item_count(element); i++)
        if (!append_scalar(value, value_item(element, i), "ranks such as \"0,4-7\""))
            return false;
    char error[256];
    struct rank_list ranks;
    return !value->text || !value->text[0] || rank_list_parse(&ranks, value->text, error, sizeof error) ||
           value_fail(value, element, "%s", error);
}

bool value_read_msprof(struct value *value, const struct element *element, enum msprof_option option)
{
    for (size_t i = 0; i < value_item_count(element); i++)
        if (!append_scalar(value, value_item(element, i), "names or numbers"))
            return false;
    char error[768];
    struct msprof_plan plan;
    return !value->text || !value->text[0] || msprof_parse(&plan, option, value->text, error, sizeof error) ||
           value_fail(value, element, "%s", error);
}
