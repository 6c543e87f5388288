/* Another tool on the profiling interface. It prints how many reductions all ranks made. */
#include <mpi.h>
#include <stdio.h>

static int reductions;

int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op operation, MPI_Comm ranks)
{
    reductions++;
    return PMPI_Allreduce(in, out, count, type, operation, ranks);
}

int MPI_Finalize(void)
{
    int total = 0;
    PMPI_Reduce(&reductions, &total, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    if (total)
        printf("the tool saw %d\n", total);
    return PMPI_Finalize();
}
