/* Means between runs, their differences, and the allowance for testing many. See docs/compare.md. */
#ifndef ERGON_ANALYSIS_COMPARE_STATISTICS_H
#define ERGON_ANALYSIS_COMPARE_STATISTICS_H

#include <stddef.h>

/* Zero it to start. */
struct moments {
    double count;
    double mean;
    double squares; /* of the distances from the mean; exactly 0 while the values are equal */
};

void moments_add(struct moments *moments, double value, double times);

/* Half the width of the mean's 95% interval. It takes two values. */
double moments_margin(const struct moments *moments);

struct test {
    double margin; /* half the width of the difference's 95% interval */
    double p;      /* two-sided */
};

/* With no variance, any difference is certain. */
struct test test_difference(double difference, double variance, double freedom);

struct test test_more_cautious(struct test a, struct test b);

/* One side must have two values, and the other at least one. */
struct test test_means(const struct moments *a, const struct moments *b);

/* Holm's method: raises each p so that it allows for the whole family. It reorders the pointers. */
void adjust_family(double **p, size_t count);

#endif
