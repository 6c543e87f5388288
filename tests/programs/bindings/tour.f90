! The tour that tests/scenarios/bindings.py describes, with names in padded variables.
program tour
    use, intrinsic :: iso_c_binding, only: c_int
    use ergon
    implicit none
    interface
        subroutine touch_pages(pages) bind(c)
            import :: c_int
            integer(c_int), value :: pages
        end subroutine
    end interface
    character(len=20) :: padded
    character(len=*), parameter :: unended = "outermost"
    integer(ergon_token) :: outer, request
    integer :: turn

    padded = "inner"
    if (ergon_name(padded) /= ergon_name("inner")) stop 1
    if (ergon_name(" inner") == ergon_name("inner")) stop 2
    if (ergon_name("   ") /= ergon_name("")) stop 3

    call ergon_pause()
    call work(800)
    call ergon_resume()

    call ergon_begin(unended(1:5))
    do turn = 1, 3
        call work(200)
    end do
    call touch_pages(100)
    outer = ergon_current()
    call ergon_async_end(ergon_async_begin(ergon_name("request")))
    padded = "request"
    request = ergon_async_begin(padded)
    call ergon_assist_begin(request)
    call touch_pages(400)
    call ergon_assist_end()
    call ergon_async_end(request)
    call ergon_assist_begin(outer)
    call touch_pages(500)
    call ergon_assist_end()
    call ergon_end("outer")

    padded = "stw"
    call ergon_phase(padded)
    call ergon_begin("collect")
    call touch_pages(300)
    call ergon_end("collect  ")
    call ergon_phase(ergon_name("other"))
    padded = "toured"
    if (ergon_active()) call ergon_warn(padded)

contains

    subroutine work(pages)
        integer(c_int), intent(in) :: pages
        call ergon_begin("failing")
        call ergon_begin(ergon_name(padded))
        call touch_pages(pages)
        call ergon_end(padded)
        call ergon_end(ergon_name("failing"))
    end subroutine

end program
