/* Student's t distribution. `freedom` is above 0, need not be whole, and is INFINITY for the normal. */
#ifndef ERGON_ANALYSIS_COMPARE_STUDENT_H
#define ERGON_ANALYSIS_COMPARE_STUDENT_H

/* The chance of lying further than `t` from 0, on either side. */
double student_tails(double t, double freedom);

/* The t whose tails hold 5%. */
double student_95(double freedom);

#endif
