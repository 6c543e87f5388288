/* A serial stand-in for MPI, as solvers ship. The result tells one copy from another. */
#ifndef RESULT
#define RESULT 0
#endif

int MPI_Init(void);
int MPI_Barrier(int ranks);

int MPI_Init(void)
{
    return 0;
}

int MPI_Barrier(int ranks)
{
    return ranks * RESULT;
}
