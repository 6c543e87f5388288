/* A host's summary file: all that its archiver has folded, and where the fold goes on. See docs/format.md. */
#ifndef ERGON_FORMAT_ARCHIVE_SUMMARY_H
#define ERGON_FORMAT_ARCHIVE_SUMMARY_H

#include "base/hash.h"
#include "format/archive/ledger.h"
#include "format/archive/sample_sums.h"
#include "format/archive/sums.h"
#include "format/read/reader.h"

struct lane_progress {
    uint32_t number;
    struct lane_cursor folded;     /* into the sums; the segments before it are archived */
    struct lane_cursor in_ledger;  /* its readings, or what it ran when */
    struct lane_cursor in_samples; /* its stack samples, or what was open at them */
    uint64_t last_ns;              /* the time of its last folded record; 0 if that is not known */
};

struct process_summary {
    char *name; /* of its directory, which a later process may get again */
    uint64_t start_ns;
    bool retired;     /* it has ended, and nothing of it is to be read from its directory */
    byte_string meta; /* stored once it has retired */
    uint64_t blocks_read;
    uint64_t last_ns; /* the latest time that its records tell of */
    bool sampler_ended;
    VECTOR(struct lane_progress) lanes;
    struct string_set damage;
    struct sums by_thread;
    struct sums by_phase;              /* empty until it meets a phase */
    struct sample_sums samples;        /* of a stack sampler */
    struct state_change sampled_phase; /* its last before the samples that are still to be joined */
    struct state_change sampled_pause; /* likewise, of those that its meta file does not list */

    /* Not stored. */
    struct map lane_index; /* by number: the index plus 1 */
    uint32_t lanes_indexed;
    uint64_t ended_by_ns; /* when the join of samples first found that it had; or 0 */
    enum seal {
        SEAL_NONE,
        SEAL_CODED,  /* `sealed` stands for all but its name and start */
        SEAL_PACKED, /* it is in an item: `sealed`, or if that is empty an earlier process's */
    } seal;
    byte_string sealed;
};

/* Tells a process from its host's others. */
static inline uint64_t summary_key(const char *name, uint64_t start_ns)
{
    return hash_u64(hash_bytes(name, strlen(name)) ^ start_ns);
}

/* A file of compressed segments. */
struct volume {
    uint32_t number;
    uint64_t size; /* anything beyond is left from a killed archiver */
    uint64_t segments;
};

/* Zero it to start. */
struct summary {
    bool is_open; /* an archiver is at work, or was killed */
    VECTOR(struct volume) volumes;
    uint32_t next_volume;
    uint64_t dropped_segments;
    struct string_set warnings;
    VECTOR(struct process_summary) processes;
    struct ledger ledger;

    /* Not stored. */
    struct string_set damage;
    size_t nodes_read;
    bool is_damaged;
    bool lacks_ledger;
    uint64_t touched_wall_ns; /* an archiver touches the file every few seconds */
};

/* List the host first. Until there is a volume, a missing file gives an empty summary. Returns NULL, or a
 * message for free() if it is damaged. The sums of retired processes may be deflated. */
char *summary_read(struct summary *summary, const struct run_host *host);

/* Codes a retired process once and for all, and frees the rest of it. For the archiver. */
void summary_seal(struct process_summary *process);

/* Gives the whole file. */
void summary_pack(struct summary *summary, byte_string *file);

/* Replaces the file at once, with the packed summary. Returns 0 or a negative errno. If it `syncs`, it and
 * the volumes are on the disk by then, so that segments can be removed. */
int summary_store(const char *host_directory, const byte_string *file, bool syncs);

/* Those that it stands for, dropped ones included. */
uint64_t summary_segment_count(const struct summary *summary);

void summary_touch(const char *host_directory);

/* Leaves only what it says of the volumes. */
void summary_forget_folds(struct summary *summary);

void summary_free(struct summary *summary);

#endif
