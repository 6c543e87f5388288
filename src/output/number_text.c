#include "output/number_text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"

const char *number_text(char room[NUMBER_SIZE], uint64_t number, uint32_t decimals)
{
    char *first = room + NUMBER_SIZE;
    *--first = '\0';
    for (uint32_t place = 0; place < decimals; place++, number /= 10)
        *--first = (char)('0' + number % 10);
    if (decimals)
        *--first = '.';
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    return first;
}

char *decimal_text(char *text, size_t size, double value, int decimals)
{
    static const double factors[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6};
    double scaled = (size_t)decimals < ARRAY_SIZE(factors) ? fabs(value) * factors[decimals] : NAN;
    /* Near a tie, only exact arithmetic can tell which way to round. */
    if (!(scaled < 0x1p40) || fabs(scaled - (double)(int64_t)scaled - 0.5) < 1e-3) {
        snprintf(text, size, "%.*f", decimals, value);
        return text + strlen(text);
    }
    char room[NUMBER_SIZE];
    *text = '-';
    return stpcpy(text + (signbit(value) != 0),
                  number_text(room, (uint64_t)(int64_t)(scaled + 0.5), (uint32_t)decimals));
}
