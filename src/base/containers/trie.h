/* Numbers sequences, such as paths and call stacks, which share their beginnings. Not for libergon. */
#ifndef ERGON_BASE_CONTAINERS_TRIE_H
#define ERGON_BASE_CONTAINERS_TRIE_H

#include "base/containers/map.h"

/* A sequence is that of `parent`, which has a lower number, and then `value`. Number 0 is the empty one. */
struct trie_node {
    uint32_t parent;
    uint32_t value;
};

/* Zero it to start. */
struct trie {
    VECTOR(struct trie_node) nodes; /* empty, or starts with number 0 */
    struct map index;
};

/* Returns 0 if it is absent. */
uint32_t trie_find(const struct trie *trie, uint32_t parent, uint32_t value);

/* Adds it if it is new. */
uint32_t trie_child(struct trie *trie, uint32_t parent, uint32_t value);

/* Nodes that were filled in directly need this before any is found. */
void trie_reindex(struct trie *trie);

void trie_free(struct trie *trie);

#endif
