/* A process's meta entries in memory, as the summary stores them too. */
#ifndef ERGON_FORMAT_READ_META_ENTRIES_H
#define ERGON_FORMAT_READ_META_ENTRIES_H

#include "format/read/codec.h"
#include "format/record/meta.h"

void meta_add(byte_string *meta, enum block_kind kind, const uint8_t *payload, size_t length);

/* Returns 0 if they do not say. */
uint64_t meta_start_ns(const byte_string *meta);

/* Decodes the next of them; strings point into them. `payload` may be NULL. */
bool meta_next(struct wire_reader *meta, struct meta_entry *entry, struct wire_reader *payload);

#endif
