#include "job/placeholders.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/containers/heap.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text/suggest.h"
#include "base/warnings/codes.h"
#include "job/job.h"
#include "plan/plan.h"

#define DIGITS "0123456789"
#define WORD DIGITS "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum kind {
    KIND_HOSTNAME,
    KIND_PID,
    KIND_JOB,
    KIND_RANK,
    KIND_SIZE,
    KIND_PPID,
    KIND_PGID,
    KIND_PSID,
    KIND_PSIZE,
    KIND_NID,
    KIND_CWD,
    KIND_DATE,
    KIND_TIME,
    KIND_ARGV,
    KIND_ARGT,
    KIND_ARGS,
    KIND_TAG,
    KIND_ARGUMENT,
    KIND_VARIABLE,
};

static const char *const names[KIND_ARGUMENT] = {
    [KIND_HOSTNAME] = "hostname", [KIND_PID] = "pid",   [KIND_JOB] = "job",   [KIND_RANK] = "rank",
    [KIND_SIZE] = "size",         [KIND_PPID] = "ppid", [KIND_PGID] = "pgid", [KIND_PSID] = "psid",
    [KIND_PSIZE] = "psize",       [KIND_NID] = "nid",   [KIND_CWD] = "cwd",   [KIND_DATE] = "launch_date",
    [KIND_TIME] = "launch_time",  [KIND_ARGV] = "argv", [KIND_ARGT] = "argt", [KIND_ARGS] = "args",
    [KIND_TAG] = "tag",
};

/* REACH_JOB for the others. */
static const enum placeholder_reach reaches[KIND_VARIABLE + 1] = {
    [KIND_PID] = REACH_PROCESS,   [KIND_RANK] = REACH_PROCESS, [KIND_NID] = REACH_PROCESS,
    [KIND_HOSTNAME] = REACH_NODE, [KIND_PPID] = REACH_NODE,    [KIND_PGID] = REACH_NODE,
    [KIND_PSID] = REACH_NODE,     [KIND_PSIZE] = REACH_NODE,
};

/* The first five kinds also go by their initials, as in %p. */
static const char initials[] = "hpjrs";

struct placeholder {
    size_t length; /* 0 if there is none */
    enum kind kind;
    const char *operand; /* a variable's name or an argument's number */
};

static struct placeholder match_variable(const char *text)
{
    static const char *const openings[] = {"%env{", "%ENV{", "%q{", "$env{", "$ENV{"};
    for (size_t i = 0; i < ARRAY_SIZE(openings); i++) {
        if (!text_starts_with(text, openings[i]))
            continue;
        const char *name = text + strlen(openings[i]);
        const char *end = name + strspn(name, WORD);
        if (end > name && *end == '}')
            return (struct placeholder){(size_t)(end - text) + 1 + (*text == '%' && end[1] == '%'),
                                        KIND_VARIABLE, name};
    }
    return (struct placeholder){0};
}

static struct placeholder match(const char *text)
{
    if (*text != '%' && *text != '{')
        return match_variable(text);
    const char *name = text + 1;
    size_t length = strspn(name, WORD);
    if (name[length] == (*text == '%' ? '%' : '}')) {
        for (size_t i = 0; i < ARRAY_SIZE(names); i++)
            if (strlen(names[i]) == length && text_starts_with(name, names[i]))
                return (struct placeholder){length + 2, (enum kind)i, ""};
        if (length > 3 && text_starts_with(name, "arg") && strspn(name + 3, DIGITS) == length - 3)
            return (struct placeholder){length + 2, KIND_ARGUMENT, name + 3};
    }
    /* Not before a letter, or the misspelt %pdi% would pass for %p. */
    if (*text == '%' && *name && strchr(initials, *name) && !isalpha((unsigned char)name[1]))
        return (struct placeholder){2, (enum kind)(strchr(initials, *name) - initials), ""};
    return match_variable(text);
}

bool placeholders_check(const char *path, char *error, size_t error_size)
{
    while (*path && (match(path).length || *path != '%' || !isalpha((unsigned char)path[1])))
        path += max_u64(match(path).length, 1);
    if (!*path)
        return true;
    AUTO_FREE char *typed = heap_copy(path + 1, strspn(path + 1, WORD "{}"));
    struct suggestion suggestion = {.typed = typed};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        suggest_offer(&suggestion, names[i]);
    int length = (int)strlen(typed) + 1 + (path[strlen(typed) + 1] == '%');
    if (suggestion.nearest[0])
        return text_fail(error, error_size, "unknown placeholder %.*s; did you mean %%%s%%?", length, path,
                         suggestion.nearest);
    return text_fail(error, error_size, "unknown placeholder %.*s; there are %s and more", length, path,
                     "%pid%, %hostname%, %rank%, %job%, %env{NAME}%");
}

enum placeholder_reach placeholders_reach(const char *path, const struct job *job)
{
    enum placeholder_reach reach = REACH_JOB;
    while (*path) {
        struct placeholder placeholder = match(path);
        if (placeholder.length && reaches[placeholder.kind] > reach)
            reach = reaches[placeholder.kind];
        if (placeholder.kind == KIND_VARIABLE && job->launcher &&
            text_starts_with(placeholder.operand, job->rank_variable))
            reach = REACH_PROCESS;
        path += max_u64(placeholder.length, 1);
    }
    return reach;
}

static const char *variable_or(const char *name, const char *otherwise)
{
    return plan_variable(name) ? plan_variable(name) : otherwise;
}

static char *variable_value(const char *name_and_more)
{
    AUTO_FREE char *name = heap_copy(name_and_more, strspn(name_and_more, WORD));
    const char *value = getenv(name);
    if (!value && job_is_lead_rank)
        warning_print(WARN_PLACEHOLDER_UNSET, name);
    return heap_format("%s", value ? value : "");
}

/* Up to `count` words from `first`, as one component of a path. */
static char *condense(char **command, size_t first, size_t count)
{
    char *joined = NULL;
    for (size_t i = 0; command[i]; i++)
        if (i >= first && i - first < count)
            heap_append(&joined, "_", command[i] + strspn(command[i], " ./_"));
    for (char *slash = joined; slash && (slash = strchr(slash, '/'));)
        *slash = '_';
    return joined ? joined : heap_format("%s", "");
}

static char *tag_and_arguments(char **command, size_t count)
{
    AUTO_FREE char *arguments = condense(command, 1, count);
    return heap_format("%s%s", basename(command[0]), arguments);
}

static char *local_time(bool with_minute)
{
    char text[64] = "";
    struct tm parts;
    if (localtime_r(&(time_t){time(NULL)}, &parts))
        strftime(text, sizeof text, with_minute ? "%F_%H.%M" : "%F", &parts);
    return heap_format("%s", text);
}

static int count_siblings(void)
{
    char text[16384];
    int length = file_read_text(text, sizeof text, "/proc/%d/task/%d/children", getppid(), getppid());
    int count = 1;
    for (int i = 0; i < length; i++)
        count += text[i] == ' ';
    return count;
}

static char *value_of(const struct placeholder *placeholder, char **command, const struct job *job)
{
    struct utsname system = {0};
    char directory[PATH_MAX];
    /* rocprofv3 takes the MPI_ variables too. They are too common to make a process a rank. */
    const char *rank =
        job->launcher ? getenv(job->rank_variable) : variable_or("MPI_RANKID", plan_variable("MPI_RANK"));
    const char *size = variable_or("MPI_NRANKS", variable_or("MPI_SIZE", "1"));
    switch (placeholder->kind) {
    case KIND_HOSTNAME:
        uname(&system);
        return heap_format("%s", system.nodename);
    case KIND_PID:
        return heap_format("%d", getpid());
    case KIND_JOB:
        return heap_format("%s", variable_or("SLURM_JOB_ID", "0"));
    case KIND_RANK:
        return heap_format("%s", rank ? rank : "0");
    case KIND_SIZE:
        return job->size ? heap_format("%u", job->size) : heap_format("%s", size);
    case KIND_PPID:
        return heap_format("%d", getppid());
    case KIND_PGID:
        return heap_format("%d", getpgrp());
    case KIND_PSID:
        return heap_format("%d", getsid(0));
    case KIND_PSIZE:
        return heap_format("%d", count_siblings());
    case KIND_NID:
        return rank ? heap_format("%s", rank) : heap_format("%d", getpid());
    case KIND_CWD:
        return heap_format("%s", getcwd(directory, sizeof directory) ? directory : ".");
    case KIND_DATE:
    case KIND_TIME:
        return local_time(placeholder->kind == KIND_TIME);
    case KIND_ARGV:
    case KIND_ARGS:
        return condense(command, placeholder->kind == KIND_ARGS, SIZE_MAX);
    case KIND_ARGT:
    case KIND_TAG:
        return tag_and_arguments(command, placeholder->kind == KIND_ARGT ? SIZE_MAX : 0);
    case KIND_ARGUMENT:
        return condense(command, strtoul(placeholder->operand, NULL, 10), 1);
    default:
        return variable_value(placeholder->operand);
    }
}

char *placeholders_expand(const char *path, char **command, const struct job *job)
{
    char *expanded = heap_format("%s", "");
    for (const char *next = path; *next;) {
        struct placeholder placeholder = match(next);
        /* "%env{UNSET}%/run" must not become "/run". */
        if (!expanded[0] && next != path && *next == '/')
            break;
        AUTO_FREE char *value =
            placeholder.length ? value_of(&placeholder, command, job) : heap_copy(next, 1);
        heap_append(&expanded, "", value);
        next += max_u64(placeholder.length, 1);
    }
    if (expanded[0])
        return expanded;
    log_message("cannot create a run in %s: its first part expands to nothing", path);
    free(expanded);
    return NULL;
}
