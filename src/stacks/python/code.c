#include "stacks/python/code.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"

#define CHARACTERS_MAX 1024
#define LINE_TABLE_MAX (1 << 20)
#define BYTECODE_MAX (1 << 28)
#define COPIES_MAX 1024
#define FLAGS_OF_GENERATORS 0x2a0 /* CO_GENERATOR, CO_COROUTINE and CO_ASYNC_GENERATOR */

/* Past the node's cap, a process forgets its code objects unless it has few. */
#define NODE_BYTES_MAX (8 << 20)
#define PROCESS_BYTES_FEW (128 << 10)

/* An object's header is at least this long, so no two have bytecode in one granule. */
#define GRANULE 32
#define HINTED_BYTES_MAX (16 << 10)
#define SEARCH_BYTES (8 << 10)

/* Before 3.12 a code object has no serial number, and one that takes another's place may take the places of
 * its strings too. */
#define FIRST_WITH_SERIAL 12

/* A caller's code is trusted for this part of the time that it is known to have stayed in its place. The
 * header of transient code is checked all the same. */
#define AGE_SHARE 2
#define TRANSIENT_AGE_SHARE 8
#define TRUSTED_NS_MAX NS_PER_S

static void forget(struct code_object *code)
{
    free(code->name);
    free(code->file);
    free(code->lines.items);
}

static size_t bytes_of(const struct code_object *code)
{
    return code->name
               ? strlen(code->name) + strlen(code->file) + code->lines.capacity * sizeof *code->lines.items
               : 0;
}

static void account(struct codes *codes, size_t added, size_t removed)
{
    codes->bytes += added - removed;
    codes->store->bytes += added - removed;
}

void codes_clear(struct codes *codes)
{
    VECTOR_EACH(code, &codes->all) {
        forget(*code);
        free(*code);
    }
    free(codes->all.items);
    map_free(&codes->index);
    account(codes, 0, codes->bytes);
    *codes = (struct codes){.store = codes->store, .layout = codes->layout};
}

void codes_start_sample(struct codes *codes, uint64_t now_ns)
{
    if (codes->store->bytes > NODE_BYTES_MAX && codes->bytes > PROCESS_BYTES_FEW)
        codes_clear(codes);
    codes->sample++;
    codes->now_ns = now_ns;
}

/* Returns a str as UTF-8, for free(); or NULL. */
static char *read_string(struct codes *codes, uint64_t address)
{
    const struct python_layout *layout = codes->layout;
    struct memory *memory = &codes->store->memory;
    if (!is_pointer(address))
        return NULL;
    uint64_t state = memory_number(memory, address + layout->string_state, 4) >> layout->string_kind_shift;
    size_t width = state & 7,
           length = min_u64(memory_word(memory, address + layout->string_length), CHARACTERS_MAX);
    bool is_compact = state & 8, is_ascii = state & 16;
    uint64_t data = !is_compact ? memory_word(memory, address + layout->string_data)
                                : address + (is_ascii ? layout->string_ascii_data : layout->string_data);
    uint8_t characters[CHARACTERS_MAX * 4];
    char text[CHARACTERS_MAX * 4];
    if ((width != 1 && width != 2 && width != 4) || !memory_read(memory, data, characters, length * width))
        return NULL;
    size_t size = 0;
    for (size_t i = 0; i < length; i++) {
        uint32_t character = characters[i * width];
        if (width > 1)
            memcpy(&character, characters + i * width, width);
        if (character >= 0xdc80 && character <= 0xdcff) /* a byte of a file's name that is not UTF-8 */
            text[size++] = (char)character;
        else
            size += text_encode(text + size, character ?: 0xfffd);
    }
    return heap_copy(text, size);
}

static struct bytecode_hint *hint_for(struct codes *codes, uint64_t instruction, uint64_t *key)
{
    *key = hash_u64(hash_u64((uintptr_t)codes) + instruction / GRANULE);
    return &codes->store->hints[*key % BYTECODE_HINTS];
}

static void add_hints(struct codes *codes, const struct code_object *code, uint64_t bytecode)
{
    uint64_t key, end = bytecode + min_u64(code->size, HINTED_BYTES_MAX);
    for (uint64_t at = bytecode - bytecode % GRANULE; at <= end; at += GRANULE) {
        struct bytecode_hint *hint = hint_for(codes, at, &key);
        *hint = (struct bytecode_hint){key, code->address};
    }
}

static char *shown_name(struct codes *codes, const char *name, const char *file, uint32_t first_line)
{
    struct code_store *store = codes->store;
    char *qualified = NULL;
    if (strcmp(name, "<module>") == 0)
        qualified = python_module_name(file);
    else if (codes->layout->minor == 10)
        qualified =
            source_qualified_name(&store->sources, target_pid(store->memory.target), file, first_line, name);
    return qualified ?: heap_copy(name, strlen(name));
}

static bool read_code(struct codes *codes, struct code_object *code, const uint8_t *header)
{
    const struct python_layout *layout = codes->layout;
    struct memory *memory = &codes->store->memory;
    AUTO_FREE char *name = read_string(codes, hash_word_at(header + layout->code_name));
    AUTO_FREE char *file = read_string(codes, hash_word_at(header + layout->code_file));
    uint32_t first_line = (uint32_t)hash_word_at(header + layout->code_first_line);
    uint64_t lines = hash_word_at(header + layout->code_lines);
    size_t table_size = min_u64(memory_word(memory, lines + layout->object_size), LINE_TABLE_MAX);
    AUTO_FREE uint8_t *table = heap_zeroed(table_size + 1, 1);
    uint64_t bytecode = code->address + layout->code_bytecode;
    uint64_t size = 2 * hash_word_at(header + layout->object_size);
    if (layout->minor == 10) {
        uint64_t bytes = hash_word_at(header + layout->code_bytecode);
        bytecode = bytes + layout->bytes_data;
        size = memory_word(memory, bytes + layout->object_size);
    }
    if (!name || !file || !size || size > BYTECODE_MAX ||
        !memory_read(memory, lines + layout->bytes_data, table, table_size))
        return false;
    uint64_t parts[] = {hash_bytes(name, strlen(name)), hash_bytes(file, strlen(file)),
                        hash_bytes(table, table_size), first_line, size};
    uint64_t key = hash_bytes(parts, sizeof parts);
    if (key != code->key || bytecode != code->bytecode) {
        codes->replaced_ns = code->key ? codes->now_ns : codes->replaced_ns;
        account(codes, 0, bytes_of(code));
        forget(code);
        *code = (struct code_object){
            .address = code->address,
            .key = key,
            .bytecode = bytecode,
            .size = (uint32_t)size,
            .is_resumed_from_c = layout->code_flags != LAYOUT_NONE &&
                                 hash_word_at(header + layout->code_flags) & FLAGS_OF_GENERATORS,
            .is_internal =
                (strcmp(name, "__init__") == 0 && strcmp(file, name) == 0) || strcmp(file, "<shim>") == 0,
            .is_transient =
                strcmp(name, "<module>") == 0 || (file[0] == '<' && !text_starts_with(file, "<frozen ")),
            .name = shown_name(codes, name, file, first_line),
            .file = heap_copy(file, strlen(file)),
            .first_read_ns = codes->now_ns,
        };
        line_table_decode(&code->lines, layout->minor, first_line, table, table_size);
        account(codes, bytes_of(code), 0);
        add_hints(codes, code, bytecode);
    }
    code->copies = layout->code_copies == LAYOUT_NONE ? 0 : hash_word_at(header + layout->code_copies);
    return true;
}

static bool is_code_type(struct codes *codes, uint64_t type)
{
    struct memory *memory = &codes->store->memory;
    char name[sizeof "code"];
    if (!codes->code_type && is_pointer(type) &&
        memory_read(memory, memory_word(memory, type + codes->layout->type_name), name, sizeof name) &&
        memcmp(name, "code", sizeof name) == 0)
        codes->code_type = type;
    return type && type == codes->code_type;
}

/* Functions seldom go away, except in a program that has been seen to replace one. */
static bool has_aged(const struct codes *codes, const struct code_object *code)
{
    uint64_t age_ns = excess(code->checked_ns, max_u64(code->first_read_ns, codes->replaced_ns));
    uint64_t trusted_ns = age_ns / (code->is_transient ? TRANSIENT_AGE_SHARE : AGE_SHARE);
    return excess(codes->now_ns, code->checked_ns) < min_u64(trusted_ns, TRUSTED_NS_MAX);
}

struct code_object *codes_at(struct codes *codes, uint64_t address, bool is_running)
{
    const struct python_layout *layout = codes->layout;
    uint32_t number = map_get(&codes->index, address);
    struct code_object *code = number ? codes->all.items[number - 1] : NULL;
    bool is_trusted = code && !is_running && has_aged(codes, code);
    if (code && (code->checked_sample == codes->sample || (is_trusted && !code->is_transient)))
        return code;
    uint8_t header[CODE_HEADER_MAX];
    size_t size = max_u64(layout->code_bytecode, layout->code_lines + sizeof(uint64_t));
    if (!is_pointer(address) || !memory_read(&codes->store->memory, address, header, size) ||
        !is_code_type(codes, hash_word_at(header + layout->object_type)))
        return NULL;
    if (!code) {
        code = *VECTOR_AT(&codes->all, map_number(&codes->index, address)) = heap_zeroed(1, sizeof *code);
        code->address = address;
        account(codes, 2 * sizeof *code, 0);
    }
    uint64_t hash = hash_bytes(header + layout->object_size, size - layout->object_size);
    if (((layout->minor < FIRST_WITH_SERIAL && !is_trusted) || hash != code->header_hash) &&
        !read_code(codes, code, header))
        return NULL;
    code->header_hash = hash;
    code->checked_sample = codes->sample;
    code->checked_ns = is_trusted ? code->checked_ns : codes->now_ns;
    return code;
}

bool code_offset(struct codes *codes, const struct code_object *code, uint64_t instruction, uint32_t *offset)
{
    struct memory *memory = &codes->store->memory;
    uint64_t bytecode = code->bytecode;
    if (instruction - bytecode > code->size && code->copies) {
        /* The array has its length first. */
        for (size_t i = min_u64(memory_word(memory, code->copies), COPIES_MAX);
             i && instruction - bytecode > code->size; i--)
            bytecode = memory_word(memory, code->copies + i * sizeof(uint64_t));
        if (bytecode && instruction - bytecode <= code->size)
            add_hints(codes, code, bytecode);
    }
    *offset = (uint32_t)(instruction - bytecode);
    return bytecode && instruction - bytecode <= code->size;
}

/* From 3.11, bytecode follows its code object's header. */
static uint64_t search_header(struct codes *codes, uint64_t instruction)
{
    const struct python_layout *layout = codes->layout;
    uint64_t type, start = (instruction - layout->code_bytecode) & -sizeof type;
    for (uint64_t at = start; layout->minor > 10 && start - at < SEARCH_BYTES; at -= sizeof type) {
        if (!memory_read(&codes->store->memory, at + layout->object_type, &type, sizeof type))
            break;
        if (type && type == codes->code_type)
            return at;
    }
    return 0;
}

struct code_object *codes_holding(struct codes *codes, uint64_t instruction, bool may_search,
                                  uint32_t *offset)
{
    uint64_t key;
    const struct bytecode_hint *hint = hint_for(codes, instruction, &key);
    struct code_object *code = hint->key == key ? codes_at(codes, hint->code, true) : NULL;
    if (code && code_offset(codes, code, instruction, offset))
        return code;
    code = may_search ? codes_at(codes, search_header(codes, instruction), true) : NULL;
    return code && code_offset(codes, code, instruction, offset) ? code : NULL;
}

const struct stack_frame *code_frame(struct codes *codes, struct code_object *code, uint32_t offset)
{
    struct line_range *range = line_table_find(&code->lines, offset);
    if (!range->frame)
        range->frame = python_names_frame(&codes->store->names, code->name, code->file, range->line);
    return range->frame;
}
