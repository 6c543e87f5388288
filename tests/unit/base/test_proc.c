#include "unit.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/proc.h"

TEST(a_name_that_looks_like_fields_shifts_none)
{
    prctl(PR_SET_NAME, "a) Z 7 (b");
    struct proc_stat stat;
    assert_int_equal(proc_stat_read(&stat, "%d", (int)getpid()), 0);
    assert_string_equal(stat.name, "a) Z 7 (b");
    assert_false(stat.is_zombie);
    assert_false(proc_is_gone((uint32_t)getpid()));
    assert_int_equal(stat.fields[STAT_PARENT], getppid());
    assert_int_equal(stat.fields[STAT_SESSION], getsid(0));
    assert_int_equal(stat.fields[STAT_ARGUMENTS_START], (uintptr_t)program_invocation_name);
}

TEST(a_zombie_and_a_reaped_process_are_both_gone)
{
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    assert_int_equal(waitid(P_PID, (id_t)child, &(siginfo_t){0}, WEXITED | WNOWAIT), 0);
    struct proc_stat stat;
    assert_int_equal(proc_stat_read(&stat, "%d", (int)child), 0);
    assert_true(stat.is_zombie);
    assert_true(proc_is_gone((uint32_t)child));

    waitpid(child, NULL, 0);
    assert_int_equal(proc_stat_read(&stat, "%d", (int)child), -ENOENT);
    assert_int_equal(stat.fields[STAT_PARENT], 0);
    assert_true(proc_is_gone((uint32_t)child));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_that_looks_like_fields_shifts_none),
        cmocka_unit_test(a_zombie_and_a_reaped_process_are_both_gone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
