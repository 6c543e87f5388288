#include "devices/cuda/metrics.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/text/suggest.h"
#include "base/warnings/codes.h"

CUpti_Profiler_Host_Object *cuda_host_open(const char *chip, char cause[CUDA_CAUSE_SIZE])
{
    CUpti_Profiler_Host_Initialize_Params params = CUPTI_PARAMS(
        Profiler_Host_Initialize, .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER, .pChipName = chip);
    return CUPTI_CALL(cause, ProfilerHostInitialize, &params) ? params.pHostObject : NULL;
}

void cuda_host_close(CUpti_Profiler_Host_Object *host)
{
    if (host)
        cupti.ProfilerHostDeinitialize(&CUPTI_PARAMS(Profiler_Host_Deinitialize, .pHostObject = host));
}

static bool build_image(struct cuda_config *config, char cause[CUDA_CAUSE_SIZE])
{
    CUpti_Profiler_Host_GetConfigImageSize_Params size =
        CUPTI_PARAMS(Profiler_Host_GetConfigImageSize, .pHostObject = config->host);
    if (!CUPTI_CALL(cause, ProfilerHostConfigAddMetrics,
                    &CUPTI_PARAMS(Profiler_Host_ConfigAddMetrics, .pHostObject = config->host,
                                  .ppMetricNames = config->names, .numMetrics = config->count)) ||
        !CUPTI_CALL(cause, ProfilerHostGetConfigImageSize, &size))
        return false;
    config->image_size = size.configImageSize;
    config->image = calloc(1, config->image_size);
    if (!config->image)
        return text_fail(cause, CUDA_CAUSE_SIZE, "out of memory");
    CUpti_Profiler_Host_GetNumOfPasses_Params passes = CUPTI_PARAMS(
        Profiler_Host_GetNumOfPasses, .configImageSize = config->image_size, .pConfigImage = config->image);
    if (!CUPTI_CALL(cause, ProfilerHostGetConfigImage,
                    &CUPTI_PARAMS(Profiler_Host_GetConfigImage, .pHostObject = config->host,
                                  .configImageSize = config->image_size, .pConfigImage = config->image)) ||
        !CUPTI_CALL(cause, ProfilerHostGetNumOfPasses, &passes))
        return false;
    /* Facts about the chip, such as its peak rates, need no pass at all. */
    config->passes = passes.numOfPasses ? passes.numOfPasses : 1;
    return true;
}

bool cuda_config_create(struct cuda_config *config, const char *chip, const char *const *names,
                        event_set members, char cause[CUDA_CAUSE_SIZE])
{
    /* A host object keeps the metrics that were added to it, so each config has its own. */
    *config = (struct cuda_config){.names = calloc(event_set_count(members) + 1, sizeof *config->names),
                                   .values = calloc(event_set_count(members) + 1, sizeof *config->values)};
    text_copy(cause, CUDA_CAUSE_SIZE, "out of memory");
    if (config->names && config->values) {
        config->host = cuda_host_open(chip, cause);
        EVENT_SET_EACH(index, &members)
            config->names[config->count++] = names[index];
    }
    if (config->host && build_image(config, cause))
        return true;
    cuda_config_free(config);
    return false;
}

void cuda_config_free(struct cuda_config *config)
{
    cuda_host_close(config->host);
    free(config->image);
    free((void *)config->names);
    free(config->values);
    *config = (struct cuda_config){0};
}

size_t cuda_passes(const char *chip, const char *const *names, event_set members, char cause[CUDA_CAUSE_SIZE])
{
    struct cuda_config config;
    if (!cuda_config_create(&config, chip, names, members, cause))
        return 0;
    size_t passes = config.passes;
    cuda_config_free(&config);
    return passes;
}

bool cuda_each_metric(CUpti_Profiler_Host_Object *host,
                      void (*visit)(void *context, const char *base, CUpti_MetricType type), void *context,
                      char cause[CUDA_CAUSE_SIZE])
{
    for (CUpti_MetricType type = 0; type < CUPTI_METRIC_TYPE__COUNT; type++) {
        CUpti_Profiler_Host_GetBaseMetrics_Params params =
            CUPTI_PARAMS(Profiler_Host_GetBaseMetrics, .pHostObject = host, .metricType = type);
        if (!CUPTI_CALL(cause, ProfilerHostGetBaseMetrics, &params))
            return false;
        for (size_t i = 0; i < params.numMetrics; i++)
            visit(context, params.ppMetricNames[i], type);
    }
    return true;
}

struct cuda_description cuda_describe(CUpti_Profiler_Host_Object *host, const char *name)
{
    CUpti_Profiler_Host_GetMetricProperties_Params params =
        CUPTI_PARAMS(Profiler_Host_GetMetricProperties, .pHostObject = host, .pMetricName = name);
    bool known = cupti.ProfilerHostGetMetricProperties(&params) == CUPTI_SUCCESS;
    return (struct cuda_description){known && params.pDimUnit ? params.pDimUnit : "",
                                     known && params.pDescription ? params.pDescription : ""};
}

const char *cuda_usual_suffix(CUpti_MetricType type)
{
    if (type == CUPTI_METRIC_TYPE_COUNTER)
        return ".sum";
    return type == CUPTI_METRIC_TYPE_RATIO ? ".pct" : ".avg.pct_of_peak_sustained_elapsed";
}

struct nearest_base {
    struct suggestion suggestion;
    CUpti_MetricType type;
};

static void offer_base(void *context, const char *base, CUpti_MetricType type)
{
    struct nearest_base *nearest = context;
    suggest_offer(&nearest->suggestion, base);
    if (strcmp(nearest->suggestion.nearest, base) == 0)
        nearest->type = type;
}

/* The base name and the suffix are corrected apart. */
bool cuda_suggest_metric(CUpti_Profiler_Host_Object *host, const char *name, char out[EVENT_NAME_SIZE])
{
    const char *unit = strstr(name, "__");
    const char *suffix = strchrnul(unit ? unit : name, '.');
    char base[EVENT_NAME_SIZE];
    snprintf(base, sizeof base, "%.*s", (int)(suffix - name), name);
    struct nearest_base nearest = {.suggestion.typed = base};
    char ignored[CUDA_CAUSE_SIZE];
    if (!cuda_each_metric(host, offer_base, &nearest, ignored) || !nearest.suggestion.nearest[0])
        return false;

    CUpti_Profiler_Host_GetSubMetrics_Params suffixes =
        CUPTI_PARAMS(Profiler_Host_GetSubMetrics, .pHostObject = host, .metricType = nearest.type,
                     .pMetricName = nearest.suggestion.nearest);
    struct suggestion ending = {.typed = suffix};
    if (cupti.ProfilerHostGetSubMetrics(&suffixes) == CUPTI_SUCCESS)
        for (size_t i = 0; i < suffixes.numOfSubmetrics; i++)
            suggest_offer(&ending, suffixes.ppSubMetrics[i]);
    snprintf(out, EVENT_NAME_SIZE, "%s%s", nearest.suggestion.nearest,
             ending.nearest[0] ? ending.nearest : cuda_usual_suffix(nearest.type));
    return true;
}

/* Leaves `cause` alone if the name is right, since the fault then lies elsewhere. */
static void explain_unknown(const char *chip, const char *name, char cause[CUDA_CAUSE_SIZE])
{
    CUpti_Profiler_Host_Object *host = cuda_host_open(chip, cause);
    if (!host)
        return;
    char nearest[EVENT_NAME_SIZE];
    if (!cuda_suggest_metric(host, name, nearest))
        warning_format(cause, CUDA_CAUSE_SIZE, WARN_CUDA_NO_SUCH_METRIC, chip, chip);
    else if (strcmp(nearest, name) != 0)
        warning_format(cause, CUDA_CAUSE_SIZE, WARN_CUDA_METRIC_MISSPELT, chip, nearest);
    cuda_host_close(host);
}

/* CUPTI gives these one pass, and then counts 0. */
bool cuda_metric_needs_patching(const char *name)
{
    return strstr(name, "_sass_") != NULL;
}

bool cuda_metric_is_countable(const char *chip, const char *name, char cause[CUDA_CAUSE_SIZE])
{
    size_t passes = cuda_passes(chip, &name, event_set_with(NO_EVENTS, 0), cause);
    if (!passes)
        explain_unknown(chip, name, cause);
    else if (cuda_metric_needs_patching(name))
        warning_format(cause, CUDA_CAUSE_SIZE, WARN_CUDA_SASS_METRIC);
    else if (passes > 1)
        warning_format(cause, CUDA_CAUSE_SIZE, WARN_CUDA_METRIC_NEEDS_PASSES, passes, chip);
    else
        return true;
    return false;
}
