/* How figures are written for people. */
#include <math.h>

#include "output/report/table_parts.h"

void table_value(char text[READABLE_SIZE], const struct metric *metric, double value)
{
    double scaled = metric->decimals ? value / pow(10, metric->decimals) : value;
    if (metric->is_energy)
        readable_quantity(text, scaled, metric->unit);
    else if (metric_is_duration(metric))
        readable_time(text, value);
    else if (metric->decimals && scaled < 999.5)
        snprintf(text, READABLE_SIZE, "%.3g", scaled);
    else if (scaled < 99.95)
        readable_calls(text, scaled);
    else
        readable_count(text, (uint64_t)fmin(scaled + 0.5, 0x1p63));
}

void table_mark(char *text, enum method method, const char *value)
{
    bool is_marked = method == METHOD_ESTIMATED || method == METHOD_SAMPLED;
    *text = '~';
    text_copy(text + is_marked, GRID_CELL_SIZE - is_marked, method == METHOD_UNAVAILABLE ? "n/a" : value);
}

/* One that is not 0 never reads as 0. */
void table_add_margin(char *text, double value, double margin)
{
    double percent = 100 * margin / fmax(value, 1);
    if (value > 0 || margin > 0)
        text_append(text, GRID_CELL_SIZE, " ", "+-%.*f%%", percent && percent < 0.95,
                    percent ? fmax(percent, 0.1) : 0);
}

void table_add_figure_margin(const struct result *result, char *text, const struct figure *figure,
                             bool of_self)
{
    if (figure->method == METHOD_SAMPLED && !(of_self ? figure->self : figure->total))
        return;
    if (of_self && figure->has_self_margin)
        table_add_margin(text, (double)figure->self, (double)figure->self_margin);
    else if (figure->has_interval &&
             (figure->method == METHOD_ESTIMATED || figure->method == METHOD_SAMPLED ||
              result->facts.runs.count) &&
             (!of_self || (figure->has_self && figure->self == figure->total)))
        table_add_margin(
            text, (double)figure->total,
            (double)max_u64(excess(figure->high, figure->total), excess(figure->total, figure->low)));
}

bool table_drops(const struct terminal *terminal, const struct result *result, uint32_t metric)
{
    const struct metric *about = &result->metrics.items[metric];
    if (terminal->width == TERMINAL_UNLIMITED || about->is_elapsed || about->is_domain ||
        metric == result->sort_metric)
        return false;
    VECTOR_EACH(line, &result->lines) {
        struct figure figure = result_figure(result, line->row, metric);
        if (figure.total || figure.high)
            return false;
    }
    return true;
}
