/* MPI: a span for each common call. A wrapper calls the MPI library, or another tool. */
#include <stdio.h>
#include <string.h>

#include <ergon/ergon.h>

#include "base/text.h"
#include "hooks/core/attach.h"
#include "hooks/core/enabled.h"
#include "hooks/core/wrapper.h"
#include "hooks/mpi/spawn.h"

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
    " Comm_dup Comm_split Comm_split_type Comm_create Cart_create Comm_spawn Comm_spawn_multiple ";

static _Thread_local bool in_call __attribute__((tls_model("initial-exec")));

static long record_call(const struct wrapper *wrapper, long *words)
{
    ergon_id unit = (ergon_id)wrapper->detail;
    bool nested = in_call;
    in_call = true;
    ergon_begin(unit);
    long result = wrapper_forward(wrapper, words);
    ergon_end(unit);
    in_call = nested;
    return result;
}

/* Inside another call, a tool is passing that on, or making one of its own. */
static long record_pmpi_call(const struct wrapper *wrapper, long *words)
{
    return in_call ? wrapper_forward(wrapper, words) : record_call(wrapper, words);
}

static long record_spawn(const struct wrapper *wrapper, long *words)
{
    return in_call ? wrapper_forward(wrapper, words) : mpi_spawn(record_call, wrapper, words, false);
}

static long record_spawn_multiple(const struct wrapper *wrapper, long *words)
{
    return in_call ? wrapper_forward(wrapper, words) : mpi_spawn(record_call, wrapper, words, true);
}

/* The standard gives 0 for off and 1 for on. Its 2 asks for a flush, and tools give other levels their own
 * meanings. The call may have any number of arguments, which stay where they are. */
static long obey_pcontrol(const struct wrapper *wrapper, long *words)
{
    if ((int)words[0] == 0)
        ergon_pause();
    else if ((int)words[0] == 1)
        ergon_resume();
    return wrapper_tail_call(wrapper, words);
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

static void wrap_import(const struct import *import)
{
    bool is_pmpi = import->name[0] == 'P';
    const char *symbol = import->name + is_pmpi;
    char unit[64];
    if (import->is_own || !text_starts_with(symbol, "MPI_"))
        return;
    if (strcmp(symbol, "MPI_Pcontrol") == 0)
        wrapper_install(import, obey_pcontrol, 0);
    else if (name_unit(symbol, unit, sizeof unit))
        wrapper_install(import,
                        strcmp(unit, "MPI_Comm_spawn") == 0            ? record_spawn
                        : strcmp(unit, "MPI_Comm_spawn_multiple") == 0 ? record_spawn_multiple
                        : is_pmpi                                      ? record_pmpi_call
                                                                       : record_call,
                        ergon_name(unit));
}

void mpi_attach(const struct symbol_object *file)
{
    /* Open MPI's components are part of the library, and their calls are not the program's. */
    if (hook_is_enabled("mpi") && !strstr(file->path, "/mca_"))
        imports_visit(file, wrap_import);
}
