! Heat spreading along a rod, with a span for each stage.
!
!     gfortran PREFIX/include/ergon/ergon.f90 heat.f90 $(pkg-config --libs ergon) -o heat
!     ergon run -- ./heat
program heat
    use ergon
    implicit none
    integer, parameter :: cells = 100000, steps = 50
    real, allocatable :: rod(:)
    integer(ergon_id) :: diffuse
    integer :: step

    call ergon_begin("set up")
    allocate (rod(cells), source=0.0)
    rod(cells/2) = 1000.0
    call ergon_end("set up")

    diffuse = ergon_name("diffuse")
    do step = 1, steps
        call ergon_begin(diffuse)
        rod(2:cells - 1) = 0.5*rod(2:cells - 1) + 0.25*(rod(:cells - 2) + rod(3:))
        call ergon_end(diffuse)
    end do

    print "(a, f0.1)", "hottest cell: ", maxval(rod)
    deallocate (rod)
end program
