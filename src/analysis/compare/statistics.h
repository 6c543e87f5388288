/* Means between runs, their differences, and the allowance for testing many. See docs/compare.md. */
#ifndef ERGON_ANALYSIS_COMPARE_STATISTICS_H
#define ERGON_ANALYSIS_COMPARE_STATISTICS_H

#include <stddef.h>
#include <stdint.h>

/* Zero it to start. */
struct moments {
    double count;
    double mean;
    double squares; /* of the distances from the mean; exactly 0 while the values are equal */
};

void moments_add(struct moments *moments, double value, double times);

/* Half the width of the mean's 95% interval. It takes two values. */
double moments_margin(const struct moments *moments);

/* The logarithms of those of some costs that are above zero. Zero it to start. */
struct logarithms {
    struct moments moments;
    double least;
};

void logarithms_add(struct logarithms *logarithms, double cost);

struct test {
    double difference;
    double variance; /* of the difference */
    double margin;   /* half the width of its 95% interval */
    double p;        /* two-sided */
};

/* With no variance, any difference is certain. */
struct test test_difference(double difference, double variance, double freedom);

/* It has the difference of `a`. */
struct test test_more_cautious(struct test a, struct test b);

/* Of `b` less `a`. One side must have two values, and the other at least one. */
struct test test_means(const struct moments *a, const struct moments *b);

/* The runs a side with which a two-sided test at `level` finds a difference four times in five. `effect` is
 * that difference over its standard deviation with one run a side. */
uint64_t runs_to_find(double effect, double level);

struct hypothesis {
    double *p;
    double weight; /* above 0, and chosen without regard to which side is which */
};

/* Holm's weighted method: raises each p so that it allows for the whole family. It reorders the array. */
void adjust_family(struct hypothesis *family, size_t count);

/* Student's t distribution. `freedom` is above 0, need not be whole, and is INFINITY for the normal. */

/* The chance of lying further than `t` from 0, on either side. */
double student_tails(double t, double freedom);

/* The t whose tails hold 5%. */
double student_95(double freedom);

#endif
