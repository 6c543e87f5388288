#include <string.h>
#include <sys/resource.h>

#include "cli/doctor/checks.h"
#include "output/json_values.h"

#define DOCTOR_SCHEMA 1
#define UUID_LEAST_LENGTH 16

static bool is_the_systems(const char *path, size_t length)
{
    static const char *const places[] = {"/sys/", "/proc/",  "/dev/kfd",        "/etc/",    "/usr/lib",
                                         "/lib/", "/lib64/", "/usr/local/cuda", "/opt/rocm"};
    for (size_t i = 0; i < ARRAY_SIZE(places); i++)
        if (text_starts_with(path, places[i]))
            return true;
    return !memchr(path + 1, '/', length - 1) ||
           (length == strlen("/dev/shm") && text_starts_with(path, "/dev/shm")) ||
           text_starts_with(path, "/dev/dri");
}

/* A path may have spaces, so it is taken to run to the last slash of its clause. */
static size_t measure_path(const char *path)
{
    size_t word = strcspn(path, " :;,')");
    if (is_the_systems(path, word))
        return word;
    const char *slash = memrchr(path, '/', strcspn(path, ";'"));
    return (size_t)(slash - path) + strcspn(slash, " :;,')");
}

/* Of a path that is not the system's, only the name of a library or of a sensor's file is kept. */
static void write_path(FILE *stream, const char *path, size_t length)
{
    const char *name = memrchr(path, '/', length);
    int name_length = (int)(path + length - name);
    bool is_public = memmem(name, (size_t)name_length, ".so", 3) || text_starts_with(name, "/energy");
    if (is_the_systems(path, length))
        fwrite(path, 1, length, stream);
    else
        fprintf(stream, "...%.*s", is_public ? name_length : 0, name);
}

static json_t *public_text(const char *text)
{
    if (!*text)
        return json_null();
    AUTO_FREE char *kept = NULL;
    size_t size = 0;
    FILE *stream = heap_checked(open_memstream(&kept, &size));
    for (const char *next = text; *next;) {
        bool starts_word = next == text || strchr(" ('=", next[-1]);
        size_t length = starts_word ? strspn(next, "0123456789abcdef-") : 0;
        bool is_relative =
            starts_word && !text_starts_with(next, "power/") && next[strcspn(next, " /'")] == '/';
        if (length >= UUID_LEAST_LENGTH) {
            fputs("UUID", stream);
        } else if (starts_word && (*next == '/' || is_relative)) {
            length = measure_path(next);
            write_path(stream, next, length);
        } else {
            length = 1;
            fputc(*next, stream);
        }
        next += length;
    }
    fclose(stream);
    return text_value(kept);
}

static json_t *fact_value(const char *text)
{
    return *text ? text_value(text) : json_null();
}

static json_t *setting_value(long setting)
{
    return setting == SETTING_UNKNOWN ? json_null() : json_integer(setting);
}

static json_t *limit_value(int resource)
{
    uint64_t limit = machine_limit(resource);
    return limit > INT64_MAX ? json_null() : json_integer((json_int_t)limit);
}

static json_t *describe_machine(void)
{
    json_t *accelerators = json_array();
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        if (machine.has_accelerator[vendor])
            json_array_append_new(accelerators, json_string(vendor_names[vendor]));
    return json_pack("{s:o, s:o, s:o, s:i, s:o, s:o, s:o, s:o}", "architecture",
                     fact_value(machine.system.machine), "kernel", fact_value(machine.system.release),
                     "cpu_model", fact_value(machine.cpu_model), "cpus", (int)machine.cpus, "hypervisor",
                     fact_value(machine.hypervisor), "container", fact_value(machine.container),
                     "clock_source", fact_value(machine.clock_source), "accelerators", accelerators);
}

static json_t *describe_process(void)
{
    return json_pack("{s:b, s:b, s:b, s:b, s:b, s:b, s:o, s:o, s:o}", "root", machine.is_root,
                     "user_namespace", machine.in_user_namespace, "seccomp", machine.under_seccomp,
                     "cap_perfmon", machine.has_cap_perfmon, "cap_sys_admin", machine.has_cap_sys_admin,
                     "cap_ipc_lock", machine.has_cap_ipc_lock, "max_descriptors", limit_value(RLIMIT_NOFILE),
                     "max_locked_bytes", limit_value(RLIMIT_MEMLOCK), "max_file_bytes",
                     limit_value(RLIMIT_FSIZE));
}

static json_t *describe_settings(void)
{
    return json_pack("{s:o, s:o, s:o, s:o}", "perf_event_paranoid", setting_value(machine.paranoid),
                     "perf_event_mlock_kb", setting_value(machine.perf_mlock_kb), "nmi_watchdog",
                     setting_value(machine.nmi_watchdog), "user_access", setting_value(machine.user_access));
}

/* The code and the fields. Text is made public, as everywhere here. */
static json_t *describe_warning(const struct finding *finding)
{
    if (finding->status == STATUS_OK || finding->status == STATUS_ABSENT)
        return json_null();
    json_t *warning = warning_value(finding->warning);
    json_t *fields = json_object_get(warning, "fields");
    for (void *field = json_object_iter(fields); field; field = json_object_iter_next(fields, field)) {
        const char *text = json_string_value(json_object_iter_value(field));
        if (text)
            json_object_iter_set_new(fields, field, public_text(text));
    }
    json_object_set_new(warning, "text", public_text(json_string_value(json_object_get(warning, "text"))));
    return warning;
}

static json_t *describe_result(const struct check_result *result)
{
    const struct finding *finding = &result->finding;
    return json_pack("{s:s, s:s, s:s, s:s, s:o, s:o, s:o, s:o}", "id", result->check.id, "section",
                     result->check.section, "subject", result->check.subject, "status",
                     status_names[finding->status], "detail", public_text(finding->detail), "cause",
                     public_text(finding->cause), "remedy", public_text(finding->remedy), "diagnostic",
                     describe_warning(finding));
}

void doctor_write_json(FILE *stream, const check_results *results)
{
    json_t *checks = json_array();
    VECTOR_EACH(result, results)
        json_array_append_new(checks, describe_result(result));
    json_t *document =
        json_pack("{s:i, s:s, s:s, s:o, s:o, s:o, s:o}", "schema", DOCTOR_SCHEMA, "version", ERGON_VERSION,
                  "compiler", __VERSION__, "machine", describe_machine(), "process", describe_process(),
                  "settings", describe_settings(), "checks", checks);
    json_dumpf(document, stream, JSON_INDENT(2));
    fputc('\n', stream);
    json_decref(document);
}
