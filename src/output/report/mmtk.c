/* MMTk's statistics block. Its parsers pair the names with the values by position, after splitting at tabs or
 * at any white space, so no cell may be empty or hold a space. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "output/report/long_form.h"
#include "output/report/output.h"

#define HEADER "============================ MMTk Statistics Totals ============================"
#define FOOTER "------------------------------ End MMTk Statistics -----------------------------"
#define STW_PHASE "stw"

/* MMTk divides time by a million, to get ms, and does the same to a packet's events but not to a phase's. */
#define MILLION_DECIMALS 6

struct sum {
    bool lacks_total;
    bool lacks_extremes;
    uint64_t count;
    uint64_t total;
    uint64_t min;
    uint64_t max;
};

struct block {
    const struct result *result;
    struct string_set packet_names;
    VECTOR(struct sum) sums; /* for each packet, one for each metric */
    FILE *stream;
    bool writing_names;
};

/* Python's split() knows all of Unicode's spaces. Plotty copies names into a CSV file without quotes. */
static bool separates(uint32_t c)
{
    return c <= ' ' || c == ',' || c == 0x85 || c == 0xa0 || c == 0x1680 || (c >= 0x2000 && c <= 0x200a) ||
           c == 0x2028 || c == 0x2029 || c == 0x202f || c == 0x205f || c == 0x3000;
}

/* running-ng finds a packet's columns by the pattern `work\.\w+\.`. */
static bool separates_in_packet(uint32_t c)
{
    return c < 0x80 ? !isalnum((int)c) && c != '_' : separates(c);
}

/* Joins the pieces between separators with '_'. Returns the word for free(). */
static char *one_word(const char *name, bool (*is_separator)(uint32_t c))
{
    char *word = heap_escape(name, TEXT_CELL);
    char *out = word;
    bool follows_separator = false;
    for (const char *in = word; *in;) {
        uint32_t code_point = 0;
        size_t length = max_u64(text_decode(in, &code_point), 1);
        if (!is_separator(code_point)) {
            if (follows_separator && out > word)
                *out++ = '_';
            out = (char *)memmove(out, in, length) + length;
        }
        follows_separator = is_separator(code_point);
        in += length;
    }
    if (out == word && follows_separator)
        *out++ = '_';
    *out = '\0';
    return word;
}

/* As in MMTk, `gc::work::Scan<gc::Old>` is `Scan`. A path in a C++ function's parameters is not its own.
 * Returns the name for free(). */
static char *packet_name(const char *unit, enum row_state state)
{
    const char *start = unit;
    for (const char *at = unit; *at && *at != '<' && *at != '('; at++)
        if (text_starts_with(at, "::"))
            start = at + strlen("::");
    int length = (int)strcspn(start, "<");
    AUTO_FREE char *name =
        heap_format("%.*s%s", length ? length : -1, length ? start : unit, row_state_suffix(state));
    return one_word(name, separates_in_packet);
}

static void sum_merge(struct sum *into, struct sum from)
{
    if (!from.count)
        return;
    into->lacks_total |= from.lacks_total;
    into->lacks_extremes |= from.lacks_extremes;
    into->min = into->count ? min_u64(into->min, from.min) : from.min;
    into->max = max_u64(into->max, from.max);
    into->total += from.total;
    into->count += from.count;
}

static struct sum *sums_of(const struct block *block, size_t packet)
{
    return block->sums.items + packet * block->result->wall;
}

/* Rows share a packet if their names become the same word. */
static void add_row(struct block *block, uint32_t row)
{
    const struct result_row *about = &block->result->rows.items[row];
    AUTO_FREE char *name = packet_name(result_unit(block->result, row), about->state);
    uint32_t packet = string_set_add(&block->packet_names, name);
    VECTOR_RESERVE(&block->sums, (packet + 1) * block->result->wall);
    for (uint32_t metric = 0; metric < block->result->wall; metric++) {
        struct figure figure = result_figure(block->result, row, metric);
        sum_merge(&sums_of(block, packet)[metric], (struct sum){
                                                       .lacks_total = figure.method == METHOD_UNAVAILABLE,
                                                       .lacks_extremes = !figure.has_extremes,
                                                       .count = about->calls,
                                                       .total = figure.total,
                                                       .min = figure.min,
                                                       .max = figure.max,
                                                   });
    }
}

/* In the order of their first spans, whatever the table's. */
static void gather_packets(struct block *block)
{
    const struct result *result = block->result;
    AUTO_FREE bool *is_shown = heap_zeroed(result->rows.count, sizeof *is_shown);
    VECTOR_EACH(line, &result->lines)
        is_shown[line->row] = true;
    for (uint32_t row = 0; row < result->rows.count; row++)
        if (is_shown[row] && result->rows.items[row].kind == ROW_UNIT)
            add_row(block, row);
}

static void write_cell(const struct block *block, const char *prefix, const char *suffix, uint32_t decimals,
                       uint64_t value)
{
    char room[NUMBER_SIZE];
    if (block->writing_names)
        fprintf(block->stream, "%s%s\t", prefix, suffix);
    else
        fprintf(block->stream, "%s\t", number_text(room, value, decimals));
}

static bool is_stw(const struct phase_totals *phase)
{
    return strcmp(phase->name, STW_PHASE) == 0;
}

/* A side that never came about counted 0, but only of an event that the other side shows to be counted. */
static bool sum_phases(const struct result *result, uint32_t column, bool stw, uint64_t *total)
{
    bool is_counted = false;
    *total = 0;
    VECTOR_EACH(phase, &result->facts.phases) {
        struct event_total own = phase->totals[column];
        is_counted |= own.known;
        if (is_stw(phase) != stw || (!own.known && !phase->totals[METRIC_TIME].count))
            continue;
        uint64_t running_ns = excess(own.enabled_ns, own.missed_ns);
        if (!own.known || (double)running_ns < LEAST_RUNNING_SHARE * (double)own.enabled_ns)
            return false;
        *total += running_ns && running_ns < own.enabled_ns
                      ? (uint64_t)((double)own.count * (double)own.enabled_ns / (double)running_ns)
                      : own.count;
    }
    return is_counted;
}

static void write_phases(const struct block *block)
{
    const struct result *result = block->result;
    uint64_t collections = 0;
    VECTOR_EACH(phase, &result->facts.phases)
        collections += is_stw(phase) ? phase->entries : 0;
    write_cell(block, "GC", "", 0, collections);
    for (uint32_t column = 0; column < result->wall; column++) {
        AUTO_FREE char *name = one_word(result->metrics.items[column].name, separates);
        uint32_t decimals = column == METRIC_TIME ? MILLION_DECIMALS : result->metrics.items[column].decimals;
        uint64_t total;
        if (sum_phases(result, column, false, &total))
            write_cell(block, name, ".other", decimals, total);
        if (sum_phases(result, column, true, &total))
            write_cell(block, name, ".stw", decimals, total);
    }
}

static void write_sum(const struct block *block, const char *prefix, uint32_t column, const struct sum *sum)
{
    AUTO_FREE char *metric = one_word(block->result->metrics.items[column].name, separates);
    uint32_t decimals = block->result->metrics.items[column].decimals + MILLION_DECIMALS;
    AUTO_FREE char *name = heap_format("%s.%s", prefix, metric);
    if (!sum->lacks_total)
        write_cell(block, name, ".total", decimals, sum->total);
    if (!sum->lacks_extremes && sum->count) {
        write_cell(block, name, ".min", decimals, sum->min);
        write_cell(block, name, ".max", decimals, sum->max);
    }
}

static void write_packets(const struct block *block)
{
    struct sum all = {0};
    for (size_t packet = 0; packet < block->packet_names.strings.count; packet++) {
        const struct sum *sums = sums_of(block, packet);
        AUTO_FREE char *prefix = heap_format("work.%s", block->packet_names.strings.items[packet]);
        write_cell(block, prefix, ".count", 0, sums[METRIC_TIME].count);
        for (uint32_t column = 0; column < block->result->wall; column++)
            write_sum(block, prefix, column, &sums[column]);
        sum_merge(&all, sums[METRIC_TIME]);
    }
    write_cell(block, "total-work", ".count", 0, all.count);
    write_sum(block, "total-work", METRIC_TIME, &all);
}

static void write_line(struct block *block, bool names)
{
    block->writing_names = names;
    write_phases(block);
    write_packets(block);
    putc('\n', block->stream);
}

void mmtk_write(FILE *stream, const struct result *result)
{
    struct block block = {.result = result, .stream = stream};
    gather_packets(&block);
    fputs(HEADER "\n", stream);
    write_line(&block, true);
    write_line(&block, false);

    uint64_t total_ns = 0;
    VECTOR_EACH(phase, &result->facts.phases)
        total_ns += phase->totals[METRIC_TIME].count;
    char room[NUMBER_SIZE];
    fprintf(stream, "Total time: %s ms\n" FOOTER "\n", number_text(room, total_ns, MILLION_DECIMALS));
    string_set_free(&block.packet_names);
    free(block.sums.items);
}
