/* The names and registers of loaded kernels. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "devices/rocm/rocm.h"

#define DESCRIPTOR_SUFFIX ".kd"

struct symbol {
    _Atomic uint32_t users; /* the SDK unloads everything at exit, while other threads may still launch */
    uint32_t scalar_registers;
    uint32_t vector_registers;
    uint32_t accumulator_registers;
    char name[];
};

static struct handle_map symbols;

static void release(struct symbol *symbol)
{
    if (symbol && --symbol->users == 0)
        free(symbol);
}

static struct symbol *acquire(uint64_t kernel)
{
    devices_lock();
    struct symbol *symbol = handle_map_get(&symbols, kernel);
    if (symbol)
        symbol->users++;
    devices_unlock();
    return symbol;
}

static void load(const struct rocp_symbol *loaded)
{
    size_t length = strlen(loaded->name);
    size_t stem = excess(length, strlen(DESCRIPTOR_SUFFIX));
    if (strcmp(loaded->name + stem, DESCRIPTOR_SUFFIX) == 0)
        length = stem;
    struct symbol *symbol = calloc(1, sizeof *symbol + length + 1);
    if (!symbol)
        return;
    symbol->users = 1;
    symbol->scalar_registers = loaded->scalar_registers;
    symbol->vector_registers = loaded->vector_registers;
    symbol->accumulator_registers = loaded->accumulator_registers;
    memcpy(symbol->name, loaded->name, length);
    if (!handle_map_put(&symbols, loaded->kernel, symbol))
        free(symbol);
}

void rocm_on_symbol(struct rocp_record record, uint64_t *kept, void *unused)
{
    (void)kept;
    (void)unused;
    int saved_errno = errno;
    const struct rocp_symbol *symbol = record.payload;
    release(handle_map_take(&symbols, symbol->kernel));
    if (record.phase == ROCP_ENTER && symbol->name) {
        rocm_guard_collective(symbol->name);
        load(symbol);
    }
    errno = saved_errno;
}

static void fill_details(uint64_t *details, const struct rocp_dispatch *dispatch, const struct symbol *symbol)
{
    for (int axis = 0; axis < 3; axis++) {
        details[DETAIL_GRID_X + axis] = dispatch->grid[axis];
        details[DETAIL_WORKGROUP_X + axis] = dispatch->workgroup[axis];
    }
    details[DETAIL_LOCAL_BYTES] = dispatch->local_bytes;
    details[DETAIL_SCRATCH_BYTES] = dispatch->scratch_bytes;
    if (!symbol)
        return;
    details[DETAIL_SCALAR_REGISTERS] = symbol->scalar_registers;
    details[DETAIL_VECTOR_REGISTERS] = symbol->vector_registers;
    details[DETAIL_ACCUMULATOR_REGISTERS] = symbol->accumulator_registers;
}

struct launch *rocm_launch(struct rocm_gpu *gpu, const struct rocp_dispatch *dispatch, struct origin origin)
{
    struct symbol *symbol = acquire(dispatch->kernel);
    const char *name = symbol ? symbol->name : NULL;
    struct launch *launch = rocm_can_count(gpu) ? launch_kernel(gpu->device, name, origin)
                                                : launch_timed_kernel(gpu->device, name, origin);
    if (launch) {
        launch->dispatch.queue = device_queue(gpu->device, dispatch->queue);
        fill_details(launch->dispatch.details, dispatch, symbol);
    }
    release(symbol);
    return launch;
}
