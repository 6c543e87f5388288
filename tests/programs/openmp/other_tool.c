/* An OMPT tool that only says that the runtime chose it. */
#include <stdint.h>
#include <stdio.h>

struct tool {
    int (*initialize)(void *lookup, int device, void *data);
    void (*finalize)(void *data);
    uint64_t data;
};

struct tool *ompt_start_tool(unsigned version, const char *runtime);

static int initialize(void *lookup, int device, void *data)
{
    (void)lookup, (void)device, (void)data;
    puts("other tool");
    return 1;
}

static void finalize(void *data)
{
    (void)data;
}

struct tool *ompt_start_tool(unsigned version, const char *runtime)
{
    (void)version, (void)runtime;
    static struct tool tool = {initialize, finalize, 0};
    return &tool;
}
