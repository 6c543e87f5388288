/* A library that uses libergon, for a program that does not. */
#include "situation.h"

__attribute__((visibility("default"))) void plugin_work(void);

void plugin_work(void)
{
    work("plugin");
}

__attribute__((constructor)) static void on_load(void)
{
    work("load");
}

__attribute__((destructor)) static void on_unload(void)
{
    work("unload");
}
