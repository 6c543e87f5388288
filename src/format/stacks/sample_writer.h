/* Writes a stack sampler's process directory. One thread at a time. What cannot be written is told in the
 * run, so nothing here fails once it is open. */
#ifndef ERGON_FORMAT_STACKS_SAMPLE_WRITER_H
#define ERGON_FORMAT_STACKS_SAMPLE_WRITER_H

#include "format/record/block.h"
#include "format/stacks/stack_samples.h"

struct sample_writer;

/* Returns 0 or a negative errno. */
int sample_writer_open(struct sample_writer **writer, const char *run, uint64_t run_id,
                       uint64_t segment_bytes, uint64_t segment_age_ns);

/* Each returns an id from 1, and copies the texts. */

uint32_t sample_writer_thread(struct sample_writer *writer, const struct sampled_thread *thread);

/* Like frames get the same id. */
uint32_t sample_writer_frame(struct sample_writer *writer, const struct stack_frame *frame);

/* `frames` are ids, innermost first. Like stacks get the same id. */
uint32_t sample_writer_stack(struct sample_writer *writer, const uint32_t *frames, size_t count);

/* Replaces a frame in every sample, earlier ones too: generated code may get its name only at exit. */
void sample_writer_rename(struct sample_writer *writer, uint32_t id, const struct stack_frame *frame);

/* Samples may come in any order. They are in the run after the next flush. */
void sample_writer_add(struct sample_writer *writer, const struct stack_sample *sample);

/* `complete_ns` promises that no sample from before then, repeats included, is still to come. Readers wait
 * for it before they archive spans, so call this at least every SAMPLE_LAG_NS / 3, with or without samples.
 */
void sample_writer_flush(struct sample_writer *writer, uint64_t complete_ns);

/* Records a text from warning_new(), unless it has that one, and frees it. */
void sample_writer_warn(struct sample_writer *writer, char *warning);

/* Flushes it, records a clean end, and frees it. */
void sample_writer_close(struct sample_writer *writer);

#endif
