#include "output/report/json_run.h"

#include <math.h>

static json_t *describe_event(const struct metric *metric)
{
    static const char *const source_names[SOURCE_COUNT] = {"read",      "cached",  "user",
                                                           "getrusage", "process", "callback"};
    json_t *sources = json_array();
    for (int i = 0; i < SOURCE_COUNT; i++)
        if (metric->sources >> i & 1)
            json_array_append_new(sources, json_string(source_names[i]));
    return json_pack("{s:o, s:b, s:b, s:o, s:s, s:o, s:o}", "name", text_value(metric->name), "available",
                     metric->available, "rotates", metric->rotates, "sources", sources, "scope",
                     metric->has_total ? "command" : "threads", "note",
                     metric->note[0] ? warning_text_value(metric->note) : json_null(), "unit",
                     metric->unit[0] ? text_value(metric->unit) : json_null());
}

static json_t *describe_passes(const struct run_facts *facts)
{
    json_t *passes = json_array();
    VECTOR_EACH(schedule, &facts->schedules) {
        bool rotates = schedule->group_count != 0;
        json_array_append_new(
            passes,
            json_pack("{s:o, s:s?, s:o, s:o}", "groups", number_value(true, schedule->group_count), "rotate",
                      !rotates                ? NULL
                      : schedule->in_sequence ? "sequence"
                                              : "balanced",
                      "interval", number_value(rotates && schedule->interval, schedule->interval), "seed",
                      number_value(schedule->has_seed, schedule->seed)));
    }
    return passes;
}

static json_t *describe_phases(const struct run_facts *facts)
{
    json_t *phases = json_array();
    VECTOR_EACH(phase, &facts->phases)
        json_array_append_new(phases, json_pack("{s:o, s:o}", "name", text_value(phase->name), "entries",
                                                number_value(true, phase->entries)));
    return phases;
}

static json_t *describe_ranks(const struct run_facts *facts)
{
    static const char *const names[RANK_STATE_COUNT] = {[RANK_MISSING] = "missing",
                                                        [RANK_EXCLUDED] = "excluded",
                                                        [RANK_RECORDED] = "recorded",
                                                        [RANK_DIED] = "died"};
    if (!facts->ranks.count)
        return json_null();
    json_t *ranks = json_pack("{s:o}", "size", number_value(facts->job_size, facts->job_size));
    for (enum rank_state state = RANK_MISSING; state < RANK_STATE_COUNT; state++) {
        if (!names[state])
            continue;
        json_t *list = json_array();
        /* What a rank recorded before it died is in the report. */
        for (size_t rank = 0; rank < facts->ranks.count; rank++)
            if (facts->ranks.items[rank] == state ||
                (state == RANK_RECORDED && facts->ranks.items[rank] == RANK_DIED))
                json_array_append_new(list, number_value(true, rank));
        json_object_set_new(ranks, names[state], list);
    }
    return ranks;
}

static json_t *describe_machines(const struct run_facts *facts)
{
    json_t *machines = json_array();
    VECTOR_EACH(machine, &facts->machines)
        json_array_append_new(
            machines,
            json_pack("{s:o, s:o, s:o, s:o}", "architecture", text_value(machine->architecture), "cpu_model",
                      machine->cpu_model[0] ? text_value(machine->cpu_model) : json_null(), "cpus",
                      number_value(machine->cpus, machine->cpus), "kernel", text_value(machine->kernel)));
    return machines;
}

static json_t *describe_window(const struct query *query)
{
    if (!query_has_window(query))
        return json_null();
    return json_pack("{s:o, s:o}", "from_ns", number_value(true, query->from_ns), "to_ns",
                     number_value(query->to_ns, query->to_ns));
}

json_t *describe_run(const struct result *result)
{
    const struct run_facts *facts = &result->facts;
    json_t *events = json_array();
    VECTOR_EACH(metric, &result->metrics)
        if (!metric->is_elapsed && !metric->is_energy)
            json_array_append_new(events, describe_event(metric));

    json_t *run = json_object();
    json_object_set_new(run, "complete", json_boolean(facts->complete));
    json_object_set_new(run, "directory", text_value(facts->directory));
    json_object_set_new(run, "format", number_value(true, facts->format_version));
    json_object_set_new(run, "command", text_array(facts->command.items, facts->command.count));
    json_object_set_new(run, "exit_status", number_value(facts->ending == ENDING_EXITED, facts->status));
    json_object_set_new(run, "signal", number_value(facts->ending == ENDING_SIGNALLED, facts->status));
    json_object_set_new(run, "start_ns", number_value(facts->start_wall_ns, facts->start_wall_ns));
    json_object_set_new(run, "wall_ns", number_value(facts->wall_ns, facts->wall_ns));
    json_object_set_new(run, "hosts", text_array(facts->hosts.strings.items, facts->hosts.strings.count));
    json_object_set_new(run, "machines", describe_machines(facts));
    json_object_set_new(run, "processes", number_value(true, facts->processes));
    json_object_set_new(run, "threads", number_value(true, facts->threads));
    json_object_set_new(run, "spans", number_value(true, facts->spans));
    json_object_set_new(run, "dispatches", number_value(true, facts->dispatches));
    json_object_set_new(run, "own_ns", number_value(true, facts->own_ns));
    json_object_set_new(run, "clock", json_string(facts->ticks_from_counter ? "counter" : "monotonic"));
    json_object_set_new(run, "events", events);
    json_object_set_new(run, "phases", describe_phases(facts));
    json_object_set_new(run, "passes", describe_passes(facts));
    json_object_set_new(run, "ranks", describe_ranks(facts));
    json_object_set_new(run, "archive",
                        json_pack("{s:o, s:o}", "kept_segments", number_value(true, facts->kept_segments),
                                  "dropped_segments", number_value(true, facts->dropped_segments)));
    json_object_set_new(run, "window", describe_window(&result->query));
    const struct sample_counts *samples = &facts->samples;
    if (samples->were_read)
        json_object_set_new(run, "samples",
                            json_pack("{s:o, s:o, s:o, s:o}", "on_cpu", number_value(true, samples->on_cpu),
                                      "lost", number_value(true, samples->lost), "broken",
                                      number_value(true, samples->broken), "off_cpu",
                                      number_value(true, samples->off_cpu)));
    if (facts->runs.count) {
        json_object_set_new(run, "runs", number_value(true, facts->runs.count));
        json_object_set_new(run, "repeats", text_array(facts->runs.items, facts->runs.count));
    }
    return run;
}

static json_t *describe_fit(const struct telemetry *channel)
{
    struct fit_figures fit = fit_figures(channel);
    if (!channel->fit.intervals)
        return json_null();
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "intervals", number_value(true, channel->fit.intervals),
                     "r_squared", real_value(fit.r_squared), "error", real_value(fit.error), "idle_w",
                     real_value(fit.idle_w), "by_time", real_value(fit.by_time));
}

json_t *describe_channel(const struct telemetry *channel)
{
    bool is_counter = quantity_is_counter(channel->quantity);
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:s, s:b, s:o, s:o, s:o, s:o, s:o, s:o}", "node",
                     text_value(channel->node), "sensor", text_value(channel->sensor), "part",
                     text_value(channel->part), "name", text_value(channel->name), "uuid",
                     channel->uuid[0] ? text_value(channel->uuid) : json_null(), "model",
                     channel->model[0] ? text_value(channel->model) : json_null(), "unit",
                     quantity_units[channel->quantity].of_total, "in_total", channel->in_total, "total",
                     real_value(is_counter ? channel->total : NAN), "mean", real_value(channel->mean), "min",
                     real_value(channel->min), "max", real_value(channel->max), "seconds",
                     real_value(channel->seconds), "fit", describe_fit(channel));
}
