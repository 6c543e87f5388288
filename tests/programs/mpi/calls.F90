! Known MPI calls, through the module that BINDING names.
program calls
    use BINDING
    implicit none
    integer :: error, ranks, total, i

    call MPI_Init(error)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
    do i = 1, 7
        call MPI_Allreduce(i, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
        if (total /= i * ranks) error stop
    end do
    do i = 1, 3
        call MPI_Barrier(MPI_COMM_WORLD, error)
    end do
    call MPI_Finalize(error)
end program
