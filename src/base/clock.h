/* Timestamps in ticks of the cheapest trustworthy clock, and what converts them. */
#ifndef ERGON_BASE_CLOCK_H
#define ERGON_BASE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "base/util.h"

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL

/* One moment on three clocks. */
struct clock_anchor {
    uint64_t tick;
    uint64_t monotonic_ns;
    uint64_t wall_ns;
};

uint64_t clock_monotonic_ns(void);
uint64_t clock_coarse_ns(void); /* the monotonic clock at the last timer tick, which is cheaper */
uint64_t clock_wall_ns(void);
uint64_t clock_thread_cpu_ns(void);
uint64_t clock_process_cpu_ns(void);

static inline struct timespec clock_timespec(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S)};
}

/* A signal may cut it short. It is a cancellation point, so not for libergon. */
static inline void clock_sleep(uint64_t ns)
{
    nanosleep((struct timespec[]){clock_timespec(ns)}, NULL);
}

/* Of any thread of this process; 0 if there is none with that id. */
uint64_t clock_cpu_ns_of_thread(int tid);

/* Gives how far the process's time namespace has moved CLOCK_MONOTONIC, modulo 2^64. Returns false if that
 * cannot be told. */
bool clock_namespace_offset(uint64_t *offset_ns);

/* While this stays the same, so does that offset, which takes a thousand times as long to read. */
uint64_t clock_namespace_signature(void);

/* clock_monotonic_ns() subtracts this, which puts a process on the clock of another time namespace. */
extern uint64_t clock_shift_ns __attribute__((visibility("hidden")));

/* Whether the CPU's counter has a constant rate, agrees between cores, and may be read. */
bool clock_counter_is_trustworthy(void);

ALWAYS_INLINE uint64_t clock_counter(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t tick;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(tick));
    return tick;
#else
#error "ergon supports x86-64 and AArch64"
#endif
}

/* A tick is a step of the CPU's counter if `from_counter`, and otherwise a monotonic nanosecond. */
ALWAYS_INLINE uint64_t clock_tick(bool from_counter)
{
    return from_counter ? clock_counter() : clock_monotonic_ns();
}

struct clock_anchor clock_take_anchor(bool from_counter);

/* Nanoseconds a tick, with 32 fractional bits. */
static inline uint64_t clock_rate(uint64_t ns, uint64_t ticks)
{
    return ticks ? (uint64_t)(((unsigned __int128)ns << 32) / ticks) : 0;
}

static inline uint64_t clock_ticks_to_ns(uint64_t ticks, uint64_t rate)
{
    return (uint64_t)((unsigned __int128)ticks * rate >> 32);
}

static inline uint64_t clock_ns_to_ticks(uint64_t ns, uint64_t rate)
{
    return rate ? clock_rate(ns, rate) : ns;
}

#endif
