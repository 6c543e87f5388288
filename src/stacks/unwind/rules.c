#include "stacks/unwind/rules.h"

#include <dwarf.h>
#include <stdlib.h>

#include "base/hash.h"
#include "stacks/unwind/expression.h"
#include "stacks/unwind/instructions.h"

#define CACHE_SETS_LEAST (1 << 9)
#define CACHE_SETS_MOST (1 << 15)
#define CACHE_WAYS 2

struct cached_rule {
    uint64_t address;
    uint32_t tag; /* 0 if it is empty */
    struct rule rule;
};

static const uint8_t saved_registers[SAVED_COUNT] = {SAVED_REGISTERS};

void rules_free(struct rules *rules)
{
    frame_tables_free(&rules->tables);
    free(rules->cache);
}

void code_read(const struct code *code, struct address_space *space, int64_t offset, uint8_t *into,
               size_t size)
{
    uint64_t start = code->pc + (uint64_t)offset;
    size_t got = code->binary ? binary_read(code->binary, start - code->bias, into, size) : 0;
    if (!got)
        got = target_read(address_space_target(space), start, into, size);
    memset(into + got, 0, size - got);
}

/* libdw calls some preserved registers undefined where a table says nothing, so that counts as unchanged. */
static bool find_offset(Dwarf_Frame *frame, int number, int16_t *offset)
{
    Dwarf_Op room[3];
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    if (dwarf_frame_register(frame, number, room, &ops, &count) != 0)
        return false;
    if (count != 2 || ops[0].atom != DW_OP_call_frame_cfa || ops[1].atom != DW_OP_plus_uconst)
        return count == 0;
    *offset = (int16_t)ops[1].number;
    return (uint64_t)(int64_t)*offset == ops[1].number;
}

static struct rule rule_from_table(Dwarf_Frame *frame)
{
    bool is_signal = false;
    int column = dwarf_frame_info(frame, NULL, NULL, &is_signal);
    Dwarf_Op room[3];
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    if (dwarf_frame_register(frame, column, room, &ops, &count) == 0 && count == 0 && ops)
        return (struct rule){.kind = RULE_ROOT};
    struct rule general = {.kind = RULE_GENERAL};
    if (is_signal || column != saved_registers[SAVED_RETURN] || dwarf_frame_cfa(frame, &ops, &count) != 0 ||
        count != 1 || ops->atom != DW_OP_bregx || ops->number >= REGISTER_COUNT || ops->number2 > INT32_MAX)
        return general;
    struct rule rule = {(int32_t)ops->number2, (uint8_t)ops->number, RULE_OFFSETS, {0}};
    for (size_t i = 0; i < SAVED_COUNT; i++)
        if (!find_offset(frame, saved_registers[i], &rule.saved[i]))
            return general;
    return rule;
}

static bool is_function_start(struct rules *rules, const struct code *code)
{
    struct function_bounds bounds;
    uint64_t address = code->pc - code->bias;
    return frame_tables_function(&rules->tables, code->binary, address, &bounds) && bounds.start == address;
}

static struct rule find_rule(struct rules *rules, struct address_space *space, const struct code *code)
{
    AUTO_FREE Dwarf_Frame *frame = frame_tables_find(&rules->tables, code->binary, code->address);
    Dwarf_Addr end = 0;
    struct rule rule = frame ? rule_from_table(frame) : (struct rule){.kind = RULE_NONE};
    bool is_signal = false;
    if (frame)
        dwarf_frame_info(frame, NULL, &end, &is_signal);
    /* Only after a row's last byte may another function come. */
    if (frame && !is_signal && (!code->is_return || end != code->address + 1 || rule.kind == RULE_ROOT))
        return rule;
    uint8_t bytes[CODE_BEFORE + CODE_AFTER];
    code_read(code, space, -CODE_BEFORE, bytes, sizeof bytes);
    if (is_sigreturn(bytes + CODE_BEFORE))
        return (struct rule){.kind = RULE_SIGRETURN};
    if (!frame && (frame_tables_is_entry(&rules->tables, code->binary, code->address) ||
                   (code->is_return && is_thread_exit(bytes + CODE_BEFORE))))
        return (struct rule){.kind = RULE_ROOT};
    if (code->is_return && call_before(bytes, code->pc).kind == BRANCH_NONE && is_function_start(rules, code))
        return (struct rule){.kind = RULE_COROUTINE};
    return rule;
}

static struct cached_rule *set_of(const struct rules *rules, uint64_t address, uint64_t tag)
{
    return rules->cache + (hash_u64(address + hash_u64(tag)) & (rules->set_count - 1)) * CACHE_WAYS;
}

static const struct cached_rule *keep_rule(struct rules *rules, struct cached_rule rule)
{
    struct cached_rule *set = set_of(rules, rule.address, rule.tag);
    rules->kept_count += !set[CACHE_WAYS - 1].tag;
    memmove(set + 1, set, (CACHE_WAYS - 1) * sizeof *set);
    *set = rule;
    return set;
}

/* It starts small, since touching a page costs as much as several rules. */
static void grow_cache(struct rules *rules)
{
    AUTO_FREE struct cached_rule *old = rules->cache;
    size_t old_count = rules->set_count * CACHE_WAYS;
    rules->set_count = max_u64(4 * rules->set_count, CACHE_SETS_LEAST);
    rules->cache = heap_zeroed(rules->set_count * CACHE_WAYS, sizeof *rules->cache);
    rules->kept_count = 0;
    for (size_t i = 0; i < old_count; i++)
        if (old[i].tag)
            keep_rule(rules, old[i]);
}

struct code code_at(struct rules *rules, struct address_space *space, uint64_t pc, bool is_return)
{
    struct code code = {.pc = pc, .is_return = is_return, .address = pc - is_return};
    const struct mapping *mapping = address_space_find(space, code.address);
    code.is_mapped = mapping;
    if (!mapping || !mapping->binary)
        return code;
    code.binary = mapping->binary;
    code.bias = mapping->bias;
    code.address -= mapping->bias;

    if (rules->kept_count >= rules->set_count && rules->set_count < CACHE_SETS_MOST)
        grow_cache(rules);
    uint32_t tag = (code.binary->number + 1) << 1 | is_return;
    const struct cached_rule *set = set_of(rules, code.address, tag), *way = set;
    while (way < set + CACHE_WAYS && (way->address != code.address || way->tag != tag))
        way++;
    if (way == set + CACHE_WAYS)
        way = keep_rule(rules, (struct cached_rule){code.address, tag, find_rule(rules, space, &code)});
    code.rule = way->rule;
    return code;
}

static bool find_cfa(const struct rule *rule, const struct registers *registers, uint64_t *cfa)
{
    if (register_is_known(registers, rule->cfa_register)) {
        *cfa = registers->values[rule->cfa_register] + (uint64_t)rule->cfa_offset;
        return true;
    }
    /* On AArch64 a frame record does not tell the stack pointer, but the rule says where the record is. */
    *cfa = registers->values[REGISTER_FRAME] - (uint64_t)rule->saved[SAVED_FRAME];
    return HAS_LINK_REGISTER && rule->saved[SAVED_FRAME] && register_is_known(registers, REGISTER_FRAME);
}

static enum step apply_offsets(const struct rule *rule, struct stack_memory *memory,
                               struct registers *registers)
{
    uint64_t cfa = 0;
    uint64_t top = registers->values[REGISTER_STACK];
    uint64_t known = 0;
    if (!find_cfa(rule, registers, &cfa) || cfa < top)
        return STEP_NO_RULE;
    for (size_t i = 0; i < SAVED_COUNT; i++) {
        unsigned number = saved_registers[i];
        uint64_t place = cfa + (uint64_t)rule->saved[i];
        /* Rules do not say that an epilogue has restored a register. */
        if (!rule->saved[i] || place < top)
            known |= registers->known & 1ULL << number;
        else if ((i == SAVED_RETURN ? stack_memory_read_return
                                    : stack_memory_read)(memory, place, &registers->values[number]))
            known |= 1ULL << number;
        else
            return STEP_NO_MEMORY;
    }
    unsigned link = saved_registers[SAVED_RETURN];
    if (!(known >> link & 1) || (!HAS_LINK_REGISTER && cfa == top))
        return STEP_NO_RULE;
    registers->known = known & ~(1ULL << link);
    register_set(registers, REGISTER_PC, code_address(registers->values[link]));
    register_set(registers, REGISTER_STACK, cfa);
    registers->is_interrupted = false;
    return STEP_DONE;
}

static enum step apply_general(Dwarf_Frame *frame, struct stack_memory *memory, struct registers *registers)
{
    const struct registers callee = *registers;
    struct expression_input input = {&callee, memory, 0};
    Dwarf_Op room[3];
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    int column = dwarf_frame_info(frame, NULL, NULL, &registers->is_interrupted);
    if (column < 0 || dwarf_frame_cfa(frame, &ops, &count) != 0 ||
        !expression_value(&input, ops, count, &input.cfa))
        return STEP_NO_RULE;
    registers->known = 0;
    for (size_t i = SAVED_FRAME; i < SAVED_COUNT; i++)
        registers->known |= callee.known & 1ULL << saved_registers[i];
    register_set(registers, REGISTER_STACK, input.cfa);
    bool has_return = HAS_LINK_REGISTER && register_is_known(&callee, column);
    for (int number = 0; number <= REGISTER_PC; number++) {
        if (dwarf_frame_register(frame, number, room, &ops, &count) != 0 || count == 0)
            continue;
        uint64_t value = 0;
        bool is_read = expression_fetch(&input, ops, count, &value);
        registers->known &= ~(1ULL << number);
        if (is_read)
            register_set(registers, number, value);
        has_return = number == column ? is_read : has_return;
    }
    if (!has_return)
        return STEP_NO_RULE;
    register_set(registers, REGISTER_PC, code_address(registers->values[column]));
    return STEP_DONE;
}

static enum step apply_sigreturn(struct stack_memory *memory, struct registers *registers)
{
    if (!register_is_known(registers, REGISTER_STACK))
        return STEP_NO_RULE;
    uint64_t frame = registers->values[REGISTER_STACK];
    for (unsigned number = 0; number <= REGISTER_PC; number++) {
        uint64_t value = 0;
        if (!stack_memory_read(memory, frame + signal_frame_offset(number), &value))
            return STEP_NO_MEMORY;
        register_set(registers, number, value);
    }
    registers->is_interrupted = true;
    return STEP_DONE;
}

enum step rule_apply(struct rules *rules, const struct code *code, struct stack_memory *memory,
                     struct registers *registers)
{
    if (code->rule.kind == RULE_OFFSETS)
        return apply_offsets(&code->rule, memory, registers);
    if (code->rule.kind == RULE_SIGRETURN)
        return apply_sigreturn(memory, registers);
    AUTO_FREE Dwarf_Frame *frame = code->rule.kind == RULE_GENERAL
                                       ? frame_tables_find(&rules->tables, code->binary, code->address)
                                       : NULL;
    return frame ? apply_general(frame, memory, registers) : STEP_NO_RULE;
}
