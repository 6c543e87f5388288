#include "base/wheels.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/program_path.h"
#include "base/text.h"

struct search {
    const char *pattern;
    char *found;
};

static bool is_python(const char *path)
{
    return text_starts_with(basename(path), "python");
}

/* A virtual environment's Python is a link, and it is the link's place that counts. */
static bool find_python(const char *command, char python[PATH_MAX])
{
    char program[PATH_MAX];
    char head[PATH_MAX];
    if (command && program_locate(command, program) == 0) {
        if (is_python(program))
            return file_absolute_path(python, program) == 0;
        if (file_read_text(head, sizeof head, "%s", program) > 0 && text_starts_with(head, "#!")) {
            char *interpreter = head + 2 + strspn(head + 2, " \t");
            interpreter[strcspn(interpreter, " \t\n")] = '\0';
            if (is_python(interpreter))
                return file_absolute_path(python, interpreter) == 0;
        }
    }
    return program_locate("python3", program) == 0 && file_absolute_path(python, program) == 0;
}

/* Turns PREFIX/bin/python into PREFIX. */
static void cut_to_prefix(char *python)
{
    char *slash;
    for (int i = 0; i < 2 && (slash = strrchr(python, '/')); i++)
        *slash = '\0';
}

/* Looks in the directories that the glob `below` names under `root`, unless the file is found already. */
static void look_in(struct search *search, const char *root, size_t root_length, const char *below)
{
    char literal[PATH_MAX];
    char wanted[PATH_MAX];
    size_t length = 0;
    for (size_t i = 0; i < root_length && length + 2 < sizeof literal; i++) {
        if (strchr("\\*?[", root[i]))
            literal[length++] = '\\';
        literal[length++] = root[i];
    }
    glob_t matches;
    if (search->found || file_path(wanted, "%.*s%s/%s", (int)length, literal, below, search->pattern) != 0 ||
        glob(wanted, 0, NULL, &matches) != 0)
        return;
    const char *best = matches.gl_pathv[0];
    for (size_t i = 1; i < matches.gl_pathc; i++)
        if (strverscmp(basename(matches.gl_pathv[i]), basename(best)) > 0)
            best = matches.gl_pathv[i];
    if (file_absolute_path(wanted, best) == 0)
        search->found = strdup(wanted);
    globfree(&matches);
}

/* `version` is a glob for a directory's name, such as python3.12. */
static void look_in_prefix(struct search *search, const char *prefix, const char *below, const char *version)
{
    static const char *const libraries[] = {"local/lib", "local/lib64", "lib", "lib64"};
    char sites[PATH_MAX];
    for (size_t i = 0; prefix && i < ARRAY_SIZE(libraries); i++)
        if (file_path(sites, "%s/%s/%s/*-packages", below, libraries[i], version) == 0)
            look_in(search, prefix, strlen(prefix), sites);
}

/* The user's own packages, and then those of the installation. */
static void look_in_installation(struct search *search, char *real_python)
{
    char version[NAME_MAX + 1];
    const char *name = basename(real_python);
    text_copy(version, sizeof version, strchr(name, '.') ? name : "python3*");
    const char *user_base = getenv("PYTHONUSERBASE");
    if (!getenv("PYTHONNOUSERSITE"))
        look_in_prefix(search, user_base ? user_base : getenv("HOME"), user_base ? "" : "/.local", version);
    cut_to_prefix(real_python);
    look_in_prefix(search, real_python, "", version);
}

char *wheel_library(const char *command, const char *pattern)
{
    struct search search = {.pattern = pattern};
    for (const char *next = getenv("PYTHONPATH"); next && *next; next += *next == ':') {
        size_t length = strcspn(next, ":");
        if (length)
            look_in(&search, next, length, "");
        next += length;
    }

    char python[PATH_MAX];
    char real_python[PATH_MAX];
    char settings[PATH_MAX];
    if (!find_python(command, python) || !realpath(python, real_python))
        return search.found;
    cut_to_prefix(python);
    bool is_virtual = file_read_text(settings, sizeof settings, "%s/pyvenv.cfg", python) >= 0;
    if (is_virtual)
        look_in_prefix(&search, python, "", "python3*");
    if (!is_virtual || strcasestr(settings, "include-system-site-packages = true"))
        look_in_installation(&search, real_python);
    return search.found;
}
