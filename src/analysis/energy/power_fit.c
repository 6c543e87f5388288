#include "analysis/energy/power_fit.h"

#include <math.h>
#include <stdlib.h>

#include "base/containers/heap.h"

/* Intervals beyond the unknowns, below which the noise cannot be judged. */
#define LEAST_FREEDOM 4
/* No sensor is better than this share of an interval's energy, however well a few intervals happen to fit. */
#define LEAST_NOISE 0.002

/* A power is surely above what lies this many standard errors below its estimate. */
#define SURE_ERRORS 4

/* A base is told if it is surely above 0, or its error is this share of the mean power. */
#define BASE_PRECISION 0.02
/* It is refused if units would draw less than nothing on top of it, by this share of all the energy. */
#define BASE_EXCESS 0.01

/* A unit is separate if its power's standard error is below this share of that power, or of the typical one.
 */
#define UNIT_PRECISION 0.1
/* The cosine above which two units run together. */
#define TOGETHER 0.98
/* A unit with this share of its group's time decides the group's power. */
#define DOMINANT 0.95

/* Its columns are the units, then idling. A group has one power, and a column's is a weighted sum of those.
 */
struct model {
    struct equations columns;
    double seconds[UNKNOWNS_MAX];
    const struct fit_interval *intervals;
    size_t interval_count;
    double all_seconds;
    double all_joules;
    bool has_base; /* its group is the last, and stays alone */
    struct equations groups;
    double weights[UNKNOWNS_MAX][UNKNOWNS_MAX]; /* by group and column */
    double watts[UNKNOWNS_MAX];
    double errors[UNKNOWNS_MAX];
    double inverse[UNKNOWNS_MAX][UNKNOWNS_MAX];
};

static double idle_seconds(const struct fit_interval *interval, size_t unit_count, bool is_base)
{
    double seconds = interval->seconds;
    for (size_t unit = 0; unit < unit_count && !is_base; unit++)
        seconds -= interval->busy_s[unit];
    return fmax(seconds, 0);
}

static void start_model(struct model *model, const struct fit_interval *intervals, size_t count,
                        size_t unit_count, bool has_base)
{
    *model = (struct model){.columns.count = unit_count + 1,
                            .intervals = intervals,
                            .interval_count = count,
                            .has_base = has_base};
    for (const struct fit_interval *interval = intervals; interval < intervals + count; interval++) {
        double idle_s = idle_seconds(interval, unit_count, has_base);
        for (size_t i = 0; i <= unit_count; i++) {
            double seconds = i < unit_count ? interval->busy_s[i] : idle_s;
            for (size_t j = 0; j < unit_count; j++)
                model->columns.gram[i][j] += seconds * interval->busy_s[j];
            model->columns.gram[i][unit_count] += seconds * idle_s;
            model->columns.moments[i] += seconds * interval->joules;
            model->seconds[i] += seconds;
        }
        model->columns.squares += interval->joules * interval->joules;
        model->all_seconds += interval->seconds;
        model->all_joules += interval->joules;
    }
    model->groups = model->columns;
    for (size_t i = 0; i <= unit_count; i++)
        model->weights[i][i] = 1;
}

static double group_seconds(const struct model *model, size_t group)
{
    double seconds = 0;
    for (size_t column = 0; column < model->columns.count; column++)
        seconds += model->weights[group][column] * model->seconds[column];
    return seconds;
}

static double least_noise(const struct model *model)
{
    return LEAST_NOISE * model->all_joules / (double)model->interval_count;
}

/* Returns false if there are too few intervals for errors. */
static bool estimate(struct model *model)
{
    size_t count = model->groups.count;
    if (model->interval_count < count + LEAST_FREEDOM)
        return false;
    double residual = least_squares(&model->groups, model->watts, model->inverse);
    double noise = fmax(sqrt(residual / (double)(model->interval_count - count)), least_noise(model));
    for (size_t group = 0; group < count; group++)
        model->errors[group] = noise * sqrt(model->inverse[group][group]);
    return true;
}

/* The usual errors are too small where a few odd intervals, such as a stall or the start, decide a power.
 * These are MacKinnon and White's HC3: near the spread of the fits that each leave one interval out. */
static void widen_errors(struct model *model)
{
    size_t count = model->groups.count;
    size_t unit_count = model->columns.count - 1;
    double variances[UNKNOWNS_MAX] = {0};
    for (const struct fit_interval *interval = model->intervals;
         interval < model->intervals + model->interval_count; interval++) {
        double idle_s = idle_seconds(interval, unit_count, model->has_base);
        double seconds[UNKNOWNS_MAX];
        double residual = interval->joules;
        for (size_t group = 0; group < count; group++) {
            seconds[group] = model->weights[group][unit_count] * idle_s;
            for (size_t unit = 0; unit < unit_count; unit++)
                seconds[group] += model->weights[group][unit] * interval->busy_s[unit];
            residual -= model->watts[group] * seconds[group];
        }
        double pulls[UNKNOWNS_MAX] = {0};
        double leverage = 0;
        for (size_t group = 0; group < count; group++) {
            for (size_t other = 0; other < count; other++)
                pulls[group] += model->inverse[group][other] * seconds[other];
            leverage += pulls[group] * seconds[group];
        }
        double miss = fmax(fabs(residual), least_noise(model)) / fmax(1 - leverage, 1e-6);
        for (size_t group = 0; group < count; group++)
            variances[group] += pow(pulls[group] * miss, 2);
    }
    for (size_t group = 0; group < count; group++)
        model->errors[group] = fmax(model->errors[group], sqrt(variances[group]));
}

static bool base_is_told(struct model *model)
{
    size_t base = model->groups.count - 1;
    if (!estimate(model))
        return false;
    widen_errors(model);
    /* The time outside spans was then work, and no idling. */
    double excess_j = 0;
    for (size_t unit = 0; unit < base; unit++)
        excess_j -= fmin(0, model->watts[unit] + SURE_ERRORS * model->errors[unit]) * model->seconds[unit];
    return excess_j <= BASE_EXCESS * model->all_joules &&
           (model->watts[base] > SURE_ERRORS * model->errors[base] ||
            model->errors[base] < BASE_PRECISION * model->all_joules / model->all_seconds);
}

/* It takes the power of a group that it runs together with; failing that, the mean of the others by time. */
static void choose_heirs(const struct model *model, size_t gone, size_t count, double *shares)
{
    const struct equations *groups = &model->groups;
    size_t partner = gone;
    double closest = TOGETHER;
    double others_s = 0;
    for (size_t group = 0; group < count; group++) {
        if (group == gone)
            continue;
        double cosine = groups->gram[gone][group] /
                        sqrt(fmax(groups->gram[gone][gone] * groups->gram[group][group], 1e-60));
        partner = cosine > closest ? group : partner;
        closest = fmax(closest, cosine);
        others_s += shares[group] = group_seconds(model, group) + 1e-12;
    }
    for (size_t group = 0; group < count; group++)
        shares[group] = partner != gone ? group == partner : shares[group] / others_s;
}

/* A rough power is still better than one that the readings refute. That would also add to the noise, until no
 * group was known well enough. */
static bool is_unlike_its_heirs(const struct model *model, size_t group, size_t count)
{
    double contrast[UNKNOWNS_MAX] = {0};
    choose_heirs(model, group, count, contrast);
    contrast[group] = -1;
    double difference_w = 0;
    double variance = 0;
    for (size_t i = 0; i < count; i++) {
        difference_w += contrast[i] * model->watts[i];
        for (size_t j = 0; j < count; j++)
            variance += contrast[i] * model->inverse[i][j] * contrast[j];
    }
    double error_w = model->errors[group] * sqrt(fmax(variance / model->inverse[group][group], 1));
    return fabs(difference_w) > SURE_ERRORS * error_w;
}

/* Returns the group that is known worst, or `count` if each is to keep its own power. */
static size_t worst_group(const struct model *model, size_t count, bool has_errors)
{
    double busy_s = 0;
    for (size_t group = 0; group < count; group++)
        busy_s += group_seconds(model, group);
    double base_j = model->has_base ? fmax(0, model->watts[count]) * model->all_seconds : 0;
    double typical_w = fmax(model->all_joules - base_j, 0.01 * model->all_joules) / fmax(busy_s, 1e-9);

    size_t worst = count;
    double worst_error = has_errors ? UNIT_PRECISION : 0;
    for (size_t group = 0; group < count; group++) {
        double scale_w = fmax(model->watts[group] - SURE_ERRORS * model->errors[group], typical_w);
        double error = has_errors ? model->errors[group] / fmax(scale_w, 1e-30)
                                  : 1 / (group_seconds(model, group) + 1e-12);
        if (error > worst_error && !(has_errors && is_unlike_its_heirs(model, group, count))) {
            worst = group;
            worst_error = error;
        }
    }
    return worst;
}

static void dissolve(struct model *model, size_t gone, const double *shares)
{
    struct equations *groups = &model->groups;
    for (size_t i = 0; i < groups->count; i++)
        for (size_t j = 0; j < groups->count; j++)
            groups->gram[i][j] += shares[i] * groups->gram[gone][j];
    for (size_t i = 0; i < groups->count; i++) {
        for (size_t j = 0; j < groups->count; j++)
            groups->gram[i][j] += shares[j] * groups->gram[i][gone];
        groups->moments[i] += shares[i] * groups->moments[gone];
        for (size_t column = 0; column < model->columns.count; column++)
            model->weights[i][column] += shares[i] * model->weights[gone][column];
    }
    groups->count--;
    for (size_t i = 0; i < groups->count; i++) {
        size_t from = i + (i >= gone);
        for (size_t j = 0; j < groups->count; j++)
            groups->gram[i][j] = groups->gram[from][j + (j >= gone)];
        groups->moments[i] = groups->moments[from];
        for (size_t column = 0; column < model->columns.count; column++)
            model->weights[i][column] = model->weights[from][column];
    }
}

static void read_off(struct power_fit *fit, const struct model *model)
{
    for (size_t group = 0; group < model->groups.count; group++) {
        double seconds = group_seconds(model, group);
        const double *weights = model->weights[group];
        for (size_t unit = 0; unit < fit->unit_count; unit++) {
            fit->watts[unit] += weights[unit] * model->watts[group];
            fit->is_separate[unit] |=
                weights[unit] * model->seconds[unit] >= DOMINANT * seconds && weights[unit] > 0;
        }
        fit->idle_w += weights[fit->unit_count] * model->watts[group];
    }
}

void power_fit(struct power_fit *fit, const struct fit_interval *intervals, size_t count, size_t unit_count)
{
    struct model *model = heap_zeroed(1, sizeof *model);
    start_model(model, intervals, count, unit_count, true);
    if (unit_count && !base_is_told(model))
        start_model(model, intervals, count, unit_count, false);
    for (size_t free_groups; (free_groups = model->groups.count - model->has_base) > 1;) {
        size_t worst = worst_group(model, free_groups, estimate(model));
        /* The wider errors are costly, so they come last. */
        if (worst == free_groups) {
            widen_errors(model);
            worst = worst_group(model, free_groups, true);
        }
        if (worst == free_groups)
            break;
        double shares[UNKNOWNS_MAX] = {0};
        choose_heirs(model, worst, free_groups, shares);
        dissolve(model, worst, shares);
    }
    least_squares_non_negative(&model->groups, model->watts);
    *fit = (struct power_fit){.unit_count = unit_count, .idle_is_base = model->has_base};
    read_off(fit, model);
    free(model);
}

double power_fit_joules(const struct power_fit *fit, const struct fit_interval *interval)
{
    double joules = fit->idle_w * idle_seconds(interval, fit->unit_count, fit->idle_is_base);
    for (size_t unit = 0; unit < fit->unit_count; unit++)
        joules += fit->watts[unit] * interval->busy_s[unit];
    return joules;
}
