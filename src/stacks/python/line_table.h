/* Decodes co_linetable. CPython describes it in Objects/lnotab_notes.txt (3.10) and
 * InternalDocs/code_objects.md. */
#ifndef ERGON_STACKS_PYTHON_LINE_TABLE_H
#define ERGON_STACKS_PYTHON_LINE_TABLE_H

#include "base/containers/heap.h"
#include "format/stacks/stack_samples.h"

/* The bytecode of one line, from the end of the range before it. */
struct line_range {
    uint32_t end; /* in bytes */
    uint32_t line;
    const struct stack_frame *frame; /* NULL until it is seen to run */
};

typedef VECTOR(struct line_range) line_ranges;

/* Gives at least one range. Bytecode that has no line counts as the line before it. */
void line_table_decode(line_ranges *ranges, uint32_t minor, uint32_t first_line, const uint8_t *table,
                       size_t size);

/* The range that holds an offset, or else the last. */
struct line_range *line_table_find(const line_ranges *ranges, uint32_t offset);

#endif
