#include <stdlib.h>
#include <string.h>

#include "cli/doctor/formats.h"
#include "output/terminal.h"

#define DEFAULT_WIDTH 100
#define LEAST_WIDTH 60
#define ID_WIDTH 14
#define STATUS_WIDTH 12
#define NAME_WIDTH 8

/* Prints `text` in a column that starts after `lead`. It frees both. */
static void print_beside(const struct terminal *terminal, const char *style, char *lead, char *text)
{
    struct terminal column = *terminal;
    char *lines = NULL;
    size_t size = 0;
    int indent = (int)strlen(lead);
    column.width -= indent;
    column.stream = heap_checked(open_memstream(&lines, &size));
    terminal_wrap(&column, text, 0);
    fclose(column.stream);
    fprintf(terminal->stream, "%s%s", style, lead);
    for (const char *next = lines; *next; next++)
        fprintf(terminal->stream, "%c%*s", *next, *next == '\n' && next[1] ? indent : 0, "");
    fputs(*style ? terminal->plain : "", terminal->stream);
    free(lines);
    free(lead);
    free(text);
}

static void print_explanation(const struct terminal *terminal, const char *label, const char *text)
{
    if (*text)
        print_beside(
            terminal, "",
            heap_format("  %*s%-*s", ID_WIDTH + STATUS_WIDTH - NAME_WIDTH + 2, "", NAME_WIDTH, label),
            heap_format("%s", text));
}

static void print_result(const struct terminal *terminal, const struct result *result)
{
    const struct finding *finding = &result->finding;
    bool is_absent = finding->status == STATUS_ABSENT;
    const char *style = is_absent ? terminal->dim : finding->status == STATUS_OK ? "" : terminal->bold;
    char *text = heap_format("%s", result->check.subject);
    if (is_absent)
        heap_append(&text, ": ", finding->cause);
    if (finding->detail[0])
        heap_append(&text, is_absent ? "; " : ": ", finding->detail);
    print_beside(
        terminal, style,
        heap_format("  %-*s %-*s ", ID_WIDTH, result->check.id, STATUS_WIDTH, status_names[finding->status]),
        text);
    print_explanation(terminal, "cause", is_absent ? "" : finding->cause);
    print_explanation(terminal, "remedy", finding->remedy);
}

static char *describe_circumstances(const struct machine *machine)
{
    char *text = heap_format("%s", machine->is_root ? "Root" : "Not root");
    if (machine->in_user_namespace)
        heap_append(&text, ", ", "in a user namespace");
    else if (machine->has_cap_perfmon || machine->has_cap_sys_admin)
        heap_append(&text, ", with ", machine->has_cap_perfmon ? "CAP_PERFMON" : "CAP_SYS_ADMIN");
    else
        heap_append(&text, ", ", "without CAP_PERFMON");
    if (machine->under_seccomp)
        heap_append(&text, ", ", "under a seccomp filter");
    if (machine->container[0])
        heap_append(&text, "; container: ", machine->container);
    if (machine->hypervisor[0])
        heap_append(&text, "; virtual machine: ", machine->hypervisor);
    char *level = heap_format("%ld", machine->paranoid);
    if (machine->paranoid != SETTING_UNKNOWN)
        heap_append(&text, "; perf_event_paranoid=", level);
    free(level);
    return text;
}

static char *describe_totals(const result_list *results)
{
    char *text = NULL;
    for (enum status status = 0; status < STATUS_COUNT; status++) {
        unsigned count = 0;
        VECTOR_EACH(result, results)
            count += result->finding.status == status;
        char *part = heap_format("%u %s", count, status_names[status]);
        if (count)
            heap_append(&text, ", ", part);
        free(part);
    }
    heap_append(&text, ". ", "For a bug report, use --format json.");
    return text;
}

void doctor_write_table(FILE *stream, const struct machine *machine, const result_list *results)
{
    struct terminal terminal = terminal_of(stream);
    terminal.width =
        terminal.width == INT_MAX ? DEFAULT_WIDTH : (int)max_u64((uint64_t)terminal.width, LEAST_WIDTH);
    terminal_say(&terminal, "",
                 heap_format("ergon " ERGON_VERSION " on Linux %s, %s, %ld x %s", machine->system.release,
                             machine->system.machine, machine->cpus,
                             machine->cpu_model[0] ? machine->cpu_model : "CPU"));
    terminal_say(&terminal, "", describe_circumstances(machine));
    const char *section = "";
    VECTOR_EACH(result, results) {
        if (strcmp(section, result->check.section) != 0)
            fprintf(stream, "\n%s\n", result->check.section);
        section = result->check.section;
        print_result(&terminal, result);
    }
    fputc('\n', stream);
    terminal_say(&terminal, "", describe_totals(results));
}
