#include "stacks/hotspot/hotspot.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/containers/map.h"
#include "base/hash.h"
#include "stacks/hotspot/vm_layout.h"
#include "stacks/jit/code_name.h"

#define HEAPS_MAX 4
#define CACHED (1 << 13)
#define NAMES_MAX (1 << 16)
#define OBJECT_BYTES 384
#define FREE_SEGMENT 0xff
#define SEGMENTS_AT_ONCE 2048
#define SEGMENT_READS_MAX 32

/* What was read is trusted for so long, since code is freed and classes are unloaded. */
#define CODE_LIFE_NS (500 * NS_PER_MS)
#define METHOD_LIFE_NS (5 * NS_PER_S)

struct code_heap {
    uint64_t start;
    uint64_t end;
    uint64_t segment_map; /* a byte for each segment: how many to go back, toward the start of its block */
    unsigned shift;
};

struct vm {
    uint64_t generation; /* of the address space when it had no libjvm */
    bool has_libjvm;
    uint32_t number;
    struct target *target;
    struct vm_layout layout;
    struct code_heap heaps[HEAPS_MAX];
    uint64_t interpreter_start;
    uint64_t interpreter_size;
    struct java_code interpreter;
};

enum cached_kind {
    KIND_SEGMENT,
    KIND_BLOB_NAME,
    KIND_METHOD,
    KIND_POOL,
};

struct cached {
    uint64_t address;
    uint32_t vm;
    enum cached_kind kind;
    uint64_t until_ns;
    struct java_code code;
};

struct hotspot {
    uint32_t vm_count;
    struct string_set names;
    VECTOR(struct stack_frame *) frames;
    struct cached cache[CACHED];
};

struct hotspot *hotspot_new(void)
{
    return heap_zeroed(1, sizeof(struct hotspot));
}

void hotspot_free(struct hotspot *hotspot)
{
    VECTOR_EACH(frame, &hotspot->frames)
        free(*frame);
    free(hotspot->frames.items);
    string_set_free(&hotspot->names);
    free(hotspot);
}

/* Returns 0 if it cannot be read. */
static uint64_t read_field(const struct vm *vm, uint64_t object, enum vm_field field, size_t size)
{
    uint64_t value = 0;
    return target_read(vm->target, object + vm->layout.at[field], &value, size) == size ? value : 0;
}

static uint64_t read_pointer(const struct vm *vm, uint64_t object, enum vm_field field)
{
    return read_field(vm, object, field, sizeof(uint64_t));
}

static void read_heaps(struct vm *vm)
{
    const uint64_t *at = vm->layout.at;
    uint64_t heaps[HEAPS_MAX] = {0};
    if (at[VM_HEAPS]) {
        uint64_t array = read_pointer(vm, 0, VM_HEAPS);
        uint64_t count = min_u64(read_field(vm, array, VM_ARRAY_LENGTH, sizeof(int32_t)), HEAPS_MAX);
        target_read(vm->target, read_pointer(vm, array, VM_ARRAY_DATA), heaps, count * sizeof *heaps);
    } else {
        heaps[0] = read_pointer(vm, 0, VM_ONLY_HEAP);
    }
    for (size_t i = 0; i < HEAPS_MAX && heaps[i]; i++)
        vm->heaps[i] =
            (struct code_heap){read_pointer(vm, heaps[i] + at[VM_HEAP_MEMORY], VM_SPACE_START),
                               read_pointer(vm, heaps[i] + at[VM_HEAP_MEMORY], VM_SPACE_END),
                               read_pointer(vm, heaps[i] + at[VM_HEAP_SEGMENT_MAP], VM_SPACE_START),
                               read_field(vm, heaps[i], VM_HEAP_SEGMENT_SHIFT, 1) % 32};
}

/* Generated code is running, so a JVM has made its heaps. Without one, they are empty. */
static struct vm *vm_of(struct hotspot *hotspot, struct address_space *space)
{
    void **slot = address_space_runtime(space);
    struct vm *vm = *slot = *slot ? *slot : heap_zeroed(1, sizeof *vm);
    if (vm->has_libjvm || vm->generation == address_space_generation(space))
        return vm;
    vm->generation = address_space_generation(space);
    vm->target = address_space_target(space);
    size_t count = 0;
    const struct mapping *mappings = address_space_mappings(space, &count);
    for (size_t i = 0; i < count && !vm->has_libjvm; i++) {
        vm->has_libjvm = strcmp(mappings[i].name, "libjvm.so") == 0;
        if (vm->has_libjvm &&
            vm_layout_read(&vm->layout, vm->target, address_space_find(space, mappings[i].start))) {
            read_heaps(vm);
            vm->has_libjvm = vm->heaps[0].end;
            vm->number = ++hotspot->vm_count;
        }
    }
    return vm;
}

static struct cached *cache_slot(struct hotspot *hotspot, uint64_t address)
{
    return &hotspot->cache[hash_u64(address) % CACHED];
}

static bool is_cached(const struct cached *slot, const struct vm *vm, uint64_t address, enum cached_kind kind,
                      uint64_t time_ns)
{
    return slot->address == address && slot->kind == kind && slot->vm == vm->number &&
           time_ns < slot->until_ns;
}

static const struct stack_frame *frame_named(struct hotspot *hotspot, const char *name)
{
    if (hotspot->frames.count >= NAMES_MAX && !string_set_find(&hotspot->names, name))
        name = "[other Java methods]";
    uint32_t number = string_set_add(&hotspot->names, name);
    struct stack_frame **frame = VECTOR_AT(&hotspot->frames, number);
    if (!*frame) {
        *frame = heap_zeroed(1, sizeof **frame);
        **frame =
            (struct stack_frame){.kind = FRAME_GENERATED, .function = hotspot->names.strings.items[number]};
    }
    return *frame;
}

/* Of an object whose start was read at once, which spares system calls. */
static uint64_t field_in(const uint8_t bytes[OBJECT_BYTES], uint64_t offset, size_t size)
{
    uint64_t value = 0;
    if (offset <= OBJECT_BYTES - size)
        memcpy(&value, bytes + offset, size);
    return value;
}

/* Returns a string for free(), or NULL. */
static char *read_symbol(const struct vm *vm, uint64_t symbol)
{
    uint8_t bytes[OBJECT_BYTES] = {0};
    const uint64_t *at = vm->layout.at;
    /* The low bit may be a mark. */
    size_t got = symbol ? target_read(vm->target, symbol & ~1ULL, bytes, sizeof bytes) : 0;
    size_t length = min_u64(field_in(bytes, at[VM_SYMBOL_LENGTH], 2), excess(got, at[VM_SYMBOL_BODY]));
    if (!length || memchr(bytes + at[VM_SYMBOL_BODY], 0, length))
        return NULL;
    return heap_copy((const char *)bytes + at[VM_SYMBOL_BODY], length);
}

static const struct stack_frame *class_of(struct hotspot *hotspot, const struct vm *vm, uint64_t pool,
                                          uint64_t time_ns)
{
    struct cached *slot = cache_slot(hotspot, pool);
    if (is_cached(slot, vm, pool, KIND_POOL, time_ns))
        return slot->code.frame;
    AUTO_FREE char *name =
        read_symbol(vm, read_pointer(vm, read_pointer(vm, pool, VM_POOL_CLASS), VM_CLASS_NAME));
    if (!name)
        return NULL;
    java_name_tidy(name);
    *slot = (struct cached){
        pool, vm->number, KIND_POOL, time_ns + METHOD_LIFE_NS, {.frame = frame_named(hotspot, name)}};
    return slot->code.frame;
}

const struct stack_frame *hotspot_method(struct hotspot *hotspot, struct address_space *space,
                                         uint64_t method, uint64_t time_ns)
{
    const struct vm *vm = *address_space_runtime(space);
    struct cached *slot = cache_slot(hotspot, method);
    if (is_cached(slot, vm, method, KIND_METHOD, time_ns))
        return slot->code.frame;
    uint8_t constant[OBJECT_BYTES] = {0};
    target_read(vm->target, read_pointer(vm, method, VM_METHOD_CONSTANT_PART), constant, sizeof constant);
    uint64_t pool = field_in(constant, vm->layout.at[VM_METHOD_POOL], 8);
    uint64_t index = field_in(constant, vm->layout.at[VM_METHOD_NAME_INDEX], 2);
    AUTO_FREE char *name = read_symbol(vm, read_pointer(vm, pool + index * sizeof(uint64_t), VM_POOL_SIZE));
    const struct stack_frame *owner = name ? class_of(hotspot, vm, pool, time_ns) : NULL;
    if (!owner)
        return NULL;
    AUTO_FREE char *both = heap_format("%s.%s", owner->function, name);
    *slot = (struct cached){
        method, vm->number, KIND_METHOD, time_ns + METHOD_LIFE_NS, {.frame = frame_named(hotspot, both)}};
    return slot->code.frame;
}

/* Returns the start of the block that an address is in, or 0. */
static uint64_t find_block(const struct vm *vm, const struct code_heap *heap, uint64_t address)
{
    uint8_t hops[SEGMENTS_AT_ONCE];
    uint64_t segment = (address - heap->start) >> heap->shift;
    for (int reads = 0; reads < SEGMENT_READS_MAX; reads++) {
        uint64_t first = excess(segment + 1, sizeof hops);
        if (target_read(vm->target, heap->segment_map + first, hops, segment + 1 - first) !=
            segment + 1 - first)
            return 0;
        while (segment >= first) {
            uint8_t hop = hops[segment - first];
            if (hop == 0)
                return heap->start + (segment << heap->shift);
            if (hop == FREE_SEGMENT || hop > segment)
                return 0;
            segment -= hop;
        }
    }
    return 0;
}

static const struct stack_frame *blob_name(struct hotspot *hotspot, const struct vm *vm, uint64_t address,
                                           uint64_t time_ns)
{
    struct cached *slot = cache_slot(hotspot, address);
    char name[64] = "";
    if (is_cached(slot, vm, address, KIND_BLOB_NAME, time_ns))
        return slot->code.frame;
    if (!target_read(vm->target, address, name, sizeof name - 1) || !name[0])
        return NULL;
    *slot = (struct cached){
        address, vm->number, KIND_BLOB_NAME, time_ns + METHOD_LIFE_NS, {.frame = frame_named(hotspot, name)}};
    return slot->code.frame;
}

static bool read_code(struct hotspot *hotspot, struct address_space *space, uint64_t block, uint64_t time_ns,
                      struct java_code *code)
{
    struct vm *vm = *address_space_runtime(space);
    const uint64_t *at = vm->layout.at;
    uint8_t bytes[OBJECT_BYTES] = {0};
    uint64_t blob = at[VM_BLOCK_SIZE];
    if (!block || !target_read(vm->target, block, bytes, sizeof bytes) ||
        !field_in(bytes, at[VM_BLOCK_USED], 1))
        return false;
    uint64_t start = at[VM_BLOB_CODE_ADDRESS]
                         ? field_in(bytes, blob + at[VM_BLOB_CODE_ADDRESS], 8)
                         : block + blob + field_in(bytes, blob + at[VM_BLOB_CODE_OFFSET], 4);
    /* That offset has 16 or 32 bits, and is -1 where there is none. */
    int16_t complete = (int16_t)field_in(bytes, blob + at[VM_BLOB_FRAME_COMPLETE], 2);
    int32_t words = (int32_t)field_in(bytes, blob + at[VM_BLOB_FRAME_WORDS], 4);
    *code = (struct java_code){
        .frame = blob_name(hotspot, vm, field_in(bytes, blob + at[VM_BLOB_NAME], 8), time_ns),
        .frame_size = words > 0 ? (uint32_t)words * sizeof(uint64_t) : 0,
        .body = start + (complete > 0 ? complete : 0)};
    const char *name = code->frame ? code->frame->function : "";
    if (strcmp(name, "nmethod") == 0 || strcmp(name, "native nmethod") == 0) {
        code->frame = hotspot_method(hotspot, space, field_in(bytes, blob + at[VM_BLOB_METHOD], 8), time_ns);
    } else if (strcmp(name, "Interpreter") == 0) {
        code->is_interpreter = true;
        vm->interpreter = *code;
        vm->interpreter_start = block + blob;
        vm->interpreter_size = field_in(bytes, blob + at[VM_BLOB_SIZE], 4);
    }
    return code->frame;
}

bool hotspot_find_code(struct hotspot *hotspot, struct address_space *space, uint64_t address,
                       uint64_t time_ns, struct java_code *code)
{
    const struct vm *vm = vm_of(hotspot, space);
    if (address - vm->interpreter_start < vm->interpreter_size) {
        *code = vm->interpreter;
        return true;
    }
    for (const struct code_heap *heap = vm->heaps; heap < vm->heaps + HEAPS_MAX; heap++) {
        if (address < heap->start || address >= heap->end)
            continue;
        uint64_t segment = address >> heap->shift << heap->shift;
        struct cached *slot = cache_slot(hotspot, segment);
        if (is_cached(slot, vm, segment, KIND_SEGMENT, time_ns))
            *code = slot->code;
        else if (read_code(hotspot, space, find_block(vm, heap, address), time_ns, code))
            *slot = (struct cached){segment, vm->number, KIND_SEGMENT, time_ns + CODE_LIFE_NS, *code};
        else
            return false;
        return true;
    }
    return false;
}
