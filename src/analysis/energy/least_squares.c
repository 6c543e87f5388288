#include "analysis/energy/least_squares.h"

#include <math.h>
#include <stdbool.h>

/* On the diagonal, once it is scaled to 1. It lets a singular system be solved, and moves no other. */
#define RIDGE 1e-11

/* Cholesky's factor of the system of some unknowns, scaled. */
struct factor {
    size_t count;
    size_t unknowns[UNKNOWNS_MAX];
    double scales[UNKNOWNS_MAX];
    double lower[UNKNOWNS_MAX][UNKNOWNS_MAX];
};

/* With no `chosen`, of them all. */
static void factorise(struct factor *factor, const struct equations *equations, const bool *chosen)
{
    factor->count = 0;
    for (size_t unknown = 0; unknown < equations->count; unknown++) {
        if (chosen && !chosen[unknown])
            continue;
        size_t i = factor->count++;
        factor->unknowns[i] = unknown;
        factor->scales[i] = 1 / sqrt(fmax(equations->gram[unknown][unknown], 1e-30));
        for (size_t j = 0; j <= i; j++) {
            double rest = i == j ? 1 + RIDGE
                                 : equations->gram[unknown][factor->unknowns[j]] * factor->scales[i] *
                                       factor->scales[j];
            for (size_t k = 0; k < j; k++)
                rest -= factor->lower[i][k] * factor->lower[j][k];
            factor->lower[i][j] = i == j ? sqrt(fmax(rest, RIDGE)) : rest / factor->lower[j][j];
        }
    }
}

/* Both vectors are by unknown. Those that are not in the factor get 0. */
static void solve(const struct factor *factor, size_t count, const double *right, double *solution)
{
    double scaled[UNKNOWNS_MAX] = {0};
    for (size_t i = 0; i < factor->count; i++) {
        scaled[i] = right[factor->unknowns[i]] * factor->scales[i];
        for (size_t k = 0; k < i; k++)
            scaled[i] -= factor->lower[i][k] * scaled[k];
        scaled[i] /= factor->lower[i][i];
    }
    for (size_t unknown = 0; unknown < count; unknown++)
        solution[unknown] = 0;
    for (size_t i = factor->count; i--;) {
        for (size_t k = i + 1; k < factor->count; k++)
            scaled[i] -= factor->lower[k][i] * scaled[k];
        scaled[i] /= factor->lower[i][i];
        solution[factor->unknowns[i]] = scaled[i] * factor->scales[i];
    }
}

double least_squares(const struct equations *equations, double *solution,
                     double inverse[UNKNOWNS_MAX][UNKNOWNS_MAX])
{
    struct factor factor;
    factorise(&factor, equations, NULL);
    solve(&factor, equations->count, equations->moments, solution);
    double residual = equations->squares;
    for (size_t i = 0; i < equations->count; i++) {
        double unit[UNKNOWNS_MAX] = {0};
        unit[i] = 1;
        solve(&factor, equations->count, unit, inverse[i]);
        residual -= solution[i] * equations->moments[i];
    }
    return fmax(residual, 0);
}

/* The unknown at 0 whose rise would help most, or `count` if none would. */
static size_t most_wanted(const struct equations *equations, const double *solution, const bool *is_free)
{
    size_t best = equations->count;
    double best_slope = 1e-9 * sqrt(equations->squares);
    for (size_t i = 0; i < equations->count; i++) {
        double slope = equations->moments[i];
        for (size_t j = 0; j < equations->count; j++)
            slope -= equations->gram[i][j] * solution[j];
        slope /= sqrt(fmax(equations->gram[i][i], 1e-30));
        if (!is_free[i] && slope > best_slope) {
            best = i;
            best_slope = slope;
        }
    }
    return best;
}

/* Goes towards the best solution for the free unknowns, until one reaches 0. Returns whether it got there. */
static bool approach(const struct equations *equations, double *solution, bool *is_free)
{
    struct factor factor;
    double goal[UNKNOWNS_MAX];
    factorise(&factor, equations, is_free);
    solve(&factor, equations->count, equations->moments, goal);
    size_t blocking = equations->count;
    double step = 1;
    for (size_t i = 0; i < equations->count; i++) {
        if (goal[i] < 0 && solution[i] / (solution[i] - goal[i]) < step) {
            step = solution[i] / (solution[i] - goal[i]);
            blocking = i;
        }
    }
    for (size_t i = 0; i < equations->count; i++)
        solution[i] = i == blocking ? 0 : fmax(0, solution[i] + step * (goal[i] - solution[i]));
    if (blocking < equations->count)
        is_free[blocking] = false;
    return blocking == equations->count;
}

/* Lawson and Hanson's active-set method. */
void least_squares_non_negative(const struct equations *equations, double *solution)
{
    bool is_free[UNKNOWNS_MAX] = {false};
    for (size_t i = 0; i < equations->count; i++)
        solution[i] = 0;
    for (size_t round = 0; round < 3 * equations->count; round++) {
        size_t wanted = most_wanted(equations, solution, is_free);
        if (wanted == equations->count)
            return;
        is_free[wanted] = true;
        while (!approach(equations, solution, is_free))
            continue;
    }
}
