/* Somebody else's tool for NVTX, ITT and Kokkos. Each of its parts prints its name. */
#include <stdint.h>
#include <stdio.h>

int InitializeInjectionNvtx2(void *get_table);
int InitializeInjectionNvtx2Preinject(void *get_table);
void __itt_api_init(void *library, int groups);
void kokkosp_begin_parallel_for(const char *name, uint32_t device, uint64_t *kernel);
void kokkosp_begin_parallel_reduce(const char *name, uint32_t device, uint64_t *kernel);

int InitializeInjectionNvtx2(void *get_table)
{
    puts("other tool");
    return get_table != NULL;
}

/* This call and the one below go through the dynamic linker, and must not reach ergon's function. */
int InitializeInjectionNvtx2Preinject(void *get_table)
{
    return InitializeInjectionNvtx2(get_table);
}

void kokkosp_begin_parallel_reduce(const char *name, uint32_t device, uint64_t *kernel)
{
    kokkosp_begin_parallel_for(name, device, kernel);
}

void kokkosp_begin_parallel_for(const char *name, uint32_t device, uint64_t *kernel)
{
    *kernel = device;
    printf("other tool: %s\n", name);
}

void __itt_api_init(void *library, int groups)
{
    (void)library;
    (void)groups;
    puts("other tool");
}
