/* Counts primes, with spans that end wherever their block is left.
 *
 *     cc primes.c $(pkg-config --cflags --libs ergon) -o primes && ergon run -- ./primes
 *     cc primes.c $(pkg-config --cflags ergon) -DERGON_DISABLE -o primes
 */
#include <ergon/ergon.h>

#include <stdbool.h>
#include <stdio.h>

static bool is_prime(int number)
{
    ERGON_SPAN_FUNCTION();
    for (int factor = 2; factor * factor <= number; factor++)
        if (number % factor == 0)
            return false;
    return true;
}

int main(void)
{
    ERGON_SPAN("search");
    int found = 0;
    for (int number = 2; number < 10000; number++)
        found += is_prime(number);
    printf("%d primes\n", found);
    return 0;
}
