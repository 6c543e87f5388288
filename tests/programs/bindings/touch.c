#include "touch.h"

#include "../openmp/work.h"

void touch_pages(int pages)
{
    touch(pages);
}
