/* What stack samples give the page: for functions and for lines, a flame graph and tables. */
#include <stdlib.h>

#include "output/html/parts.h"

#define ROWS_MAX 5000

/* Tenths of the bytes, for functions and again for lines. Each of their two tables has one more. */
#define FLAME_TENTHS 3

struct table {
    const struct result *code;
    row_list order;
    uint64_t *counts; /* of rows, by group */
};

static json_t *describe_row(const struct result *code, uint32_t row, struct html_names *names)
{
    json_t *described = json_pack("[i]", (int)html_names_add_row(names, code, row));
    for (uint32_t metric = 0; metric < code->wall; metric++) {
        struct figure figure = result_figure(code, row, metric);
        json_array_append_new(described,
                              !figure.total
                                  ? json_null()
                                  : json_pack("[o o o o o]", number_value(true, figure.total),
                                              number_value(true, figure.self), number_value(true, figure.low),
                                              number_value(true, figure.high),
                                              number_value(true, figure.self_margin)));
    }
    return described;
}

static json_t *build_table(const void *context, size_t count)
{
    const struct table *table = context;
    const struct result *code = table->code;
    struct html_names names = {0};
    struct map places = {0};
    json_t *groups = json_array();
    for (const uint32_t *row = table->order.items; row < table->order.items + count; row++) {
        uint32_t number = code->rows.items[*row].group;
        const struct result_group *group = &code->groups.items[number];
        uint32_t place = map_number(&places, number);
        if (place == json_array_size(groups))
            json_array_append_new(groups, json_pack("{s:o, s:o, s:o, s:[]}", "unit",
                                                    html_text(code->by.count ? group->keys[0] : ALL_KEY),
                                                    "all", describe_row(code, group->all, &names), "count",
                                                    number_value(true, table->counts[number]), "rows"));
        json_array_append_new(json_object_get(json_array_get(groups, place), "rows"),
                              describe_row(code, *row, &names));
    }
    map_free(&places);
    return json_pack("{s:o, s:o, s:o}", "names", html_names_finish(&names), "groups", groups, "folded",
                     number_value(true, table->order.count - count));
}

static json_t *describe_table(const struct result *code, size_t bytes)
{
    AUTO_FREE uint64_t *counts = heap_zeroed(code->groups.count, sizeof *counts);
    struct table table = {code, html_order_units(code), counts};
    VECTOR_EACH(row, &table.order)
        counts[code->rows.items[*row].group]++;
    json_t *described = html_fit(build_table, &table, min_u64(table.order.count, ROWS_MAX), bytes);
    free(table.order.items);
    return described;
}

/* A table by code can be large, so only one is held at a time. */
static json_t *ask(const struct result *units, unsigned divisions, bool is_tree, size_t bytes)
{
    struct result code;
    query_code(&code, units, &(struct query){.by.divisions = divisions, .tree = is_tree});
    json_t *described = is_tree ? html_flame(&code, bytes) : describe_table(&code, bytes);
    result_free(&code);
    return described;
}

static json_t *describe_rows(const struct result *units, unsigned rows, size_t bytes)
{
    bool has_units = false;
    VECTOR_EACH(row, &units->rows)
        has_units |= row->kind == ROW_UNIT;
    return json_pack("{s:o, s:o, s:o}", "flame",
                     ask(units, rows | (has_units ? BY_SPAN_PATH : 0), true, bytes / 10 * FLAME_TENTHS),
                     "whole", ask(units, rows, false, bytes / 10), "byUnit",
                     has_units ? ask(units, rows | BY_UNIT, false, bytes / 10) : json_null());
}

json_t *html_code(const struct result *units, size_t bytes)
{
    if (!units->facts.samples.on_cpu && !units->facts.samples.off_cpu)
        return json_null();
    return json_pack("{s:o, s:o}", "function", describe_rows(units, BY_FUNCTION, bytes), "line",
                     describe_rows(units, BY_LINE, bytes));
}
