/* Runs the node's stack sampler on a command, into the run `run`: sampled_command HERTZ COMMAND...
 * The whole `ergon` command needs libraries that the cross build lacks. */
#include <err.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "format/record/layout.h"
#include "stacks/sampler.h"

int main(int count, char **arguments)
{
    char run[PATH_MAX];
    uint64_t id;
    struct sample_writer *writer;
    int go[2];
    if (count < 3 || pipe(go) != 0 || layout_create_run("run", 0, run, &id) != 0 ||
        sample_writer_open(&writer, run, id, 1 << 20, 60 * NS_PER_S) != 0)
        errx(1, "cannot make the run");
    pid_t child = fork();
    if (child == 0) {
        if (read(go[0], &(char){0}, 1) == 1)
            execv(arguments[2], arguments + 2);
        err(127, "%s", arguments[2]);
    }
    struct stack_sampler *sampler = stack_sampler_start(writer, false);
    if (!sampler)
        errx(1, "cannot start the sampler");
    stack_sampler_follow(
        sampler, &(struct follow_request){.pid = child, .hertz = strtoul(arguments[1], NULL, 10)}, -1);
    int status = 0;
    if (write(go[1], "", 1) != 1 || waitpid(child, &status, 0) != child)
        err(1, "running the command");
    stack_sampler_stop(sampler);
    _exit(status != 0);
}
