! ergon for Fortran 2008. ergon.h gives the contract of each call.
!
! Compile this file with the program, as a .mod file suits only the compiler that wrote it. A string's
! trailing blanks are padding, and are not part of a name.
module ergon
    use, intrinsic :: iso_c_binding, only: c_char, c_int, c_int32_t, c_int64_t, c_null_char
    implicit none
    private

    public :: ergon_name, ergon_begin, ergon_end, ergon_async_begin, ergon_async_end
    public :: ergon_current, ergon_assist_begin, ergon_assist_end
    public :: ergon_phase, ergon_pause, ergon_resume, ergon_active, ergon_warn

    ! Kinds, as in: integer(ergon_id) :: solve
    integer, parameter, public :: ergon_id = c_int32_t
    integer, parameter, public :: ergon_token = c_int64_t

    ! These four take an id from ergon_name(), or a name, which is looked up each time.
    interface ergon_begin
        subroutine begin_id(unit) bind(c, name="ergon_begin")
            import :: c_int32_t
            integer(c_int32_t), value :: unit
        end subroutine
        module procedure begin_named
    end interface

    interface ergon_end
        subroutine end_id(unit) bind(c, name="ergon_end")
            import :: c_int32_t
            integer(c_int32_t), value :: unit
        end subroutine
        module procedure end_named
    end interface

    interface ergon_async_begin
        integer(c_int64_t) function async_begin_id(unit) bind(c, name="ergon_async_begin")
            import :: c_int32_t, c_int64_t
            integer(c_int32_t), value :: unit
        end function
        module procedure async_begin_named
    end interface

    interface ergon_phase
        subroutine phase_id(phase) bind(c, name="ergon_phase")
            import :: c_int32_t
            integer(c_int32_t), value :: phase
        end subroutine
        module procedure phase_named
    end interface

    interface
        subroutine ergon_async_end(span) bind(c)
            import :: c_int64_t
            integer(c_int64_t), value :: span
        end subroutine

        integer(c_int64_t) function ergon_current() bind(c)
            import :: c_int64_t
        end function

        subroutine ergon_assist_begin(span) bind(c)
            import :: c_int64_t
            integer(c_int64_t), value :: span
        end subroutine

        subroutine ergon_assist_end() bind(c)
        end subroutine

        subroutine ergon_pause() bind(c)
        end subroutine

        subroutine ergon_resume() bind(c)
        end subroutine

        integer(c_int32_t) function c_name(name) bind(c, name="ergon_name")
            import :: c_char, c_int32_t
            character(kind=c_char), intent(in) :: name(*)
        end function

        integer(c_int) function c_active() bind(c, name="ergon_active")
            import :: c_int
        end function

        subroutine c_warn(message) bind(c, name="ergon_warn")
            import :: c_char
            character(kind=c_char), intent(in) :: message(*)
        end subroutine
    end interface

contains

    ! Each is recursive, so that no compiler keeps its variables where threads would share them.

    recursive integer(ergon_id) function ergon_name(name)
        character(len=*), intent(in) :: name
        ! Filled in two steps, because a concatenation would allocate.
        character(kind=c_char, len=len_trim(name) + 1) :: ended
        ended = name
        ended(len(ended):) = c_null_char
        ergon_name = c_name(ended)
    end function

    recursive subroutine begin_named(name)
        character(len=*), intent(in) :: name
        call begin_id(ergon_name(name))
    end subroutine

    recursive subroutine end_named(name)
        character(len=*), intent(in) :: name
        call end_id(ergon_name(name))
    end subroutine

    recursive integer(ergon_token) function async_begin_named(name)
        character(len=*), intent(in) :: name
        async_begin_named = async_begin_id(ergon_name(name))
    end function

    recursive subroutine phase_named(name)
        character(len=*), intent(in) :: name
        call phase_id(ergon_name(name))
    end subroutine

    recursive logical function ergon_active()
        ergon_active = c_active() /= 0
    end function

    recursive subroutine ergon_warn(message)
        character(len=*), intent(in) :: message
        call c_warn(trim(message)//c_null_char)
    end subroutine

end module
