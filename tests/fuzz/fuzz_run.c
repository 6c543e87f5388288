/* Reports and exports of a run. The input's first byte picks the command, and its parts build the files. They
 * have no checksums, lengths or compression, so that a mutation reaches what lies behind those. seeds.py
 * writes runs in this form. A part's first byte says what the rest of it is:
 *
 *   F   the path of the next file          R   bytes as they are
 *   B   a block's kind and payload         T   a buffer, whose committed length is put right
 *   I   an item's kind and first bytes     r b   as R and B, but inside that item
 */
#include <stdlib.h>

#include "base/containers/heap.h"
#include "cli/commands.h"
#include "format/archive/items.h"
#include "format/record/buffer.h"
#include "harness.h"

static const char *const commands[] = {
    "report run --format json",
    "report run --tree",
    "report run --by path --format csv",
    "report run --by thread --format json",
    "report run --by phase",
    "report run --by rank --format json",
    "report run --by node",
    "report run --by device",
    "report run --format mmtk",
    "export run -o out --format perfetto",
    "export run -o out --format chrome --min-duration 1us",
    "export run -o out --format folded",
    "export run -o out --format html",
    "export run -o out --format rocprof-csv",
    "report run",
    "report run --by unit,function --format json",
    "report run --by thread,line --tree",
    "report run --by rank,phase,function,line --from 1ms --to 20ms",
    "report run --by process --sort off-cpu",
    "export run -o out --format folded --stacks --by rank,thread",
    "export run -o out --format chrome --from 1ms --to 20ms --ranks 0",
};

struct building {
    char *path;
    byte_string file;
    byte_string item;
    enum block_kind item_kind; /* 0 outside an item */
};

static void end_item(struct building *building)
{
    if (building->item_kind)
        item_pack(&building->file, building->item_kind, &building->item);
    building->item_kind = 0;
    building->item.count = 0;
}

static void end_file(struct building *building)
{
    end_item(building);
    if (building->path)
        scratch_write(building->path, building->file.items, building->file.count);
    free(building->path);
    building->file.count = 0;
}

static void add_block(byte_string *to, struct part part)
{
    enum block_kind kind = part_take_byte(&part);
    size_t start = to->count;
    bytes_add(to, &(struct block_header){0}, sizeof(struct block_header));
    bytes_add(to, part.data, part.size);
    block_seal(to->items + start, kind, to->items + to->count);
}

static void add_buffer(byte_string *to, struct part part)
{
    size_t start = to->count;
    uint32_t committed = (uint32_t)excess(part.size, sizeof(struct buffer));
    bytes_add(to, part.data, part.size);
    if (!committed)
        return;
    memcpy(to->items + start + offsetof(struct buffer, committed), &committed, sizeof committed);
    memset(to->items + start + offsetof(struct buffer, checksum), 0, sizeof(uint32_t));
}

static void take_part(struct building *building, struct part part)
{
    uint8_t type = part_take_byte(&part);
    bool is_inner = type == 'r' || type == 'b';
    if (!is_inner)
        end_item(building);
    if (type == 'I')
        building->item_kind = part_take_byte(&part);
    byte_string *to = is_inner || type == 'I' ? &building->item : &building->file;
    if (type == 'F') {
        end_file(building);
        building->path = heap_format("run%.*s", (int)part.size, (const char *)part.data);
    } else if (type == 'B' || type == 'b') {
        add_block(to, part);
    } else if (type == 'T') {
        add_buffer(to, part);
    } else {
        bytes_add(to, part.data, part.size);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct part rest = {data, size};
    const char *command = commands[part_take_byte(&rest) % ARRAY_SIZE(commands)];
    struct building building = {0};
    scratch_clear();
    for (struct part part; part_next(&rest, &part);)
        take_part(&building, part);
    end_file(&building);
    free(building.file.items);
    free(building.item.items);
    run_subcommand(command[0] == 'r' ? &command_report : &command_export, command);
    return 0;
}
