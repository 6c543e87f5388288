#include "analysis/compare/statistics.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/compare/student.h"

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

struct test test_difference(double difference, double variance, double freedom)
{
    if (variance <= 0)
        return (struct test){0, difference == 0};
    double error = sqrt(variance);
    return (struct test){student_95(freedom) * error, student_tails(difference / error, freedom)};
}

struct test test_more_cautious(struct test a, struct test b)
{
    return (struct test){fmax(a.margin, b.margin), fmax(a.p, b.p)};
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

static int by_value(const void *left, const void *right)
{
    double a = **(double *const *)left;
    double b = **(double *const *)right;
    return (a > b) - (a < b);
}

void adjust_family(double **p, size_t count)
{
    if (count)
        qsort(p, count, sizeof *p, by_value);
    double highest = 0;
    for (size_t i = 0; i < count; i++)
        *p[i] = highest = fmax(highest, fmin(*p[i] * (double)(count - i), 1));
}
