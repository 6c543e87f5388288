/* A chip's metrics, from CUPTI's host library, which needs no GPU. Call cuda_load_cupti() first. */
#ifndef ERGON_DEVICES_CUDA_METRICS_H
#define ERGON_DEVICES_CUDA_METRICS_H

#include "devices/cuda/api.h"
#include "events/event.h"

/* What the range profiler needs in order to count some metrics together. */
struct cuda_config {
    CUpti_Profiler_Host_Object *host;
    uint8_t *image;
    size_t image_size;
    size_t passes;
    size_t count;
    const char **names; /* in the order of their events */
    double *values;     /* of the last range */
};

/* Returns NULL with the cause. */
CUpti_Profiler_Host_Object *cuda_host_open(const char *chip, char cause[CUDA_CAUSE_SIZE]);
void cuda_host_close(CUpti_Profiler_Host_Object *host);

/* Takes the `names` of the `members`; they must outlive the config. On failure there is nothing to
 * free. */
bool cuda_config_create(struct cuda_config *config, const char *chip, const char *const *names,
                        event_set members, char cause[CUDA_CAUSE_SIZE]);
void cuda_config_free(struct cuda_config *config);

/* The passes that these metrics need together, or 0 with the cause. */
size_t cuda_passes(const char *chip, const char *const *names, event_set members,
                   char cause[CUDA_CAUSE_SIZE]);

/* Visits each metric's base name, such as dram__bytes_read. Returns false with the cause. */
bool cuda_each_metric(CUpti_Profiler_Host_Object *host,
                      void (*visit)(void *context, const char *base, CUpti_MetricType type), void *context,
                      char cause[CUDA_CAUSE_SIZE]);

/* Each is empty if it is not known, and lasts as long as the host object. */
struct cuda_description {
    const char *unit;
    const char *text;
};

struct cuda_description cuda_describe(CUpti_Profiler_Host_Object *host, const char *name);

/* The suffix that is most often wanted, such as ".sum". */
const char *cuda_usual_suffix(CUpti_MetricType type);

/* Finds the metric nearest to a misspelt name. Returns false if none is near. */
bool cuda_suggest_metric(CUpti_Profiler_Host_Object *host, const char *name, char out[EVENT_NAME_SIZE]);

bool cuda_metric_needs_patching(const char *name);

/* Whether one launch is enough to count the metric; if not, `cause` says why and what to do. */
bool cuda_metric_is_countable(const char *chip, const char *name, char cause[CUDA_CAUSE_SIZE]);

#endif
