/* Has no libergon of its own. A thread opens and closes each library in turn, and says which are still there.
 */
#include <pthread.h>
#include <stdio.h>

#include "chain.h"

static void *open_each(void *arguments)
{
    for (char **file = arguments; *file; file++) {
        follow((char *[]){*file, NULL});
        puts(dlopen(*file, RTLD_NOW | RTLD_NOLOAD) ? "kept" : "gone");
    }
    return NULL;
}

int main(int argc, char **argv)
{
    (void)argc;
    pthread_t thread;
    return pthread_create(&thread, NULL, open_each, argv + 1) || pthread_join(thread, NULL);
}
