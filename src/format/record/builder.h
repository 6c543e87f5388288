/* Writes a finished process of dispatches that ergon did not itself record. */
#ifndef ERGON_FORMAT_RECORD_BUILDER_H
#define ERGON_FORMAT_RECORD_BUILDER_H

#include "format/record/meta.h"
#include "format/record/records.h"

/* A dispatch whose times are not known starts at 0 and lasts this long: estimates weigh calls by their time.
 */
#define UNTIMED_NS 1

static inline bool dispatch_is_untimed(const struct dispatch *dispatch)
{
    return !dispatch->start_ns && dispatch->duration_ns == UNTIMED_NS;
}

struct builder;

/* Adds a process to a run from layout_create_run(), under the host that `identity` names. */
struct builder *builder_start(const char *run, const struct meta_process *identity);

void builder_describe(struct builder *builder, const struct meta_entry *entry);
void builder_add(struct builder *builder, const struct dispatch *dispatch);

/* Ends the process and frees the builder. Returns 0, or the negative errno of its first failure. */
int builder_finish(struct builder *builder);

#endif
