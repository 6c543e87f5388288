/* 1, 4 and 8 barriers are made while profiling is on, and 2 while it is off. */
#include <mpi.h>

static void barriers(int count)
{
    while (count--)
        MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    barriers(1);
    int error = MPI_Pcontrol(0);
    error |= MPI_Pcontrol(2);
    barriers(2);
    error |= MPI_Pcontrol(1, "a region");
    barriers(4);
    error |= MPI_Pcontrol(-1, "a region");
    barriers(8);
    return error | MPI_Finalize();
}
