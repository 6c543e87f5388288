#include "analysis/ratios.h"

#include <stdlib.h>

#include "events/ratio.h"

ratio_list ratios_find(const struct profile *profile)
{
    ratio_list ratios = {0};
    const struct metric *metrics = profile->metrics.items;
    for (uint32_t top = 0; top < profile->metrics.count; top++) {
        struct event_ratio known;
        if (!metrics[top].available || !event_ratio_of(metrics[top].generic, &known))
            continue;
        const char *modifier = event_modifier_of(metrics[top].name);
        for (uint32_t bottom = 0; bottom < profile->metrics.count; bottom++) {
            if (!metrics[bottom].available || strcmp(metrics[bottom].generic, known.denominator) != 0 ||
                strcmp(event_modifier_of(metrics[bottom].name), modifier) != 0)
                continue;
            char *name = heap_format("%s%s%s", known.name, modifier[0] ? ":" : "", modifier);
            *VECTOR_PUSH(&ratios) = (struct ratio){name, known.is_rate, top, bottom};
            break;
        }
    }
    return ratios;
}

void ratios_free(ratio_list *ratios)
{
    VECTOR_EACH(ratio, ratios)
        free(ratio->name);
    free(ratios->items);
}

enum method ratio_value(const struct ratio *ratio, const struct rows *rows, uint32_t row, bool of_self,
                        double *value)
{
    struct figure top = rows_figure(rows, row, ratio->numerator);
    struct figure bottom = rows_figure(rows, row, ratio->denominator);
    uint64_t divisor = of_self ? bottom.self : bottom.total;
    if (top.method == METHOD_UNAVAILABLE || !divisor || (of_self && !top.has_self))
        return METHOD_UNAVAILABLE;
    *value = (double)(of_self ? top.self : top.total) / (double)divisor;
    return top.method > bottom.method ? top.method : bottom.method;
}
