#include "timed.h"

namespace solver
{
template <class T> struct Grid {
    INLINED T relax(int) const
    {
        SPIN(2 * STEPS);
        return T();
    }
};

template <class T> REAL T norm(const Grid<T> &, double)
{
    SPIN(STEPS);
    return T();
}

namespace
{
/* It is both inlined and called. GCC gives it no linkage name. */
template <class T> INLINED void smooth(T)
{
    SPIN(STEPS);
}
} // namespace
} // namespace solver

static void (*volatile pointer)(char) = solver::smooth<char>;

int main()
{
    solver::Grid<float> grid;
    ROUNDS
    {
        TIME("solver::Grid<float>::relax", grid.relax(1));
        TIME("solver::norm<float>", solver::norm(grid, 1));
        TIME("solver::(anonymous namespace)::smooth<char>", (solver::smooth('a'), pointer('a')));
    }
}
