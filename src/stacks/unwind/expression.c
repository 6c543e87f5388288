#include "stacks/unwind/expression.h"

#include <dwarf.h>

#define DEPTH_MAX 16

struct machine {
    const struct expression_input *input;
    uint64_t stack[DEPTH_MAX];
    size_t depth;
    bool has_failed;
};

static void push(struct machine *machine, uint64_t value)
{
    if (machine->depth < DEPTH_MAX)
        machine->stack[machine->depth++] = value;
    else
        machine->has_failed = true;
}

static uint64_t peek(struct machine *machine, uint64_t below)
{
    machine->has_failed |= below >= machine->depth;
    return machine->has_failed ? 0 : machine->stack[machine->depth - 1 - below];
}

static uint64_t pop(struct machine *machine)
{
    uint64_t value = peek(machine, 0);
    machine->depth -= !machine->has_failed;
    return value;
}

static void push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
    if (register_is_known(machine->input->registers, number))
        push(machine, machine->input->registers->values[number] + offset);
    else
        machine->has_failed = true;
}

static void dereference(struct machine *machine, uint64_t size)
{
    uint64_t word = 0;
    uint64_t address = pop(machine);
    machine->has_failed = machine->has_failed || !stack_memory_read(machine->input->memory, address, &word);
    push(machine, size < sizeof word ? word & ((1ULL << 8 * size) - 1) : word);
}

static void combine(struct machine *machine, uint8_t atom)
{
    uint64_t b = pop(machine);
    uint64_t a = pop(machine);
    /* clang-format off */
    switch (atom) {
    case DW_OP_plus:  push(machine, a + b); break;
    case DW_OP_minus: push(machine, a - b); break;
    case DW_OP_mul:   push(machine, a * b); break;
    case DW_OP_and:   push(machine, a & b); break;
    case DW_OP_or:    push(machine, a | b); break;
    case DW_OP_xor:   push(machine, a ^ b); break;
    case DW_OP_shl:   push(machine, b < 64 ? a << b : 0); break;
    case DW_OP_shr:   push(machine, b < 64 ? a >> b : 0); break;
    case DW_OP_eq:    push(machine, a == b); break;
    case DW_OP_ne:    push(machine, a != b); break;
    case DW_OP_lt:    push(machine, (int64_t)a < (int64_t)b); break;
    case DW_OP_le:    push(machine, (int64_t)a <= (int64_t)b); break;
    case DW_OP_gt:    push(machine, (int64_t)a > (int64_t)b); break;
    case DW_OP_ge:    push(machine, (int64_t)a >= (int64_t)b); break;
    case DW_OP_swap:  push(machine, b); push(machine, a); break;
    default:          machine->has_failed = true;
    }
    /* clang-format on */
}

static void execute(struct machine *machine, const Dwarf_Op *op)
{
    uint8_t atom = op->atom;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        push(machine, atom - DW_OP_lit0);
    else if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        push(machine, op->number);
    else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        push_register(machine, atom - DW_OP_breg0, op->number);
    else if (atom == DW_OP_bregx || atom == DW_OP_regx)
        push_register(machine, op->number, atom == DW_OP_bregx ? op->number2 : 0);
    else if (atom == DW_OP_call_frame_cfa)
        push(machine, machine->input->cfa);
    else if (atom == DW_OP_plus_uconst)
        push(machine, pop(machine) + op->number);
    else if (atom == DW_OP_deref || atom == DW_OP_deref_size)
        dereference(machine, atom == DW_OP_deref ? sizeof(uint64_t) : op->number);
    else if (atom == DW_OP_dup || atom == DW_OP_over || atom == DW_OP_pick)
        push(machine, peek(machine, atom == DW_OP_pick ? op->number : atom == DW_OP_over));
    else if (atom == DW_OP_neg || atom == DW_OP_not)
        push(machine, ~pop(machine) + (atom == DW_OP_neg));
    else if (atom == DW_OP_drop)
        pop(machine);
    else if (atom != DW_OP_nop && atom != DW_OP_stack_value)
        combine(machine, atom);
}

bool expression_value(const struct expression_input *input, const Dwarf_Op *ops, size_t count,
                      uint64_t *value)
{
    struct machine machine = {.input = input};
    for (size_t i = 0; i < count && !machine.has_failed; i++)
        execute(&machine, &ops[i]);
    *value = pop(&machine);
    return !machine.has_failed;
}

bool expression_fetch(const struct expression_input *input, const Dwarf_Op *ops, size_t count,
                      uint64_t *value)
{
    if (!expression_value(input, ops, count, value))
        return false;
    uint8_t last = ops[count - 1].atom;
    return last == DW_OP_stack_value || last == DW_OP_regx || stack_memory_read(input->memory, *value, value);
}
