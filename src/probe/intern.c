#include "probe/intern.h"

#include <stdbool.h>

#include "base/hash.h"
#include "base/pages.h"
#include "base/util.h"

#define FIRST_CAPACITY 256
#define ARENA_SIZE (256 * 1024)

struct intern_index {
    size_t mask;
    struct intern_entry *_Atomic entries[]; /* mask + 1 by hash, then half as many by id */
};

/* A hook looks a name up for every operator, and for so few bytes the call of memcmp() is most of the cost.
 */
ALWAYS_INLINE bool same_bytes(const unsigned char *a, const unsigned char *b, size_t length)
{
    if (length < sizeof(uint64_t))
        return memcmp(a, b, length) == 0;
    size_t last = length - sizeof(uint64_t);
    uint64_t difference = hash_word_at(a + last) ^ hash_word_at(b + last);
    for (size_t at = 0; at < last; at += sizeof(uint64_t))
        difference |= hash_word_at(a + at) ^ hash_word_at(b + at);
    return !difference;
}

uint32_t intern_find(const struct intern_table *table, const void *key, size_t length)
{
    struct intern_index *index = atomic_load_explicit(&table->index, memory_order_acquire);
    if (!index)
        return 0;
    uint64_t hash = hash_bytes(key, length);
    for (size_t i = hash;; i++) {
        struct intern_entry *entry =
            atomic_load_explicit(&index->entries[i & index->mask], memory_order_acquire);
        if (!entry)
            return 0;
        if (entry->hash == hash && entry->length == length &&
            same_bytes((const unsigned char *)entry->key, key, length))
            return entry->id;
    }
}

struct intern_entry *intern_at(const struct intern_table *table, uint32_t id)
{
    struct intern_index *index = atomic_load_explicit(&table->index, memory_order_acquire);
    return index && id <= index->mask / 2
               ? atomic_load_explicit(&index->entries[index->mask + 1 + id], memory_order_acquire)
               : NULL;
}

static void publish(struct intern_index *index, struct intern_entry *entry)
{
    atomic_store_explicit(&index->entries[index->mask + 1 + entry->id], entry, memory_order_release);
    size_t i = entry->hash;
    while (atomic_load_explicit(&index->entries[i & index->mask], memory_order_relaxed))
        i++;
    atomic_store_explicit(&index->entries[i & index->mask], entry, memory_order_release);
}

/* Here and below, the stores are in an order that a fork on another thread may cut at any point. */
static void use_arena(struct intern_table *table, char *arena, size_t size)
{
    table->arena_left = 0;
    COMPILER_BARRIER();
    table->arena_end = arena + size;
    COMPILER_BARRIER();
    table->arena_left = size;
}

static size_t index_size(size_t capacity)
{
    return sizeof(struct intern_index) + (capacity + capacity / 2) * sizeof(struct intern_entry *);
}

/* The old index stays, because a reader may still be in it. Together they are smaller than the new one. */
static bool make_room(struct intern_table *table, uint32_t count)
{
    struct intern_index *old = atomic_load_explicit(&table->index, memory_order_relaxed);
    if (old && 2 * (size_t)count <= old->mask)
        return true;
    size_t capacity = old ? 2 * (old->mask + 1) : FIRST_CAPACITY;
    size_t size = index_size(capacity);
    struct intern_index *index = pages_allocate(size);
    if (!index)
        return false;
    /* The first few entries go in the rest of its page. */
    if (!old)
        use_arena(table, (char *)index + size, round_up(size, SMALLEST_PAGE) - size);
    index->mask = capacity - 1;
    for (struct intern_entry *entry = table->first; entry; entry = entry->next)
        publish(index, entry);
    atomic_store_explicit(&table->index, index, memory_order_release);
    /* A fork need not copy it, unless it is the first, which has entries. */
    if (capacity / 2 > FIRST_CAPACITY)
        pages_wipe_on_fork(old, index_size(capacity / 2), true);
    return true;
}

static struct intern_entry *allocate(struct intern_table *table, size_t length)
{
    size_t size = (sizeof(struct intern_entry) + length + 8) & ~(size_t)7;
    if (size > table->arena_left) {
        size_t arena_size = max_u64(size, ARENA_SIZE);
        char *arena = pages_reserve(arena_size);
        if (!arena)
            return NULL;
        use_arena(table, arena, arena_size);
    }
    struct intern_entry *entry = (struct intern_entry *)(table->arena_end - table->arena_left);
    table->arena_left -= size;
    return entry;
}

uint32_t intern_add(struct intern_table *table, const void *key, size_t length)
{
    uint32_t id = intern_find(table, key, length);
    if (id)
        return id;
    id = table->last ? table->last->id + 1 : 1;
    struct intern_entry *entry = make_room(table, id) ? allocate(table, length) : NULL;
    if (!entry)
        return 0;
    entry->hash = hash_bytes(key, length);
    entry->id = id;
    entry->length = (uint32_t)length;
    memcpy(entry->key, key, length);
    COMPILER_BARRIER();
    *(table->last ? &table->last->next : &table->first) = entry;
    COMPILER_BARRIER();
    table->last = entry;
    publish(atomic_load_explicit(&table->index, memory_order_relaxed), entry);
    return id;
}

void intern_finish_add(struct intern_table *table)
{
    struct intern_entry *linked = table->last ? table->last->next : table->first;
    if (linked)
        table->last = linked;
    if (table->last && !intern_find(table, table->last->key, table->last->length))
        publish(atomic_load_explicit(&table->index, memory_order_relaxed), table->last);
}
