#include "hooks/mpi/spawn.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/program_path.h"
#include "base/text.h"
#include "hooks/core/loaded.h"
#include "hooks/core/warn.h"

#define SHELL "/bin/sh"

/* The variables cannot be arguments, as MPICH takes only a kilobyte of those. */
static void write_variable(FILE *script, const char *entry)
{
    const char *value = strchr(entry, '=');
    bool is_ergons = text_starts_with(entry, "ERGON_") || (value && strstr(value, "libergon")) ||
                     (text_starts_with(entry, "LD_LIBRARY_PATH=") && strstr(entry, "/ergon/"));
#ifdef __SANITIZE_ADDRESS__
    is_ergons |= text_starts_with(entry, "ASAN_OPTIONS=");
#endif
    if (!is_ergons || entry + strspn(entry, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") != value)
        return;
    fputs("export '", script);
    for (; *entry; entry++)
        fputs(*entry == '\'' ? "'\\''" : (char[]){*entry, '\0'}, script);
    fputs("'\n", script);
}

/* MPI libraries look for a program in the working directory too. */
static bool write_script(char path[PATH_MAX], const char *directory)
{
    int fd = file_path(path, "%s/spawn-XXXXXX", directory) ? -1 : mkstemp(path);
    FILE *script = fd < 0 ? NULL : fdopen(fd, "w");
    if (!script) {
        file_close(fd);
        return false;
    }
    for (char **entry = environ; *entry; entry++)
        write_variable(script, *entry);
    fputs("command -v \"$1\" >/dev/null || { program=./$1; shift; set -- \"$program\" \"$@\"; }\n"
          "exec \"$@\"\n",
          script);
    return fclose(script) == 0;
}

/* Only the library can report a missing program, or follow the hints "wdir" and "path". */
static bool can_start(const char *command)
{
    char found[PATH_MAX];
    char here[PATH_MAX];
    return command && (program_locate(command, found) == 0 ||
                       (file_path(here, "./%s", command) == 0 && program_locate(here, found) == 0));
}

/* For free(). MPI's lists leave the program's name out, and may be NULL. */
static char **through_script(char *script, char *command, char **arguments)
{
    size_t count = 0;
    while (arguments && arguments[count])
        count++;
    char **list = calloc(count + 3, sizeof *list);
    if (!list)
        return NULL;
    list[0] = script;
    list[1] = command;
    for (size_t i = 0; i < count; i++)
        list[2 + i] = arguments[i];
    return list;
}

/* The commands mean nothing on other ranks, and may be any pointers there. */
static bool is_root(long root, long communicator)
{
    int (*rank_of)(long, int *) = (int (*)(long, int *))loaded_find("PMPI_Comm_rank");
    int rank = -1;
    return rank_of && rank_of(communicator, &rank) == 0 && rank == (int)root;
}

struct spawn {
    size_t count;
    char **commands;
    char ***arguments; /* or NULL */
};

/* Returns NULL, or why not. The caller frees `changed` either way. */
static const char *redirect(struct spawn *changed, const struct spawn *given, char script[PATH_MAX])
{
    const char *directory = getenv(SPAWN_VARIABLE);
    if (!directory)
        return "under ERGON=1 they do not join the run; use 'ergon run'";
    for (size_t i = 0; i < given->count; i++)
        if (!can_start(given->commands[i]))
            return "their program is neither on the PATH nor in the working directory; give its full path";
    if (!write_script(script, directory))
        return "the run's directory could not be written to";
    changed->commands = calloc(given->count, sizeof *changed->commands);
    changed->arguments = calloc(given->count, sizeof *changed->arguments);
    for (size_t i = 0; changed->commands && changed->arguments && i < given->count; i++) {
        changed->commands[i] = SHELL;
        changed->arguments[i] =
            through_script(script, given->commands[i], given->arguments ? given->arguments[i] : NULL);
        if (!changed->arguments[i])
            break;
        changed->count++;
    }
    return changed->count == given->count ? NULL : "there was no memory";
}

long mpi_spawn(wrapper_handler *call, const struct wrapper *wrapper, long *words, bool is_multiple)
{
    /* Both go on with: command, arguments, number of processes, hints, root, communicator. */
    long *parameters = words + is_multiple;
    bool inherits = getenv("ERGON_PLAN") && !getenv(SPAWN_VARIABLE);
    if (inherits || (is_multiple && (int)words[0] < 1) || !is_root(parameters[4], parameters[5]))
        return call(wrapper, words);

    char *command = (char *)parameters[0];
    char **arguments = (char **)parameters[1];
    struct spawn given = {1, &command, &arguments};
    if (is_multiple)
        given = (struct spawn){(size_t)(int)words[0], (char **)parameters[0], (char ***)parameters[1]};
    struct spawn changed = {0};
    char script[PATH_MAX] = "";
    int saved_errno = errno;
    const char *failure = redirect(&changed, &given, script);
    errno = saved_errno;
    if (!failure) {
        parameters[0] = is_multiple ? (long)changed.commands : (long)changed.commands[0];
        parameters[1] = is_multiple ? (long)changed.arguments : (long)changed.arguments[0];
    }
    long result = call(wrapper, words);
    if (failure && (int)result == 0)
        hook_warn(WARN_MPI_SPAWN_NOT_RECORDED, failure);

    /* The call returns once they have all called MPI_Init(). */
    if (script[0])
        unlink(script);
    for (size_t i = 0; i < changed.count; i++)
        free(changed.arguments[i]);
    free(changed.arguments);
    free(changed.commands);
    return result;
}
