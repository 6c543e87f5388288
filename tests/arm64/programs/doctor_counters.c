/* Runs the checks of counters of `ergon doctor`. A line has an id, status, detail, cause and remedy. */
#include <stdio.h>

#include "cli/doctor/checks.h"

int main(void)
{
    static const struct check checks[] = {
        {.id = "perf", .run = check_perf},           {.id = "kernel-mode", .run = check_kernel_mode},
        {.id = "whole-cpu", .run = check_whole_cpu}, {.id = "hardware", .run = check_hardware},
        {.id = "user-read", .run = check_user_read},
    };
    machine_examine();
    for (const struct check *check = checks; check < checks + ARRAY_SIZE(checks); check++) {
        struct finding finding = {0};
        check->run(&finding);
        printf("%s\t%s\t%s\t%s\t%s\n", check->id, status_names[finding.status], finding.detail, finding.cause,
               finding.remedy);
    }
    return 0;
}
