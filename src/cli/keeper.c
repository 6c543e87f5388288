/* `ergon --keep PID [OUTPUT]`, which libergon runs when a run has no keeper: see probe/api/keeper_spawn.h. */
#include <stdlib.h>
#include <unistd.h>

#include "base/containers/heap.h"
#include "cli/commands.h"
#include "job/process_count.h"
#include "node/daemon/keeper.h"

int keeper_main(int argc, char **argv)
{
    static struct plan plan;
    const char *text = plan_variable(KEEPER_PLAN_VARIABLE);
    if (argc < 2 || !text || !plan_decode(&plan, text))
        return EXIT_ERROR;
    struct node_settings settings = {.run_id = plan.run_id,
                                     .archives = plan.max_bytes != 0,
                                     .max_bytes = plan.max_bytes,
                                     .environment = (char *[]){NULL}};
    struct live_writers survivors = live_writers_of(&plan, argc > 2 ? heap_format("%s", argv[2]) : NULL,
                                                    (pid_t)strtol(argv[1], NULL, 10));
    process_count_join(&plan);
    keeper_run(&plan, &settings, survivors, STDIN_FILENO, -1);
}
