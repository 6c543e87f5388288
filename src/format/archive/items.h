/* The archive's files are sequences of items: byte strings, compressed into one block or more each. */
#ifndef ERGON_FORMAT_ARCHIVE_ITEMS_H
#define ERGON_FORMAT_ARCHIVE_ITEMS_H

#include "format/read/codec.h"
#include "format/read/scanner.h"

/* Appends the blocks of an item to `file`. */
void item_pack(byte_string *file, enum block_kind kind, const byte_string *item);

/* Replaces `item` with the next whole one, or returns false at the end. A part of one counts as skipped
 * bytes. If it `skims`, it gives only the start of a segment. */
bool item_next(struct scanner *scanner, enum block_kind *kind, byte_string *item, bool skims);

#endif
