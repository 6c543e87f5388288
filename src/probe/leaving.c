#include "probe/leaving.h"

#include "probe/recorder.h"

void leaving_declare(bool is_safe)
{
    if (recorder_start())
        meta_write(recorder.meta, &(struct meta_entry){.kind = BLOCK_LEAVING, .leaving = is_safe});
}
