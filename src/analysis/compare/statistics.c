#include "analysis/compare/statistics.h"

#include <math.h>
#include <stdlib.h>

#define NORMAL_80 0.8416212335729143

/* As many as a bench takes. */
#define RUNS_MAX 1000000

void moments_add(struct moments *moments, double value, double times)
{
    if (times <= 0)
        return;
    double distance = value - moments->mean;
    double share = times / (moments->count + times);
    moments->squares += distance * distance * moments->count * share;
    moments->mean += distance * share;
    moments->count += times;
}

static double variance_of_mean(const struct moments *moments)
{
    return moments->squares / (moments->count - 1) / moments->count;
}

double moments_margin(const struct moments *moments)
{
    return student_95(moments->count - 1) * sqrt(variance_of_mean(moments));
}

void logarithms_add(struct logarithms *logarithms, double cost)
{
    if (cost <= 0)
        return;
    logarithms->least = logarithms->moments.count ? fmin(logarithms->least, log(cost)) : log(cost);
    moments_add(&logarithms->moments, log(cost), 1);
}

struct test test_difference(double difference, double variance, double freedom)
{
    if (variance <= 0)
        return (struct test){difference, .p = difference == 0};
    double error = sqrt(variance);
    return (struct test){difference, variance, student_95(freedom) * error,
                         student_tails(difference / error, freedom)};
}

struct test test_more_cautious(struct test a, struct test b)
{
    return (struct test){a.difference, fmax(a.variance, b.variance), fmax(a.margin, b.margin),
                         fmax(a.p, b.p)};
}

static struct test test_pooled(const struct moments *a, const struct moments *b)
{
    double freedom = a->count + b->count - 2;
    double variance = (a->squares + b->squares) / freedom * (1 / a->count + 1 / b->count);
    return test_difference(b->mean - a->mean, variance, freedom);
}

static struct test test_welch(const struct moments *a, const struct moments *b)
{
    double of_a = variance_of_mean(a);
    double of_b = variance_of_mean(b);
    double sum = of_a + of_b;
    double freedom = sum > 0 ? sum * sum / (of_a * of_a / (a->count - 1) + of_b * of_b / (b->count - 1)) : 1;
    return test_difference(b->mean - a->mean, sum, freedom);
}

struct test test_means(const struct moments *a, const struct moments *b)
{
    if (a->count < 2 || b->count < 2)
        return test_pooled(a, b);
    struct test welch = test_welch(a, b);
    if (a->count == b->count)
        return welch;
    /* Welch's test trusts a small side whose few values agree by chance, and among many units some do. */
    return test_more_cautious(welch, test_pooled(a, b));
}

uint64_t runs_to_find(double effect, double level)
{
    uint64_t too_few = 1;
    uint64_t enough = RUNS_MAX;
    while (enough - too_few > 1) {
        uint64_t runs = (too_few + enough) / 2;
        double t = effect * sqrt((double)runs) - NORMAL_80;
        *(t > 0 && student_tails(t, 2 * (double)runs - 2) <= level ? &enough : &too_few) = runs;
    }
    return enough;
}

static int by_weighted_p(const void *left, const void *right)
{
    const struct hypothesis *a = left;
    const struct hypothesis *b = right;
    return (*a->p / a->weight > *b->p / b->weight) - (*a->p / a->weight < *b->p / b->weight);
}

void adjust_family(struct hypothesis *family, size_t count)
{
    if (count)
        qsort(family, count, sizeof *family, by_weighted_p);
    double remaining = 0;
    for (size_t i = count; i--;) {
        remaining += family[i].weight;
        *family[i].p = fmin(*family[i].p * (remaining / family[i].weight), 1);
    }
    for (size_t i = 1; i < count; i++)
        *family[i].p = fmax(*family[i].p, *family[i - 1].p);
}
