#include "import/tables/number.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "base/util.h"

/* Ten to this power fits 128 bits. */
#define DIGITS_MAX 36
#define EXPONENT_MAX 9999

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static size_t take_digits(const char **text, struct number *number, bool is_fraction)
{
    const char *start = *text;
    const char *next = start;
    while (!number->digits && *next == '0')
        next++;
    const char *significant = next;
    unsigned __int128 digits = number->digits;
    for (; is_digit(*next) && next - significant < DIGITS_MAX - number->written_digits; next++)
        digits = digits * 10 + (unsigned)(*next - '0');
    number->digits = digits;
    number->written_digits += (int)(next - significant);
    /* Further digits are dropped. */
    const char *dropped = next;
    while (is_digit(*next))
        next++;
    number->exponent += (int)(is_fraction ? start - dropped : next - dropped);
    *text = next;
    return (size_t)(next - start);
}

static size_t separator_length(const char *text, char mark)
{
    /* Narrow and thin spaces, and a typographer's apostrophe. */
    static const char *const separators[] = {".", ",", " ", "'", "\u202f", "\u2009", "\u2019"};
    for (size_t i = 0; *text && *text != mark && i < ARRAY_SIZE(separators); i++)
        if (text_starts_with(text, separators[i]))
            return strlen(separators[i]);
    return 0;
}

/* Groups have three digits, or in India two before the last. */
static bool take_groups(const char **text, char mark, struct number *number, size_t first_size)
{
    size_t size = 3;
    if (first_size > 3 || !number->digits)
        return false;
    for (size_t length; size >= 2 && size <= 3 && (length = separator_length(*text, mark));) {
        number->has_mark |= **text == '.' || **text == ',';
        *text += length;
        size = take_digits(text, number, false);
    }
    return size == 3;
}

static bool take_exponent(const char *text, struct number *number)
{
    bool is_negative = *text == '-';
    text += *text == '-' || *text == '+';
    uint64_t exponent = 0;
    if (text[strspn(text, "0123456789")] || !text_to_u64(text, &exponent) || exponent > EXPONENT_MAX)
        return false;
    number->exponent += is_negative ? -(int)exponent : (int)exponent;
    return true;
}

bool number_parse(const char *text, char mark, struct number *number)
{
    *number = (struct number){.is_negative = *text == '-'};
    text += *text == '-' || *text == '+';
    size_t count = take_digits(&text, number, false);
    bool is_grouped = separator_length(text, mark) != 0;
    if (is_grouped && !take_groups(&text, mark, number, count))
        return false;
    if (*text == mark) {
        text++;
        number->has_mark = true;
        count += take_digits(&text, number, true);
    }
    number->is_negative &= number->digits != 0;
    if (count && !is_grouped && (*text == 'e' || *text == 'E'))
        return take_exponent(text + 1, number);
    return count && !*text;
}

bool number_is_absent(const char *text)
{
    static const char *const words[] = {"",     "N/A", "NA",   "#N/A", "-",   "null",
                                        "None", "nan", "-nan", "inf",  "-inf"};
    for (size_t i = 0; !is_digit(*text) && i < ARRAY_SIZE(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return true;
    return false;
}

static unsigned __int128 power_of_ten(int exponent)
{
    unsigned __int128 power = 1;
    for (int i = 0; i < exponent && i <= DIGITS_MAX; i++)
        power *= 10;
    return power;
}

bool number_scale(const struct number *number, int decimals, uint64_t *value)
{
    unsigned __int128 scaled = number->digits;
    int shift = number->exponent + decimals;
    if (shift < 0)
        scaled = (scaled + power_of_ten(-shift) / 2) / power_of_ten(-shift);
    for (; shift > 0 && scaled && scaled <= UINT64_MAX; shift--)
        scaled *= 10;
    *value = (uint64_t)scaled;
    return scaled <= UINT64_MAX;
}

bool number_is_whole(const struct number *number)
{
    return number->exponent >= 0 || number->digits % power_of_ten(-number->exponent) == 0;
}
