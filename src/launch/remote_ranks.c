#include "launch/remote_ranks.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/containers/heap.h"
#include "base/log.h"
#include "base/program_path.h"
#include "plan/plan.h"

/* Their ranks are children of a daemon, even on this node. */
static const char *const schedulers[] = {"srun", "aprun", "jsrun", NULL};
static const char *const flux_commands[] = {"run", "submit", NULL};
static const char *const launchers[] = {"mpirun",  "mpirun[._]*", "mpiexec", "mpiexec.*",
                                        "orterun", "prterun",     NULL};

static const char *const host_lists[] = {"-H", "-host", "-hosts", "-hostlist", NULL};
static const char *const host_files[] = {"-f",       "-hostfile",         "-machinefile",
                                         "-machine", "-default-hostfile", NULL};
static const char *const host_file_variables[] = {
    "HYDRA_HOST_FILE", "I_MPI_HYDRA_HOST_FILE", "PBS_NODEFILE", "LSB_DJOB_HOSTFILE", "PE_HOSTFILE", NULL};

/* Options with a value that may happen to name a program, and with two values. */
static const char *const one_value[] = {"-launcher",  "-launcher-exec",
                                        "-bootstrap", "-bootstrap-exec",
                                        "-rmk",       "-x",
                                        "-p",         "-J",
                                        "-A",         "-partition",
                                        "-job-name",  "-account",
                                        "-*prolog",   "-*epilog",
                                        "-map-by",    "-rank-by",
                                        "-bind-to",   NULL};
static const char *const two_values[] = {"-*mca", "-env", "-genv", NULL};

static bool is_among(const char *word, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, word, 0) != 0)
        patterns++;
    return *patterns != NULL;
}

/* One dash is as good as two, and a value may follow after '='. */
static bool is_option(const char *word, const char *const *names)
{
    word += text_starts_with(word, "--");
    AUTO_FREE char *name = heap_copy(word, strcspn(word, "="));
    return is_among(name, names);
}

/* Returns the index of the program that the launcher is to start, or of the final NULL. */
static size_t find_program(char **command)
{
    size_t skipped = 0;
    size_t i = 1;
    for (; command[i]; i++) {
        if (skipped)
            skipped--;
        else if (command[i][0] != '-' && program_locate(command[i], (char[PATH_MAX]){0}) == 0)
            break;
        else if (is_option(command[i], two_values))
            skipped = 2;
        else if (!strchr(command[i], '='))
            skipped = is_option(command[i], one_value) || is_option(command[i], host_lists) ||
                      is_option(command[i], host_files);
    }
    return i;
}

/* `entry` may go on with a domain, a number of slots or a comment. */
static bool names_other_host(const char *entry)
{
    struct utsname system = {0};
    uname(&system);
    entry += strspn(entry, " \t");
    size_t length = strcspn(entry, ".,: \t\r\n#");
    bool is_own = length == strcspn(system.nodename, ".") && strncasecmp(entry, system.nodename, length) == 0;
    bool is_loopback =
        text_starts_with(entry, "127.") || (length == 9 && text_starts_with(entry, "localhost"));
    return length && !is_own && !is_loopback;
}

static bool list_has_other_host(const char *list)
{
    for (; list; list = strchr(list, ','))
        if (names_other_host(list += *list == ','))
            return true;
    return false;
}

static bool file_has_other_host(const char *path)
{
    FILE *file = path ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    AUTO_FREE char *line = NULL;
    size_t size = 0;
    bool found = false;
    while (!found && getline(&line, &size, file) > 0)
        found = names_other_host(line);
    fclose(file);
    return found;
}

/* Returns what puts ranks on other hosts, or NULL. Hosts on the command line override the allocation's. */
static const char *find_cause(char **command, size_t program)
{
    bool has_hosts = false;
    for (size_t i = 1; i < program; i++) {
        const char *equals = strchr(command[i], '=');
        const char *value = equals ? equals + 1 : command[i + 1];
        bool is_list = is_option(command[i], host_lists);
        bool is_file = is_option(command[i], host_files);
        if ((is_list && list_has_other_host(value)) || (is_file && file_has_other_host(value)))
            return command[i];
        has_hosts |= is_list || is_file;
    }
    for (const char *const *name = host_file_variables; !has_hosts && *name; name++)
        if (file_has_other_host(plan_variable(*name)))
            return *name;
    const char *nodes = plan_variable("SLURM_JOB_NUM_NODES");
    return !has_hosts && nodes && strcmp(nodes, "1") != 0 ? "SLURM_JOB_NUM_NODES" : NULL;
}

static void append_words(char **line, char **first, char **end)
{
    for (char **word = first; word != end && *word; word++)
        heap_append_word(line, *word);
}

static char *reordered(char **options, char **command, size_t program)
{
    char *line = NULL;
    append_words(&line, command, command + program);
    heap_append(&line, " ", "ergon run");
    append_words(&line, options, command > options && strcmp(command[-1], "--") == 0 ? command - 1 : command);
    heap_append(&line, " ", "--");
    append_words(&line, command + program, NULL);
    return line;
}

bool remote_check(char **options, char **command)
{
    const char *name = basename(command[0]);
    bool is_scheduler = is_among(name, schedulers) ||
                        (strcmp(name, "flux") == 0 && command[1] && is_among(command[1], flux_commands));
    if (!is_scheduler && !is_among(name, launchers))
        return true;
    size_t program = find_program(command);
    const char *cause = is_scheduler ? name : find_cause(command, program);
    if (!cause)
        return true;
    AUTO_FREE char *line = command[program] ? reordered(options, command, program)
                                            : heap_format("%s ... ergon run ... -- PROGRAM", name);
    log_message("%s would start ranks out of ergon's reach%s%s; let it start ergon instead: %s", name,
                is_scheduler ? "" : ", on other nodes, because of ", is_scheduler ? "" : cause, line);
    return false;
}

bool remote_is_torchrun(char **command)
{
    static const char *const names[] = {"torchrun", "torch.distributed.run", "torch.distributed.launch",
                                        NULL};
    while (*command && !is_among(basename(*command), names))
        command++;
    return *command != NULL;
}
