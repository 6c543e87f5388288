/* MPI: a span for each common call.
 *
 * The hooks define no MPI symbol, since a program that looks for one would then think that it has MPI.
 * Each file's imports are instead pointed at wrappers, which call what the import was bound to: the MPI
 * library, or another tool. */
#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include <ergon/ergon.h>

#include "base/text.h"
#include "base/util.h"
#include "hooks/chosen.h"
#include "hooks/mpi_imports.h"
#include "hooks/warn.h"

/* Each stands for MPI_NAME, PMPI_NAME, and their large-count forms that end in _c. */
static const char call_names[] =
    " Init Init_thread Finalize"
    " Send Bsend Rsend Ssend Recv Mrecv Sendrecv Sendrecv_replace"
    " Isend Ibsend Irsend Issend Irecv Imrecv Isendrecv Isendrecv_replace Start Startall"
    " Probe Iprobe Mprobe Improbe Wait Waitall Waitany Waitsome Test Testall Testany Testsome"
    " Barrier Bcast Gather Gatherv Scatter Scatterv Allgather Allgatherv Alltoall Alltoallv Alltoallw"
    " Reduce Allreduce Reduce_scatter Reduce_scatter_block Scan Exscan"
    " Ibarrier Ibcast Igather Igatherv Iscatter Iscatterv Iallgather Iallgatherv Ialltoall Ialltoallv"
    " Ialltoallw Ireduce Iallreduce Ireduce_scatter Ireduce_scatter_block Iscan Iexscan"
    " Neighbor_allgather Neighbor_allgatherv Neighbor_alltoall Neighbor_alltoallv Neighbor_alltoallw"
    " Ineighbor_allgather Ineighbor_allgatherv Ineighbor_alltoall Ineighbor_alltoallv Ineighbor_alltoallw"
    " Comm_dup Comm_split Comm_split_type Comm_create Cart_create ";

/* Every argument of those calls is an integer or a pointer, which both ABIs pass in a word of its own, and
 * none has more than MPI_Sendrecv's twelve. So one signature fits any MPI's handles. */
#define PARAMETERS                                                                                           \
    long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l
typedef long (*mpi_function)(PARAMETERS);

#define WRAPPER_COUNT 512

static struct call {
    mpi_function target;
    ergon_id unit;
    bool is_pmpi;
} calls[WRAPPER_COUNT];
static atomic_uint call_count;

static atomic_bool attached;
static _Thread_local bool in_call __attribute__((tls_model("initial-exec")));

static NOINLINE long forward(PARAMETERS, const struct call *call)
{
    /* A tool is passing the call on, or making one of its own. */
    bool nested = in_call;
    if (nested && call->is_pmpi)
        return call->target(ARGUMENTS);
    in_call = true;
    ergon_begin(call->unit);
    long result = call->target(ARGUMENTS);
    ergon_end(call->unit);
    in_call = nested;
    return result;
}

/* Gives X each octal number from 0000 to 0777. */
#define EACH_8(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define EACH_32(X, a, b, c, d) EACH_8(X, a) EACH_8(X, b) EACH_8(X, c) EACH_8(X, d)
#define EACH_64(X, n) EACH_32(X, n##0, n##1, n##2, n##3) EACH_32(X, n##4, n##5, n##6, n##7)
#define EACH_256(X, a, b, c, d) EACH_64(X, a) EACH_64(X, b) EACH_64(X, c) EACH_64(X, d)
#define EACH_WRAPPER(X) EACH_256(X, 00, 01, 02, 03) EACH_256(X, 04, 05, 06, 07)

#define DEFINE_WRAPPER(n)                                                                                    \
    static long wrapper_##n(PARAMETERS)                                                                      \
    {                                                                                                        \
        return forward(ARGUMENTS, &calls[n]);                                                                \
    }
EACH_WRAPPER(DEFINE_WRAPPER)

#define NAME_WRAPPER(n) wrapper_##n,
static const mpi_function wrappers[WRAPPER_COUNT] = {EACH_WRAPPER(NAME_WRAPPER)};

/* Returns NULL when all are taken. */
static mpi_function wrapper_for(struct call call)
{
    unsigned count = (unsigned)min_u64(atomic_load(&call_count), WRAPPER_COUNT);
    for (unsigned i = 0; i < count; i++)
        if (calls[i].target == call.target && calls[i].unit == call.unit && calls[i].is_pmpi == call.is_pmpi)
            return wrappers[i];
    unsigned index = atomic_fetch_add(&call_count, 1);
    if (index >= WRAPPER_COUNT)
        return NULL;
    calls[index] = call;
    return wrappers[index];
}

/* Writes the unit's name for a symbol that starts with MPI_. Returns false if it is no unit. */
static bool name_unit(const char *symbol, char *unit, size_t size)
{
    const char *name = symbol + strlen("MPI_");
    int length = (int)strlen(name);
    if (length > 2 && strcmp(name + length - 2, "_c") == 0)
        length -= 2;
    snprintf(unit, size, " %.*s ", length, name);
    bool known = strstr(call_names, unit) != NULL;
    snprintf(unit, size, "MPI_%.*s", length, name);
    return known;
}

static void warn_of(const struct import *import, const char *cause)
{
    HOOK_WARN_ONCE("some MPI calls were not recorded, such as those of %s from %s: %s", import->name,
                   *import->object->path ? import->object->path : "the program", cause);
}

static void wrap_import(const struct import *import)
{
    bool is_pmpi = import->name[0] == 'P';
    const char *symbol = import->name + is_pmpi;
    char unit[64];
    if (symbol[0] != 'M' || !text_starts_with(symbol, "MPI_") || !name_unit(symbol, unit, sizeof unit))
        return;
    void *target;
    if (!import_target(import, &target)) {
        warn_of(import, "several libraries define it; set LD_BIND_NOW=1");
        return;
    }
    if (!target)
        return;
    mpi_function wrapper = wrapper_for((struct call){(mpi_function)target, ergon_name(unit), is_pmpi});
    if (!wrapper)
        warn_of(import, "too many MPI libraries have been loaded");
    else if (!import_redirect(import, (void *)wrapper))
        warn_of(import, "the system does not let its table of imports be changed");
}

static void wrap_file_at(const void *address)
{
    int saved_errno = errno;
    struct symbol_object object = symbol_object_at(address);
    /* Open MPI's components are part of the library, and their calls are not the program's. */
    if (object.start && !strstr(object.path, "/mca_"))
        imports_visit(&object, wrap_import);
    errno = saved_errno;
}

__attribute__((constructor)) static void attach(void)
{
    if (!hook_chosen("mpi"))
        return;
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
        wrap_file_at(map->l_ld);
    atomic_store(&attached, true);
}

/* glibc's start-up code in every file calls this if it exists, between relocation and the constructors.
 * Wrapping dlopen() instead would change whose search path it uses. The first calls come before a sanitizer
 * has started. */
ERGON_API void __gmon_start__(void);
__attribute__((no_sanitize("address", "undefined"))) void __gmon_start__(void)
{
    if (atomic_load(&attached))
        wrap_file_at(__builtin_return_address(0));
}
