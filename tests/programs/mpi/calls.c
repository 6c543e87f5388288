/* Known MPI calls, on any number of ranks. It fails if an argument or a result is lost on the way. */
#include <assert.h>
#include <mpi.h>

static void exchange(int rank, int size)
{
    int next = (rank + 1) % size;
    int previous = (rank + size - 1) % size;
    int got = -1;
    MPI_Status status;
    for (int tag = 0; tag < 5; tag++) {
        MPI_Sendrecv(&rank, 1, MPI_INT, next, tag, &got, 1, MPI_INT, previous, tag, MPI_COMM_WORLD, &status);
        assert(got == previous && status.MPI_TAG == tag);
    }

    MPI_Request request;
    MPI_Isend(&rank, 1, MPI_INT, next, 9, MPI_COMM_WORLD, &request);
    MPI_Probe(previous, 9, MPI_COMM_WORLD, &status);
    MPI_Recv(&got, 1, MPI_INT, previous, 9, MPI_COMM_WORLD, &status);
    MPI_Wait(&request, &status);
    int done = 0;
    MPI_Test(&request, &done, &status);
    assert(done);
}

static void reduce(int size)
{
    int one = 1;
    int sum = 0;
    for (int i = 0; i < 7; i++)
        MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    assert(sum == size);

    MPI_Request request;
    MPI_Status status;
    MPI_Iallreduce(&size, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Waitall(1, &request, &status);
    assert(sum == size * size);

    int (*volatile broadcast)(void *, int, MPI_Datatype, int, MPI_Comm) = MPI_Bcast;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    int error = broadcast(&sum, 1, MPI_INT, size, MPI_COMM_WORLD);
    MPI_Error_class(error, &error);
    assert(error == MPI_ERR_ROOT);
}

/* The library makes collective calls of its own for this. */
static void open_a_file(void)
{
    MPI_File file;
    int error =
        MPI_File_open(MPI_COMM_WORLD, "scratch", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    assert(error == MPI_SUCCESS);
    MPI_File_close(&file);
}

static int at_finalize(MPI_Comm self, int key, void *value, void *state)
{
    (void)self, (void)key, (void)value, (void)state;
    return MPI_Barrier(MPI_COMM_WORLD);
}

int main(void)
{
    int rank;
    int size;
    MPI_Init(0, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    exchange(rank, size);
    reduce(size);
    open_a_file();

    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_finalize, &key, 0);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, 0);
    return MPI_Finalize();
}
