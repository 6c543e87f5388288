#include <string.h>

#include "cli/doctor/checks.h"
#include "output/terminal.h"

#define LEAST_WIDTH 60
#define ID_WIDTH 14
#define STATUS_WIDTH 12
#define NAME_WIDTH 8

static void print_explanation(const struct terminal *terminal, const char *name, const char *text)
{
    AUTO_FREE char *lead =
        heap_format("  %*s%-*s", ID_WIDTH + STATUS_WIDTH - NAME_WIDTH + 2, "", NAME_WIDTH, name);
    terminal_wrap(terminal, "", lead, text);
}

static void print_result(const struct terminal *terminal, const struct check_result *result)
{
    const struct finding *finding = &result->finding;
    bool is_absent = finding->status == STATUS_ABSENT;
    const char *style = is_absent ? terminal->dim : finding->status == STATUS_OK ? "" : terminal->bold;
    AUTO_FREE char *text = heap_format("%s", result->check.subject);
    if (is_absent)
        heap_append(&text, ": ", finding->cause);
    if (finding->detail[0])
        heap_append(&text, is_absent ? "; " : ": ", finding->detail);
    AUTO_FREE char *lead =
        heap_format("  %-*s %-*s ", ID_WIDTH, result->check.id, STATUS_WIDTH, status_names[finding->status]);
    terminal_wrap(terminal, style, lead, text);
    print_explanation(terminal, "cause", is_absent ? "" : finding->cause);
    print_explanation(terminal, "remedy", finding->remedy);
}

static void print_circumstances(const struct terminal *terminal)
{
    AUTO_FREE char *text = heap_format("%s", machine.is_root ? "Root" : "Not root");
    if (machine.in_user_namespace)
        heap_append(&text, ", ", "in a user namespace");
    else if (machine.has_cap_perfmon || machine.has_cap_sys_admin)
        heap_append(&text, ", with ", machine.has_cap_perfmon ? "CAP_PERFMON" : "CAP_SYS_ADMIN");
    else
        heap_append(&text, ", ", "without CAP_PERFMON");
    if (machine.under_seccomp)
        heap_append(&text, ", ", "under a seccomp filter");
    if (machine.container[0])
        heap_append(&text, "; container: ", machine.container);
    if (machine.hypervisor[0])
        heap_append(&text, "; virtual machine: ", machine.hypervisor);
    if (machine.paranoid != SETTING_UNKNOWN)
        heap_append_format(&text, "; ", "perf_event_paranoid=%ld", machine.paranoid);
    terminal_say(terminal, "", "%s", text);
}

static void print_totals(const struct terminal *terminal, const check_results *results)
{
    AUTO_FREE char *text = NULL;
    for (enum status status = 0; status < STATUS_COUNT; status++) {
        unsigned count = 0;
        VECTOR_EACH(result, results)
            count += result->finding.status == status;
        if (count)
            heap_append_format(&text, ", ", "%u %s", count, status_names[status]);
    }
    terminal_say(terminal, "", "%s. For a bug report, use --format json.", text);
}

void doctor_write_table(FILE *stream, const check_results *results)
{
    struct terminal terminal = terminal_for_prose(stream, LEAST_WIDTH);
    terminal_say(&terminal, "", "ergon " ERGON_VERSION " on Linux %s, %s, %ld x %s", machine.system.release,
                 machine.system.machine, machine.cpus, machine.cpu_model[0] ? machine.cpu_model : "CPU");
    print_circumstances(&terminal);
    const char *section = "";
    VECTOR_EACH(result, results) {
        if (strcmp(section, result->check.section) != 0)
            fprintf(stream, "\n%s\n", result->check.section);
        section = result->check.section;
        print_result(&terminal, result);
    }
    fputc('\n', stream);
    print_totals(&terminal, results);
}
