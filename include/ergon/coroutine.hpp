// A span for C++20 coroutines, of any library.
#ifndef ERGON_COROUTINE_HPP
#define ERGON_COROUTINE_HPP

#include <coroutine>
#include <utility>

#include "ergon.hpp"

namespace ergon
{
#ifdef ERGON_DISABLE
inline namespace disabled
#else
inline namespace enabled
#endif
{

// Its time includes the coroutine's waits. Its counts are those of the coroutine's own work, on any thread,
// and spans that begin in that work are its children. Every co_await in its scope must go through it:
//
//     ergon::coroutine_span span("fetch");
//     auto reply = co_await span(socket.read());
class coroutine_span
{
  public:
    // With the token() of another, such as that of the coroutine that awaits this one, it is that one's
    // child.
    [[nodiscard]] explicit coroutine_span(ergon_id unit, ergon_token parent = 0) noexcept
    {
        if (parent)
            ergon_assist_begin(parent);
        whole_ = async_span(unit);
        if (parent)
            ergon_assist_end();
        resume();
    }

    [[nodiscard]] explicit coroutine_span(const char *name, ergon_token parent = 0) noexcept
        : coroutine_span(ergon_name(name), parent)
    {
    }

    coroutine_span(const coroutine_span &) = delete;
    coroutine_span &operator=(const coroutine_span &) = delete;

    ~coroutine_span()
    {
        suspend();
    }

    ergon_token token() const noexcept
    {
        return whole_.token();
    }

    // Returns what to co_await in place of `awaitable`, within the same expression.
    template <class Awaitable> [[nodiscard]] auto operator()(Awaitable &&awaitable)
    {
        using inner = decltype(awaiter_of(std::forward<Awaitable>(awaitable)));
        return awaiter<inner>{this, awaiter_of(std::forward<Awaitable>(awaitable))};
    }

    // Call these two around a suspension that cannot go through the span, such as a co_yield.
    void suspend() noexcept
    {
        if (std::exchange(running_, false))
            ergon_assist_end();
    }

    void resume() noexcept
    {
        if (!std::exchange(running_, true))
            ergon_assist_begin(token());
    }

  private:
    template <class Awaitable> static decltype(auto) awaiter_of(Awaitable &&awaitable)
    {
        if constexpr (requires { std::forward<Awaitable>(awaitable).operator co_await(); })
            return std::forward<Awaitable>(awaitable).operator co_await();
        else if constexpr (requires { operator co_await(std::forward<Awaitable>(awaitable)); })
            return operator co_await(std::forward<Awaitable>(awaitable));
        else
            return static_cast<Awaitable &>(awaitable);
    }

    template <class Inner> struct awaiter {
        coroutine_span *span;
        Inner inner;

        bool await_ready()
        {
            return static_cast<bool>(inner.await_ready());
        }

        // Once `inner` has the handle, another thread may resume the coroutine, or destroy it.
        template <class Promise> decltype(auto) await_suspend(std::coroutine_handle<Promise> coroutine)
        {
            span->suspend();
#ifdef __cpp_exceptions
            try {
                return inner.await_suspend(coroutine);
            } catch (...) {
                span->resume();
                throw;
            }
#else
            return inner.await_suspend(coroutine);
#endif
        }

        decltype(auto) await_resume()
        {
            span->resume();
            return inner.await_resume();
        }
    };

    async_span whole_{};
    bool running_ = false;
};

} // namespace enabled
} // namespace ergon

#endif
