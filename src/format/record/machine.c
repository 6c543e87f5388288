/* What a leader records of its machine, so that a comparison can tell two apart. */
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "format/record/meta.h"

#define VALUE_SIZE 96

/* `key` starts with a line break. */
static void find_value(char value[VALUE_SIZE], const char *text, const char *key)
{
    const char *line = strstr(text, key);
    const char *colon = line ? strchr(line, ':') : NULL;
    text_copy(value, VALUE_SIZE, colon ? colon + 1 + strspn(colon + 1, " \t") : "");
    value[strcspn(value, "\n")] = '\0';
}

void meta_cpu_model(char *model, size_t size)
{
    /* The first CPU's lines are enough. */
    char text[2048];
    file_read_text(text, sizeof text, "/proc/cpuinfo");
    char name[VALUE_SIZE];
    char implementer[VALUE_SIZE];
    char part[VALUE_SIZE];
    find_value(name, text, "\nmodel name");
    find_value(implementer, text, "\nCPU implementer");
    find_value(part, text, "\nCPU part");
    if (part[0])
        snprintf(model, size, "implementer %.16s part %.16s", implementer, part);
    else
        text_copy(model, size, name);
}

int meta_write_machine(struct meta_writer *writer)
{
    char model[VALUE_SIZE];
    meta_cpu_model(model, sizeof model);
    struct utsname system = {0};
    uname(&system);
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    struct meta_machine machine = {system.machine, model, cpus > 0 ? (uint32_t)cpus : 0, system.release};
    return meta_write(writer, &(struct meta_entry){.kind = BLOCK_MACHINE, .machine = machine});
}
