/* Where a JVM keeps things. libjvm exports this for debuggers, in gHotSpotVMStructs and gHotSpotVMTypes. */
#ifndef ERGON_STACKS_HOTSPOT_VM_LAYOUT_H
#define ERGON_STACKS_HOTSPOT_VM_LAYOUT_H

#include "stacks/binaries/address_space.h"

/* A field's offset, a static field's address, or a type's size. */
enum vm_field {
    VM_ARRAY_LENGTH,
    VM_ARRAY_DATA,
    VM_HEAP_MEMORY,
    VM_HEAP_SEGMENT_MAP,
    VM_HEAP_SEGMENT_SHIFT,
    VM_SPACE_START,
    VM_SPACE_END,
    VM_BLOCK_SIZE,
    VM_BLOCK_USED,
    VM_BLOB_NAME,
    VM_BLOB_SIZE,
    VM_BLOB_FRAME_WORDS,
    VM_BLOB_FRAME_COMPLETE,
    VM_BLOB_METHOD,
    VM_METHOD_CONSTANT_PART,
    VM_METHOD_POOL,
    VM_METHOD_NAME_INDEX,
    VM_POOL_SIZE,
    VM_POOL_CLASS,
    VM_CLASS_NAME,
    VM_SYMBOL_LENGTH,
    VM_SYMBOL_BODY,
    VM_REQUIRED_COUNT,
    /* A release has one of each pair. */
    VM_HEAPS = VM_REQUIRED_COUNT,
    VM_ONLY_HEAP,
    VM_BLOB_CODE_ADDRESS,
    VM_BLOB_CODE_OFFSET,
    VM_FIELD_COUNT,
};

struct vm_layout {
    uint64_t at[VM_FIELD_COUNT];
};

/* Returns false if the process cannot be read, or its libjvm lacks any of it. */
bool vm_layout_read(struct vm_layout *layout, struct target *target, const struct mapping *libjvm);

#endif
