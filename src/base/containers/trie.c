#include "base/containers/trie.h"

#include <stdlib.h>

static uint64_t key_of(uint32_t parent, uint32_t value)
{
    return (uint64_t)parent << 32 | value;
}

uint32_t trie_find(const struct trie *trie, uint32_t parent, uint32_t value)
{
    return map_get(&trie->index, key_of(parent, value));
}

uint32_t trie_child(struct trie *trie, uint32_t parent, uint32_t value)
{
    uint32_t child = trie_find(trie, parent, value);
    if (child)
        return child;
    child = (uint32_t)max_u64(trie->nodes.count, 1);
    *VECTOR_AT(&trie->nodes, child) = (struct trie_node){parent, value};
    map_put(&trie->index, key_of(parent, value), child);
    return child;
}

void trie_reindex(struct trie *trie)
{
    for (uint32_t number = (uint32_t)trie->index.count + 1; number < trie->nodes.count; number++) {
        struct trie_node node = trie->nodes.items[number];
        if (!trie_find(trie, node.parent, node.value))
            map_put(&trie->index, key_of(node.parent, node.value), number);
    }
}

void trie_free(struct trie *trie)
{
    free(trie->nodes.items);
    map_free(&trie->index);
    *trie = (struct trie){0};
}
