#include "node/daemon/election.h"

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
#include "base/text.h"
#include "format/record/layout.h"

#define NAME_SIZE 64

enum use {
    USE_CONNECT,
    USE_LISTEN,
    USE_AS_LOCK, /* it only holds its name */
};

/* A name that starts with '@' is abstract, and goes when the socket does. */
static int open_socket(const char *name, enum use use)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    text_copy(address.sun_path, sizeof address.sun_path, name);
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(address.sun_path));
    if (name[0] == '@')
        address.sun_path[0] = '\0';
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -errno;
    /* bind() gives its file this mode. */
    fchmod(fd, FILE_PRIVATE);
    if (use == USE_CONNECT ? connect(fd, (struct sockaddr *)&address, size) == 0
                           : bind(fd, (struct sockaddr *)&address, size) == 0 &&
                                 (use == USE_AS_LOCK || listen(fd, SOMAXCONN) == 0))
        return fd;
    int error = -errno;
    file_close(fd);
    return error;
}

/* For a filesystem that lacks locks or sockets. The name takes the marker to work out, which only the run's
 * owner can read. */
static int open_abstract(const struct election *election, const char *run, enum use use)
{
    struct run_marker marker = {0};
    layout_read_marker(run, &marker);
    const char *host_name = strrchr(election->host, '/');
    uint64_t seed = hash_bytes(host_name, strlen(host_name)) ^ marker.created_wall_ns;
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "@ergon-node-%016" PRIx64, hash_u64(seed + (use == USE_AS_LOCK)) ^ marker.id);
    return open_socket(name, use);
}

static void remove_socket(const struct election *election)
{
    char path[PATH_MAX];
    if (file_path(path, LAYOUT_NODE_SOCKET, election->host, (unsigned)geteuid()) == 0)
        unlink(path);
}

static int open_node_socket(const struct election *election, const char *run, enum use use)
{
    /* An address has no room for a long path. */
    int host = file_open(election->host, O_PATH | O_DIRECTORY, 0);
    char directory[NAME_SIZE / 2];
    char name[NAME_SIZE];
    snprintf(directory, sizeof directory, "/proc/self/fd/%d", host);
    snprintf(name, sizeof name, LAYOUT_NODE_SOCKET, directory, (unsigned)geteuid());
    int fd = open_socket(name, use);
    file_close(host);
    return fd >= 0 || fd == -EAGAIN ? fd : open_abstract(election, run, use);
}

static bool is_own_user(int connection)
{
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

static int reach(struct election *election, const char *run)
{
    if (election->role == ELECTION_KEEPER)
        return -EAGAIN;
    int fd = open_node_socket(election, run, USE_CONNECT);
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

/* The winner connects first, so the node process never starts without a client. */
static int stand(struct election *election, const char *run)
{
    remove_socket(election);
    int listener = open_node_socket(election, run, USE_LISTEN);
    int error = listener < 0 ? listener : election->role == ELECTION_KEEPER ? 0 : reach(election, run);
    election->listener = listener < 0 ? -1 : listener;
    if (election->role == ELECTION_ONLY_CLIENT)
        remove_socket(election);
    return error;
}

/* Returns a descriptor that holds the lock, -EBUSY if another process does, or another negative errno. */
static int take_lock(const struct election *election, const char *run)
{
    int lock = file_open(election->path, O_RDWR | O_CREAT | O_NOFOLLOW, FILE_PRIVATE);
    if (lock < 0)
        return lock;
    int error = flock(lock, LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
    /* One that resigned may have removed the file since it was opened. */
    if (!error && file_is_named(lock, election->path))
        return lock;
    file_close(lock);
    if (!error || error == EWOULDBLOCK)
        return error ? -EBUSY : -EAGAIN;
    /* Some parallel filesystems are mounted without locks. */
    unlink(election->path);
    lock = open_abstract(election, run, USE_AS_LOCK);
    return lock == -EADDRINUSE ? -EBUSY : lock;
}

int election_follow(struct election *election, const char *run)
{
    int error = layout_host_path(run, election->host);
    return error ? error : file_path(election->path, LAYOUT_NODE_LOCK, election->host, (unsigned)geteuid());
}

int election_hold(struct election *election, const char *run, uint64_t run_id, enum election_role role)
{
    *election = (struct election){role, .connection = -1, .listener = -1, .lock = -1};
    int error = layout_create_host(run, run_id, election->host);
    error = error ? error : election_follow(election, run);
    int lock = error ? error : take_lock(election, run);
    if (lock < 0)
        return lock == -EBUSY ? reach(election, run) : lock;
    election->lock = lock;
    error = stand(election, run);
    if (error)
        election_resign(election);
    /* A winner that was killed can let go of its lock before its name. */
    return error == -EADDRINUSE ? -EAGAIN : error;
}

int election_accept(const struct election *won)
{
    int connection = accept4(won->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (connection < 0 || is_own_user(connection))
        return connection;
    file_close(connection);
    return -1;
}

void election_resign(struct election *won)
{
    remove_socket(won);
    unlink(won->path);
    file_close(won->listener);
    file_close(won->lock);
    won->lock = won->listener = -1;
}
