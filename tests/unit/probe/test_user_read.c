/* rdpmc against a stand-in: where user space may not read counters the instruction faults, and the handler
 * plays the CPU's part. The real `mrs` is tested under QEMU. */
#include "unit.h"

#include <signal.h>
#include <ucontext.h>

#include "probe/counters/user_read.h"

static struct perf_event_mmap_page page;

#if defined(__x86_64__)

#define FIXED_COUNTER_1 ((1U << 30) | 1)

static volatile uint64_t register_value;
static volatile uint64_t register_asked;
static volatile int reads;
static volatile int switch_at_read;

static void play_rdpmc(int number, siginfo_t *information, void *context)
{
    (void)number;
    (void)information;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    register_asked = (uint32_t)registers[REG_RCX];
    registers[REG_RAX] = (greg_t)(register_value & UINT32_MAX);
    registers[REG_RDX] = (greg_t)(register_value >> 32);
    registers[REG_RIP] += 2;
    if (++reads == switch_at_read) {
        page.lock += 2;
        page.offset += 1000;
    }
}

static uint64_t read_played(int64_t offset, uint64_t value, int switch_at)
{
    page = (struct perf_event_mmap_page){.index = FIXED_COUNTER_1 + 1, .offset = offset, .pmc_width = 48};
    page.cap_user_rdpmc = 1;
    register_value = value;
    switch_at_read = switch_at;
    reads = 0;
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = play_rdpmc, .sa_flags = SA_SIGINFO}, NULL);
    uint64_t count = 0;
    assert_true(user_read(&page, &count));
    if (!reads)
        SKIP("this machine lets every process run rdpmc, so it cannot be played");
    assert_int_equal(register_asked, FIXED_COUNTER_1);
    return count;
}

#else

static uint64_t read_played(int64_t offset, uint64_t value, int switch_at)
{
    SKIP("rdpmc is an x86 instruction");
    return (uint64_t)offset + value + (uint64_t)switch_at;
}

#endif

/* The kernel starts a 48-bit counter at minus its period, and sets the offset to the count plus that. */
TEST(a_narrow_register_is_sign_extended)
{
    const int64_t period = (1LL << 47) - 1;
    assert_int_equal(read_played(500 + period, (1ULL << 48) - period + 42, 0), 542);
}

TEST(a_read_that_meets_a_context_switch_is_repeated)
{
    assert_int_equal(read_played(7, 5, 1), 1012);
}

TEST(an_event_that_is_on_no_counter_is_not_read)
{
    uint64_t count = 0;
    page = (struct perf_event_mmap_page){.index = 0};
    page.cap_user_rdpmc = 1;
    assert_false(user_read(&page, &count));
    page = (struct perf_event_mmap_page){.index = 1};
    assert_false(user_read(&page, &count));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_narrow_register_is_sign_extended),
        cmocka_unit_test(a_read_that_meets_a_context_switch_is_repeated),
        cmocka_unit_test(an_event_that_is_on_no_counter_is_not_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
