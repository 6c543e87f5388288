#include "node/sensor_trial.h"

#include <string.h>

#include "node/sampler_state.h"

struct sensor_trial sensor_try(const struct sensor *sensor)
{
    static struct sampler sampler = {.lock = PTHREAD_MUTEX_INITIALIZER, .holds_warnings = true};
    static struct sensor_costs costs;
    static struct sensor_context context;
    context = (struct sensor_context){.sampler = &sampler, .sensor = sensor, .costs = &costs};
    if (sensor->prepare)
        sensor->prepare();
    sensor_open(&context);
    sensor_try_channels(&context);

    /* The warning starts with the sensor's name. */
    const char *colon = context.trouble ? strstr(context.trouble, ": ") : NULL;
    struct sensor_trial trial = {.trouble = colon ? colon + 2 : context.trouble};
    VECTOR_EACH(channel, &context.channels) {
        trial.channels += !channel->is_dropped;
        trial.energy_channels += !channel->is_dropped && channel->described.about.quantity == QUANTITY_ENERGY;
    }
    return trial;
}
