#include "node/sampler/sensor_trial.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "node/sampler/state.h"

/* Less than a sensor has to open in. */
#define CHILD_SECONDS 3

struct sensor_trial sensor_try(const struct sensor *sensor)
{
    static struct sampler sampler = {.lock = PTHREAD_MUTEX_INITIALIZER, .holds_warnings = true};
    static struct sensor_costs costs;
    static struct sensor_context context;
    context = (struct sensor_context){.sampler = &sampler, .sensor = sensor, .costs = &costs};
    if (sensor->prepare)
        sensor->prepare(NULL);
    sensor_open(&context);
    sensor_try_channels(&context);

    struct sensor_trial trial = {.trouble = context.trouble};
    VECTOR_EACH(channel, &context.channels) {
        trial.channels += !channel->is_dropped;
        trial.energy_channels += !channel->is_dropped && channel->described.about.quantity == QUANTITY_ENERGY;
    }
    return trial;
}

pid_t sensor_trial_start(const struct sensor *sensor)
{
    pid_t child = fork();
    if (child)
        return child < 0 ? -errno : child;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(SIGALRM, SIG_DFL);
    alarm(CHILD_SECONDS);
    sensor_try(sensor);
    _exit(0);
}

const char *sensor_trial_await(pid_t child)
{
    if (child < 0)
        return "had no process to run in";
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        return "hung";
    return status ? "crashed" : NULL;
}
