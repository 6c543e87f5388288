/* A server that hides as nginx does, before its first span: it leaves its parent, closes its descriptors,
 * overwrites its environment and gives up root. Then for each line "N" on stdin it records N spans and prints
 * its pid. */
#include <ergon/ergon.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NOBODY 65534

int main(void)
{
    for (char **entry = environ; *entry; entry++)
        memset(*entry, 0, strlen(*entry));
    if (daemon(0, 1) != 0 || (geteuid() == 0 && setuid(NOBODY) != 0))
        return 1;
    for (int fd = STDERR_FILENO + 1; fd < 2048; fd++)
        close(fd);
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        ergon_id request = ergon_name("request");
        for (long i = strtol(line, NULL, 10); i > 0; i--) {
            ergon_begin(request);
            ergon_end(request);
        }
        printf("%d\n", (int)getpid());
        fflush(stdout);
    }
    return 0;
}
