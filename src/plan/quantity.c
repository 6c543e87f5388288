#include "plan/quantity.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define BILLION 1000000000ULL

static const struct {
    const char *option;
    uint64_t unit; /* 0 for a size, whose suffix gives it */
    uint64_t least;
    uint64_t most;
    const char *wanted;
} amounts[] = {
    [QUANTITY_MAX_SIZE] = {"--max-size (ERGON_MAX_SIZE)", 0, 64 << 10, INT64_MAX,
                           "a size from 64K, such as 500M or 1.5G, or none"},
    [QUANTITY_SEGMENT_SIZE] = {"--segment-size (ERGON_SEGMENT_SIZE)", 0, SEGMENT_BYTES_LEAST, INT64_MAX,
                               "a size from 4K, such as 512K or 16M"},
    [QUANTITY_SEGMENT_AGE] = {"--segment-age (ERGON_SEGMENT_AGE)", NS_PER_S, NS_PER_MS, BILLION *NS_PER_S,
                              "a number of seconds from 0.001, such as 60 or 0.5"},
    [QUANTITY_SAMPLE_PERIOD] = {"--sample-period (ERGON_SAMPLE_PERIOD)", NS_PER_MS, NS_PER_MS, 60 * NS_PER_S,
                                "a number of milliseconds from 1 to 60000"},
};

/* Not strtod(), which follows the measured program's locale. Returns what follows the number, or NULL. */
static const char *take_billionths(const char *text, unsigned __int128 *billionths)
{
    size_t digits = 0;
    uint64_t whole = 0;
    for (; *text >= '0' && *text <= '9'; text++, digits++)
        if (__builtin_mul_overflow(whole, 10, &whole) || __builtin_add_overflow(whole, *text - '0', &whole))
            return NULL;
    *billionths = (unsigned __int128)whole * BILLION;
    if (*text != '.')
        return digits ? text : NULL;
    for (uint64_t place = BILLION / 10; *++text >= '0' && *text <= '9'; place /= 10, digits++)
        *billionths += (unsigned __int128)place * (uint64_t)(*text - '0');
    return digits ? text : NULL;
}

/* As in coreutils, K and KiB are 1024 and KB is 1000. Returns 0 for anything else. */
static uint64_t size_unit(const char *suffix)
{
    static const char letters[] = "KMGT";
    suffix += strspn(suffix, " ");
    if (!suffix[0] || strcasecmp(suffix, "B") == 0)
        return 1;
    const char *letter = strchr(letters, toupper((unsigned char)suffix[0]));
    bool is_decimal = strcasecmp(suffix + 1, "B") == 0;
    if (!letter || (suffix[1] && !is_decimal && strcasecmp(suffix + 1, "iB") != 0))
        return 0;
    uint64_t unit = 1;
    for (const char *step = letters; step <= letter; step++)
        unit *= is_decimal ? 1000 : 1024;
    return unit;
}

static bool scale(unsigned __int128 billionths, uint64_t unit, uint64_t *value)
{
    if (!unit || __builtin_mul_overflow(billionths, unit, &billionths) || billionths / BILLION > INT64_MAX)
        return false;
    *value = (uint64_t)(billionths / BILLION);
    return true;
}

bool quantity_parse_decimal(const char *text, uint64_t unit, uint64_t *value)
{
    unsigned __int128 number = 0;
    const char *suffix = take_billionths(text, &number);
    return suffix && !suffix[0] && scale(number, unit, value);
}

bool quantity_parse_size(const char *text, uint64_t *bytes)
{
    unsigned __int128 number = 0;
    const char *suffix = take_billionths(text, &number);
    return suffix && scale(number, size_unit(suffix), bytes);
}

static bool parse(enum amount amount, const char *text, uint64_t *value)
{
    uint64_t number = 0;
    if (!(amounts[amount].unit ? quantity_parse_decimal(text, amounts[amount].unit, &number)
                               : quantity_parse_size(text, &number)) ||
        number < amounts[amount].least || number > amounts[amount].most)
        return false;
    *value = number;
    return true;
}

bool quantity_parse(enum amount amount, const char *text, uint64_t *value, char *error, size_t error_size)
{
    if (!text || parse(amount, text, value))
        return true;
    if (amount == QUANTITY_MAX_SIZE && strcasecmp(text, "none") == 0) {
        *value = QUANTITY_NO_LIMIT;
        return true;
    }
    snprintf(error, error_size, "%s cannot be '%.80s'; it takes %s", amounts[amount].option, text,
             amounts[amount].wanted);
    return false;
}

bool quantity_parse_time(const char *text, uint64_t unit_ns, uint64_t *time_ns)
{
    static const struct {
        const char *suffix;
        uint64_t ns;
    } units[] = {{"ns", 1},       {"us", NS_PER_US},      {"µs", NS_PER_US},     {"ms", NS_PER_MS},
                 {"s", NS_PER_S}, {"min", 60 * NS_PER_S}, {"h", 3600 * NS_PER_S}};
    unsigned __int128 number = 0;
    const char *suffix = take_billionths(text, &number);
    for (size_t i = 0; suffix && i < ARRAY_SIZE(units); i++)
        if (strcmp(suffix, units[i].suffix) == 0)
            return scale(number, units[i].ns, time_ns);
    return suffix && !suffix[0] && scale(number, number ? unit_ns : 1, time_ns);
}
