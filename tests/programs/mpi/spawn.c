/* Rank 1 starts processes of this program, which print their arguments. All then meet in one barrier.
 * Usage: spawn one|multiple PROGRAM */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

#define ROOT 1

static MPI_Comm start_children(const char *way, char *program, int rank)
{
    char *arguments[] = {"it's", "two words", NULL};
    MPI_Comm children = MPI_COMM_NULL;
    if (strcmp(way, "one") == 0) {
        /* Only the root's command means anything. */
        MPI_Comm_spawn(rank == ROOT ? program : NULL, rank == ROOT ? arguments : (char **)8, 3,
                       MPI_INFO_NULL, /* NOLINT */
                       ROOT, MPI_COMM_WORLD, &children, MPI_ERRCODES_IGNORE);
    } else {
        MPI_Comm_spawn_multiple(2, (char *[]){program, program}, (char **[]){arguments, arguments + 1},
                                (int[]){1, 2}, (MPI_Info[]){MPI_INFO_NULL, MPI_INFO_NULL}, ROOT,
                                MPI_COMM_WORLD, &children, MPI_ERRCODES_IGNORE);
    }
    return children;
}

int main(int argc, char **argv)
{
    int rank = 0;
    MPI_Comm others = MPI_COMM_NULL;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_get_parent(&others);
    if (others == MPI_COMM_NULL)
        others = start_children(argv[1], argv[2], rank);
    else
        printf("%d: %s\n", argc - 1, argv[1]);
    MPI_Barrier(others);
    MPI_Comm_disconnect(&others);
    return MPI_Finalize();
}
