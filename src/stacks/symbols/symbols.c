/* Remembers the frames of each address, and keeps the modules within the sampler's time and memory. */
#include "stacks/symbols/symbols.h"

#include <stdlib.h>
#include <string.h>

#include "base/containers/name_list.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"
#include "stacks/symbols/module.h"

#define LINES_BUDGET_DIVISOR 200 /* of the program's CPU time */
#define LINES_SHARE_DIVISOR 100  /* the least of that time that a binary must have had */
#define WARNED_SHARE_DIVISOR 20
#define WARNED_SAMPLES_MIN 5
#define ADDRESSES_MAX (1 << 17)
#define PENDING_MAX (1 << 15)
#define OPEN_MODULES_MAX 64
#define UNIT_BYTES_MAX (40 << 20)

/* Each address of a module whose lines are pending has a frame of its own, which is renamed later. */
struct pending_frame {
    uint64_t address;
    uint32_t id;
};

struct account {
    struct module module;
    VECTOR(struct pending_frame) pending;
    struct map known; /* by address: where its answer starts, plus 1 */
    uint64_t cpu_ns;
    uint64_t unnamed_ns;
    uint64_t unnamed_samples;
};

enum answer_word {
    ANSWER_COUNT,
    ANSWER_IS_NAMED,
    ANSWER_FRAMES,
};

struct symbols {
    struct sample_writer *writer;
    bool asks_debuginfod;
    VECTOR(struct account) accounts;     /* by a binary's number */
    uint32_t open[OPEN_MODULES_MAX + 1]; /* those numbers plus 1, the latest to be used first */
    VECTOR(uint32_t) answers;
    size_t addresses;
    uint64_t cpu_ns;
    uint64_t spent_ns;
};

struct symbols *symbols_new(struct sample_writer *writer, bool asks_debuginfod)
{
    struct symbols *symbols = heap_zeroed(1, sizeof *symbols);
    symbols->writer = writer;
    symbols->asks_debuginfod = asks_debuginfod;
    return symbols;
}

static struct account *account_of(struct symbols *symbols, struct binary *binary)
{
    struct account *account = VECTOR_AT(&symbols->accounts, binary->number);
    account->module.binary = binary;
    account->module.asks_debuginfod = symbols->asks_debuginfod;
    return account;
}

static void make_room(struct symbols *symbols, const struct module *module)
{
    uint32_t *open = symbols->open;
    size_t at = 0;
    while (at < OPEN_MODULES_MAX && open[at] != module->binary->number + 1)
        at++;
    memmove(open + 1, open, at * sizeof *open);
    open[0] = module->binary->number + 1;
    if (at == OPEN_MODULES_MAX && open[at])
        module_close(&symbols->accounts.items[open[at] - 1].module);
    size_t bytes = 0;
    for (at = 0; at < OPEN_MODULES_MAX && open[at]; at++) {
        struct debug_info *info = symbols->accounts.items[open[at] - 1].module.info;
        if (info && bytes + debug_info_bytes(info) > UNIT_BYTES_MAX)
            debug_info_forget(info);
        bytes += info ? debug_info_bytes(info) : 0;
    }
}

static void add_lines(struct symbols *symbols, struct account *account)
{
    module_add_lines(&account->module);
    VECTOR_EACH(pending, &account->pending) {
        struct stack_frame frames[INLINE_DEPTH_MAX];
        make_room(symbols, &account->module);
        module_frames(&account->module, pending->address, frames);
        if (!account->module.names.elf) /* it has been deleted since */
            break;
        sample_writer_rename(symbols->writer, pending->id, frames);
    }
    if (!account->module.lines_cost_ns && account->module.info)
        account->unnamed_ns = account->unnamed_samples = 0;
    free(account->pending.items);
    memset(&account->pending, 0, sizeof account->pending);
}

static uint32_t add_frame(struct symbols *symbols, struct account *account, uint64_t address,
                          const struct stack_frame *frame)
{
    if (account->module.detail != DETAIL_PENDING || account->pending.count == PENDING_MAX)
        return sample_writer_frame(symbols->writer, frame);
    struct stack_frame unique = *frame;
    unique.line = account->module.binary->number + 1;
    unique.offset = address;
    uint32_t id = sample_writer_frame(symbols->writer, &unique);
    sample_writer_rename(symbols->writer, id, frame);
    *VECTOR_PUSH(&account->pending) = (struct pending_frame){address, id};
    return id;
}

static const uint32_t *answer(struct symbols *symbols, struct account *account, uint64_t address)
{
    uint32_t known = map_get(&account->known, address);
    if (known)
        return &symbols->answers.items[known - 1];
    if (++symbols->addresses > ADDRESSES_MAX) {
        VECTOR_EACH(each, &symbols->accounts)
            map_free(&each->known);
        symbols->addresses = symbols->answers.count = 0;
    }
    if (account->pending.count == PENDING_MAX && account->module.lines_cost_ns)
        add_lines(symbols, account);
    struct stack_frame frames[INLINE_DEPTH_MAX];
    make_room(symbols, &account->module);
    size_t count = module_frames(&account->module, address, frames);
    size_t start = symbols->answers.count;
    *VECTOR_PUSH(&symbols->answers) = (uint32_t)count;
    *VECTOR_PUSH(&symbols->answers) = frames[0].function != NULL;
    for (size_t i = 0; i < count; i++)
        *VECTOR_PUSH(&symbols->answers) = add_frame(symbols, account, address, &frames[i]);
    map_put(&account->known, address, (uint32_t)start + 1);
    return &symbols->answers.items[start];
}

size_t symbols_frames(struct symbols *symbols, struct binary *binary, uint64_t address,
                      const uint32_t **frames)
{
    const uint32_t *words = answer(symbols, account_of(symbols, binary), address);
    *frames = &words[ANSWER_FRAMES];
    return words[ANSWER_COUNT];
}

void symbols_count_sample(struct symbols *symbols, struct binary *binary, uint64_t address,
                          uint64_t weight_ns)
{
    symbols->cpu_ns += weight_ns;
    if (!binary)
        return;
    struct account *account = account_of(symbols, binary);
    account->cpu_ns += weight_ns;
    if (!answer(symbols, account, address)[ANSWER_IS_NAMED]) {
        account->unnamed_ns += weight_ns;
        account->unnamed_samples++;
    }
    uint64_t cost_ns = account->module.lines_cost_ns;
    if (account->module.detail == DETAIL_PENDING && cost_ns &&
        account->cpu_ns >= symbols->cpu_ns / LINES_SHARE_DIVISOR &&
        symbols->spent_ns + cost_ns <= symbols->cpu_ns / LINES_BUDGET_DIVISOR) {
        symbols->spent_ns += cost_ns;
        add_lines(symbols, account);
    }
}

void symbols_close_binary(struct symbols *symbols, struct binary *binary)
{
    module_close(&account_of(symbols, binary)->module);
}

static void warn_of_unnamed(struct symbols *symbols)
{
    struct name_list binaries = {0};
    uint64_t unnamed_ns = 0;
    VECTOR_EACH(account, &symbols->accounts) {
        if (account->unnamed_samples < WARNED_SAMPLES_MIN ||
            account->unnamed_ns <= symbols->cpu_ns / WARNED_SHARE_DIVISOR)
            continue;
        name_list_add(&binaries, "%.100s (%s)", account->module.binary->name,
                      account->module.is_stripped ? "stripped" : "symbols unreadable or incomplete");
        unnamed_ns += account->unnamed_ns;
    }
    if (binaries.count)
        sample_writer_warn(symbols->writer,
                           warning_new(WARN_NO_SYMBOLS, 100.0 * (double)unnamed_ns / (double)symbols->cpu_ns,
                                       binaries.text));
}

void symbols_free(struct symbols *symbols)
{
    if (!symbols)
        return;
    VECTOR_EACH(account, &symbols->accounts) {
        /* A download waits until now, since it may take minutes in which no sample could be written. */
        if (account->module.detail == DETAIL_PENDING && !account->module.lines_cost_ns)
            add_lines(symbols, account);
        module_close(&account->module);
        map_free(&account->known);
        free(account->pending.items);
    }
    warn_of_unnamed(symbols);
    free(symbols->accounts.items);
    free(symbols->answers.items);
    free(symbols);
}
