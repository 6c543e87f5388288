#include "base/text/suggest.h"

#include <string.h>

#include "base/text.h"
#include "base/util.h"

/* Case, and the choice between - and _, are no distance at all. */
static int fold(char c)
{
    if (c == '_')
        return '-';
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

/* Edit distance in which swapping two neighbours is one edit. */
static unsigned distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    unsigned rows[3][SUGGEST_NAME_SIZE] = {{0}};
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = (unsigned)j;
    for (size_t i = 1; i <= a_length; i++) {
        unsigned *row = rows[i % 3];
        const unsigned *above = rows[(i + 2) % 3];
        const unsigned *two_above = rows[(i + 1) % 3];
        row[0] = (unsigned)i;
        for (size_t j = 1; j <= b_length; j++) {
            uint64_t best = above[j - 1] + (fold(a[i - 1]) != fold(b[j - 1]));
            best = min_u64(best, min_u64(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && fold(a[i - 1]) == fold(b[j - 2]) && fold(a[i - 2]) == fold(b[j - 1]))
                best = min_u64(best, two_above[j - 2] + 1);
            row[j] = (unsigned)best;
        }
    }
    return rows[a_length % 3][b_length];
}

static void keep_if_nearer(struct suggestion *suggestion, const char *known, unsigned edits)
{
    if (suggestion->nearest[0] && edits >= suggestion->distance)
        return;
    suggestion->distance = edits;
    text_copy(suggestion->nearest, sizeof suggestion->nearest, known);
}

void suggest_offer(struct suggestion *suggestion, const char *known)
{
    size_t typed_length = strlen(suggestion->typed);
    size_t known_length = strlen(known);
    size_t tolerated = 1 + typed_length / 4;
    if (known_length >= SUGGEST_NAME_SIZE || known_length > typed_length + tolerated ||
        typed_length > known_length + tolerated)
        return;

    unsigned edits = distance(suggestion->typed, typed_length, known, known_length);
    if (edits <= tolerated)
        keep_if_nearer(suggestion, known, edits);
}

void suggest_offer_in_full(struct suggestion *suggestion, const char *known)
{
    suggest_offer(suggestion, known);
    if (strlen(suggestion->typed) > 1 && text_starts_with(known, suggestion->typed))
        keep_if_nearer(suggestion, known, 1);
}
