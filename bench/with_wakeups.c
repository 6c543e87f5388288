/* Wakes every 50 ms until its input closes, and appends what the files in its arguments hold to its output.
 * That is the least that a sampler can do for the energy counters alone. */
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#define FILES_MAX 16
#define READING_SIZE 32

int main(int argc, char **argv)
{
    int files[FILES_MAX];
    int count = 0;
    for (; count < argc - 1 && count < FILES_MAX; count++)
        files[count] = open(argv[count + 1], O_RDONLY);
    while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 50) == 0) {
        char readings[FILES_MAX * READING_SIZE];
        size_t size = 0;
        for (int i = 0; i < count; i++) {
            ssize_t length = pread(files[i], readings + size, READING_SIZE, 0);
            if (length < 0)
                return 1;
            size += (size_t)length;
        }
        if (size && write(STDOUT_FILENO, readings, size) < 0)
            return 1;
    }
    return 0;
}
