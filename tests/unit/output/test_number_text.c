#include "unit.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "output/number_text.h"

static void assert_as_printf(double value, int decimals)
{
    char ours[24];
    char printed[sizeof ours];
    snprintf(printed, sizeof printed, "%.*f", decimals, value);
    assert_ptr_equal(decimal_text(ours, sizeof ours, value, decimals), ours + strlen(printed));
    assert_string_equal(ours, printed);
}

TEST(decimals_are_rounded_as_printf_does)
{
    const double special[] = {0, -0.0, -1e-9, 0x1p40, 0x1p40 - 1, 1e30, INFINITY, NAN};
    for (int decimals = 0; decimals < 9; decimals++) {
        for (size_t i = 0; i < sizeof special / sizeof *special; i++)
            assert_as_printf(special[i], decimals);
        for (uint64_t seed = 1; seed < 5000; seed++) {
            double number = (double)(hash_u64(seed) >> (20 + seed % 44));
            assert_as_printf((number + 0.5) / pow(10, decimals), decimals);
            assert_as_printf(-number / 7, decimals);
            assert_as_printf(number / 1000, decimals);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(decimals_are_rounded_as_printf_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
