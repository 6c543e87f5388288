// Guards for C++11 and later. Each begins when it is made and ends when it is destroyed, by an exception too.
// ergon.h has the contracts, the calls that need no guard, and ERGON_SPAN, which also works in C++.
#ifndef ERGON_ERGON_HPP
#define ERGON_ERGON_HPP

#include "ergon.h"

// A guard with no name would end at once.
#if __cplusplus >= 201703L
#if __has_cpp_attribute(nodiscard) >= 201907L
#define ERGON_PRIVATE_GUARD [[nodiscard]] ERGON_PRIVATE_INLINE
#endif
#endif
#ifndef ERGON_PRIVATE_GUARD
#define ERGON_PRIVATE_GUARD ERGON_PRIVATE_INLINE
#endif

namespace ergon
{
// Files built with and without ERGON_DISABLE may be linked together, so their symbols must differ.
#ifdef ERGON_DISABLE
inline namespace disabled
#else
inline namespace enabled
#endif
{

// A span on this thread. Across a co_await, use coroutine_span from coroutine.hpp.
class span
{
  public:
    ERGON_PRIVATE_GUARD explicit span(ergon_id unit) noexcept : unit_(unit)
    {
        ergon_begin(unit);
    }

    // Looks the name up each time. On a hot path, keep its id or use ERGON_SPAN.
    ERGON_PRIVATE_GUARD explicit span(const char *name) noexcept : span(ergon_name(name))
    {
    }

    span(const span &) = delete;
    span &operator=(const span &) = delete;

    ERGON_PRIVATE_INLINE ~span()
    {
        ergon_end(unit_);
    }

  private:
    ergon_id unit_;
};

// A span that may overlap others, and may be moved to another thread. It measures time, and the counts of
// whatever assists it.
class async_span
{
  public:
    // Holds no span.
    ERGON_PRIVATE_INLINE async_span() noexcept = default;

    ERGON_PRIVATE_GUARD explicit async_span(ergon_id unit) noexcept : token_(ergon_async_begin(unit))
    {
    }

    ERGON_PRIVATE_GUARD explicit async_span(const char *name) noexcept : async_span(ergon_name(name))
    {
    }

    ERGON_PRIVATE_INLINE async_span(async_span &&other) noexcept : token_(other.release())
    {
    }

    // Ends the span that this one held.
    ERGON_PRIVATE_INLINE async_span &operator=(async_span &&other) noexcept
    {
        const ergon_token taken = other.release();
        end();
        token_ = taken;
        return *this;
    }

    ERGON_PRIVATE_INLINE ~async_span()
    {
        end();
    }

    // Ends it early. Further calls do nothing.
    ERGON_PRIVATE_INLINE void end() noexcept
    {
        if (token_)
            ergon_async_end(release());
    }

    // For an assist. 0 once it has ended, or if nothing is recorded.
    ERGON_PRIVATE_INLINE ergon_token token() const noexcept
    {
        return token_;
    }

    // Leaves the span open, for the caller to end with ergon_async_end().
    ERGON_PRIVATE_INLINE ergon_token release() noexcept
    {
        const ergon_token held = token_;
        token_ = 0;
        return held;
    }

  private:
    ergon_token token_ = 0;
};

// This thread's counts go to a span from ergon_current() or async_span::token().
class assist
{
  public:
    ERGON_PRIVATE_GUARD explicit assist(ergon_token assisted) noexcept
    {
        ergon_assist_begin(assisted);
    }

    assist(const assist &) = delete;
    assist &operator=(const assist &) = delete;

    ERGON_PRIVATE_INLINE ~assist()
    {
        ergon_assist_end();
    }
};

// Leaves the whole process out of the results. Pauses do not nest: the first guard to end resumes.
class paused
{
  public:
    ERGON_PRIVATE_GUARD paused() noexcept
    {
        ergon_pause();
    }

    paused(const paused &) = delete;
    paused &operator=(const paused &) = delete;

    ERGON_PRIVATE_INLINE ~paused()
    {
        ergon_resume();
    }
};

} // namespace enabled
} // namespace ergon

#undef ERGON_PRIVATE_GUARD

#endif
