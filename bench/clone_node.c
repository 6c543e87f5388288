/* clone_node FROM TO NODES RANKS_PER_NODE: makes a large job's run out of copies of one node. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "format/archive/summary.h"

struct place {
    const char *host;
    uint32_t first_rank;
    uint32_t size;
};

static void move_process(struct process_summary *process, const struct place *place)
{
    static uint8_t coded[2 * META_TEXT_MAX];
    byte_string moved = {0};
    struct meta_entry entry;
    struct wire_reader payload;
    for (struct wire_reader in = bytes_reader(&process->meta); meta_next(&in, &entry, &payload);) {
        if (entry.kind == BLOCK_PROCESS) {
            entry.process.host = place->host;
            entry.process.job.rank_plus_one += entry.process.job.rank_plus_one ? place->first_rank : 0;
            entry.process.job.size = place->size;
            payload = (struct wire_reader){.next = coded, .end = meta_encode(coded, entry)};
        }
        struct codec codec = {.out = &moved};
        codec_number(&codec, entry.kind);
        bytes_add(&moved, payload.next, codec_number(&codec, (uint64_t)(payload.end - payload.next)));
    }
    free(process->meta.items);
    process->meta = moved;
}

static bool write_node(const struct run_host *from, const char *run, const struct place *place)
{
    struct summary summary;
    free(summary_read(&summary, from));
    VECTOR_EACH(process, &summary.processes)
        move_process(process, place);
    VECTOR_EACH(root, &summary.ledger.roots)
        root->rank_plus_one += place->first_rank;
    byte_string file = {0};
    summary_pack(&summary, &file);
    char *directory = heap_format("%s/" LAYOUT_HOST_PREFIX "%s", run, place->host);
    bool written = file_make_directories(directory) == 0 && summary_store(directory, &file, false) == 0;
    VECTOR_EACH(volume, &summary.volumes) {
        char *original = heap_format(LAYOUT_VOLUME, from->directory, volume->number);
        char *copy = heap_format(LAYOUT_VOLUME, directory, volume->number);
        written &= link(original, copy) == 0;
        free(copy);
        free(original);
    }
    free(directory);
    free(file.items);
    summary_free(&summary);
    return written;
}

int main(int argc, char **argv)
{
    static struct run from;
    char to[PATH_MAX];
    uint64_t id = 0;
    uint64_t nodes = 0;
    uint64_t ranks = 0;
    if (argc != 5 || !text_to_u64(argv[3], &nodes) || !text_to_u64(argv[4], &ranks) ||
        run_open(&from, argv[1]) || from.hosts.count != 1 || layout_create_run(argv[2], 0, to, &id) != 0)
        return 2;
    for (unsigned node = 0; node < nodes; node++) {
        char host[32];
        snprintf(host, sizeof host, "node%04u", node);
        if (!write_node(from.hosts.items, to,
                        &(struct place){host, (uint32_t)(node * ranks), (uint32_t)(nodes * ranks)}))
            return 1;
    }
    return 0;
}
