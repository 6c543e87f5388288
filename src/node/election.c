#include "node/election.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "format/layout.h"

/* An abstract name, which goes when the socket does. */
static int open_socket(uint64_t name, bool listens)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length = snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "ergon-node-%016" PRIx64, name);
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -errno;
    if (listens ? bind(fd, (struct sockaddr *)&address, size) == 0 && listen(fd, SOMAXCONN) == 0
                : connect(fd, (struct sockaddr *)&address, size) == 0)
        return fd;
    int error = -errno;
    file_close(fd);
    return error;
}

static bool is_own_user(int connection)
{
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

static int reach(struct election *election, uint64_t name)
{
    if (!election->is_member)
        return -EAGAIN;
    int fd = open_socket(name, false);
    if (fd < 0)
        return fd == -ECONNREFUSED ? -EAGAIN : fd;
    if (!is_own_user(fd)) {
        file_close(fd);
        return -EAGAIN;
    }
    /* Had ergon been started without stderr, its messages would go here. */
    election->connection = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    file_close(fd);
    return election->connection < 0 ? -EMFILE : 0;
}

/* The winner connects first, so the node process never starts without a member. */
static int stand(struct election *election, uint64_t name)
{
    int listener = open_socket(name, true);
    int error = listener < 0 ? listener : election->is_member ? reach(election, name) : 0;
    if (error)
        file_close(listener);
    else
        election->listener = listener;
    return error;
}

static int follow(struct election *election, int lock)
{
    uint64_t name;
    return file_read(lock, &name, sizeof name) == sizeof name ? reach(election, name) : -EAGAIN;
}

static int lead(struct election *election, int lock)
{
    /* One that resigned may have removed the file since it was opened. */
    struct stat opened;
    struct stat named;
    if (fstat(lock, &opened) != 0 || stat(election->path, &named) != 0 || opened.st_ino != named.st_ino)
        return -EAGAIN;
    uint64_t name = layout_random_id();
    int error = file_write_at(lock, &name, sizeof name, 0);
    return error ? error : stand(election, name);
}

/* Some parallel filesystems are mounted without locks. There the lock is a name that takes the marker to work
 * out, which only the run's owner can read. */
static int hold_without_file(struct election *election, const char *run)
{
    struct run_marker marker = {0};
    layout_read_marker(run, &marker);
    const char *host_name = strrchr(election->host, '/');
    uint64_t name = hash_u64(hash_bytes(host_name, strlen(host_name)) ^ marker.created_wall_ns) ^ marker.id;
    int error = stand(election, name);
    return error == -EADDRINUSE ? reach(election, name) : error;
}

int election_follow(struct election *election, const char *run)
{
    int error = layout_host_path(run, election->host);
    return error ? error : file_path(election->path, LAYOUT_NODE_LOCK, election->host, (unsigned)geteuid());
}

int election_hold(struct election *election, const char *run, uint64_t run_id, bool is_member)
{
    *election = (struct election){is_member, .connection = -1, .listener = -1, .lock = -1};
    int error = layout_create_host(run, run_id, election->host);
    error = error ? error : election_follow(election, run);
    int lock = error ? error : file_open(election->path, O_RDWR | O_CREAT | O_NOFOLLOW, FILE_PRIVATE);
    if (lock < 0)
        return lock;
    if (flock(lock, LOCK_EX | LOCK_NB) == 0) {
        error = lead(election, lock);
    } else if (errno == EWOULDBLOCK) {
        error = follow(election, lock);
    } else {
        file_close(lock);
        unlink(election->path);
        return hold_without_file(election, run);
    }
    if (election->listener >= 0)
        election->lock = lock;
    else
        file_close(lock);
    return error;
}

int election_accept(const struct election *won)
{
    for (;;) {
        int connection = accept4(won->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (connection < 0 || is_own_user(connection))
            return connection;
        file_close(connection);
    }
}

void election_resign(struct election *won)
{
    if (won->lock >= 0)
        unlink(won->path);
    file_close(won->lock);
    file_close(won->listener);
    won->lock = won->listener = -1;
}
