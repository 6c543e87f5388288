/* Student's t distribution. */
#include "analysis/compare/statistics.h"

#include <math.h>

#define NORMAL_95 1.959963984540054
#define NEARLY_NORMAL 1e7
#define STEPS_MAX 10000

static double not_zero(double value)
{
    return fabs(value) < 1e-300 ? 1e-300 : value;
}

/* The regularised incomplete beta function by its continued fraction, which converges quickly for x below
 * (a + 1) / (a + b + 2). `rest` is 1 - x, without the rounding. */
static double incomplete_beta(double a, double b, double x, double rest)
{
    double fraction = 1;
    double upper = 1;
    double lower = 0;
    for (int step = 1; step < STEPS_MAX; step++) {
        double m = floor(step / 2.0);
        double term = x * (step % 2 ? -(a + m) * (a + b + m) : m * (b - m)) / ((a + step - 1) * (a + step));
        lower = 1 / not_zero(1 + term * lower);
        upper = not_zero(1 + term / upper);
        fraction *= upper * lower;
        if (fabs(upper * lower - 1) < 1e-14)
            break;
    }
    return exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log(rest)) / (a * fraction);
}

double student_tails(double t, double freedom)
{
    if (freedom > NEARLY_NORMAL)
        return erfc(fabs(t) * M_SQRT1_2);
    double a = freedom / 2;
    double x = freedom / (freedom + t * t);
    double rest = t * t / (freedom + t * t);
    if (x == 0 || rest == 0)
        return x;
    return x < (a + 1) / (a + 2.5) ? incomplete_beta(a, 0.5, x, rest) : 1 - incomplete_beta(0.5, a, rest, x);
}

static double density(double t, double freedom)
{
    double half = (freedom + 1) / 2;
    return exp(lgamma(half) - lgamma(freedom / 2) - half * log1p(t * t / freedom)) / sqrt(freedom * M_PI);
}

/* It starts from three terms of Fisher's series, which lie below. The tails are convex, so Newton's steps
 * never overshoot. */
double student_95(double freedom)
{
    double t = NORMAL_95 + 2.372 / freedom + 2.822 / (freedom * freedom);
    for (int i = 0; i < 100 && freedom <= NEARLY_NORMAL; i++) {
        double step = (student_tails(t, freedom) - 0.05) / (2 * density(t, freedom));
        t += step;
        if (step < 1e-7)
            break;
    }
    return t;
}
