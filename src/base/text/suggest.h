/* Finds the known name nearest to a misspelt one. */
#ifndef ERGON_BASE_TEXT_SUGGEST_H
#define ERGON_BASE_TEXT_SUGGEST_H

#define SUGGEST_NAME_SIZE 128

/* Start with `{.typed = name}`, then offer every known name. */
struct suggestion {
    const char *typed;
    char nearest[SUGGEST_NAME_SIZE]; /* empty while nothing offered is near enough */
    unsigned distance;
};

void suggest_offer(struct suggestion *suggestion, const char *known);

/* For a short list of words: `known` is also near if what was typed is its beginning. */
void suggest_offer_in_full(struct suggestion *suggestion, const char *known);

#endif
