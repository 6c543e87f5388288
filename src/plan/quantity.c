#include "plan/quantity.h"

#include <ctype.h>
#include <string.h>

#define BILLION 1000000000ULL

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
