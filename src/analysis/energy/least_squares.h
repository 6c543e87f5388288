/* Small least-squares problems, given by their normal equations. */
#ifndef ERGON_ANALYSIS_ENERGY_LEAST_SQUARES_H
#define ERGON_ANALYSIS_ENERGY_LEAST_SQUARES_H

#include <stddef.h>

#define UNKNOWNS_MAX 50

struct equations {
    size_t count;
    double gram[UNKNOWNS_MAX][UNKNOWNS_MAX]; /* X'X */
    double moments[UNKNOWNS_MAX];            /* X'y */
    double squares;                          /* y'y */
};

/* Gives the unconstrained solution and the inverse of X'X, whose diagonal is each unknown's variance for a
 * noise of 1: huge if the others can stand in for it. Returns the sum of squared residuals. */
double least_squares(const struct equations *equations, double *solution,
                     double inverse[UNKNOWNS_MAX][UNKNOWNS_MAX]);

/* The best solution with nothing negative. */
void least_squares_non_negative(const struct equations *equations, double *solution);

#endif
