#include "probe/unclean_exit.h"

#include "probe/recorder.h"

void unclean_exit_declare(bool is_safe)
{
    if (recorder_start())
        meta_write(recorder.meta, &(struct meta_entry){.kind = BLOCK_UNCLEAN_EXIT, .leaving = is_safe});
}
