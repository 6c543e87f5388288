/* The curves of the telemetry. */
#include <math.h>

#include "output/html/parts.h"

static json_t *describe_points(const struct plot *plot)
{
    size_t count = PLOT_POINTS;
    while (count && plot->points[count - 1].weight_ns <= 0)
        count--;
    json_t *points = json_array();
    for (const struct point *point = plot->points; point < plot->points + count; point++)
        json_array_append_new(points, point->weight_ns <= 0 ? json_null()
                                      : point->min == point->max
                                          ? json_pack("[o]", real_value(point->min))
                                          : json_pack("[o o o]", real_value(point->sum / point->weight_ns),
                                                      real_value(point->min), real_value(point->max)));
    return points;
}

static json_t *describe_curve(const struct curve *curve)
{
    const struct telemetry *whole = &curve->whole;
    const struct quantity_unit *unit = &quantity_units[whole->quantity];
    return json_pack("{s:o, s:i, s:o, s:o, s:o, s:s, s:s, s:o, s:o, s:o, s:o}", "node",
                     whole->node ? html_text(whole->node) : json_null(), "nodes", (int)curve->nodes, "sensor",
                     html_text(whole->sensor), "part", html_text(whole->part), "name", html_text(whole->name),
                     "unit", unit->of_mean, "totalUnit", unit->of_total, "total",
                     real_value(quantity_is_counter(whole->quantity) ? whole->total : NAN), "mean",
                     real_value(whole->mean), "max", real_value(whole->max), "points",
                     describe_points(&curve->plot));
}

static json_t *build_curves(const void *context, size_t count)
{
    const struct curves *curves = context;
    json_t *described = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(described, describe_curve(&curves->curves.items[i]));
    uint32_t step_bits = count ? curves->curves.items[0].plot.step_bits : 0;
    return json_pack("{s:o, s:o, s:o, s:b, s:b}", "curves", described, "stepNs",
                     number_value(true, (uint64_t)1 << step_bits), "folded",
                     number_value(true, curves->channels - count), "dropped", curves->has_dropped, "damaged",
                     curves->has_damage);
}

json_t *html_telemetry(const struct curves *curves)
{
    return html_fit(build_curves, curves, curves->curves.count, SERIES_BYTES);
}
