/* The whole terminal, for a view that is redrawn; or, where stdout is no terminal, one frame after another.
 */
#ifndef ERGON_CLI_SCREEN_H
#define ERGON_CLI_SCREEN_H

#include <stdbool.h>
#include <stdint.h>
#include <termios.h>

struct screen {
    bool is_terminal;
    bool reads_keys;
    struct termios saved;
    int signals;
};

/* What screen_wait() returns, besides a key. */
enum {
    SCREEN_TIMEOUT = -1,
    SCREEN_REDRAW = -2,
    SCREEN_QUIT = -3,
};

void screen_open(struct screen *screen);
void screen_close(struct screen *screen);

/* INT_MAX where there is no limit. */
int screen_height(const struct screen *screen);

/* Lines that do not fit are left out. Returns false if nobody reads them any more. */
bool screen_show(const struct screen *screen, const char *frame);

int screen_wait(struct screen *screen, uint64_t until_monotonic_ns);

#endif
