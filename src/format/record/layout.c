#include "format/record/layout.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"

bool layout_marker_field(const char *text, const char *key, uint64_t *value)
{
    const char *found = strstr(text, key);
    if (!found)
        return false;
    char digits[24];
    text_copy(digits, sizeof digits, found + strlen(key));
    digits[strcspn(digits, " \t\r\n")] = '\0';
    return text_to_u64(digits, value);
}

int layout_read_marker(const char *directory, struct run_marker *marker)
{
    char text[512];
    int length = file_read_text(text, sizeof text, "%s/" LAYOUT_MARKER, directory);
    if (length < 0)
        return length;
    *marker = (struct run_marker){0};
    if (!layout_marker_field(text, "ergon run format ", &marker->version) || !marker->version)
        return -EBADMSG;
    if (marker->version > FORMAT_VERSION) {
        layout_marker_field(text, "\ncreated_ns ", &marker->created_wall_ns);
        return 0;
    }
    bool whole = layout_marker_field(text, "\nid ", &marker->id) &&
                 layout_marker_field(text, "\ncreated_ns ", &marker->created_wall_ns) &&
                 layout_marker_field(text, "\ncreator_pid ", &marker->creator_pid);
    layout_marker_field(text, "\njob ", &marker->job_key);
    layout_marker_field(text, "\nclock_offset_ns ", &marker->clock_offset_ns);
    return whole ? 0 : -EBADMSG;
}

/* A network filesystem may know this user by another number. Then a private marker that can be read will do.
 */
bool layout_run_is_own(const char *directory)
{
    char path[PATH_MAX];
    struct stat status;
    return file_path(path, "%s/" LAYOUT_MARKER, directory) == 0 && lstat(path, &status) == 0 &&
           (status.st_uid == geteuid() || (geteuid() && !(status.st_mode & (S_IRWXG | S_IRWXO))));
}

/* Only the run's creator makes it, so that it cannot come back once the job is over. */
static int make_rendezvous(const char *run)
{
    char path[PATH_MAX];
    int error = file_path(path, "%s/" LAYOUT_JOB, run);
    if (error || mkdir(path, DIRECTORY_PRIVATE) == 0)
        return error;
    return -errno;
}

static int write_marker(const char *directory, uint64_t id, uint64_t job_key)
{
    char path[PATH_MAX];
    int error = file_path(path, "%s/" LAYOUT_MARKER, directory);
    int fd = error ? error : file_open(path, O_WRONLY | O_CREAT | O_EXCL, FILE_PRIVATE);
    if (fd < 0)
        return fd;
    char text[192];
    int length =
        snprintf(text, sizeof text,
                 "ergon run format %d\nid 0x%016" PRIx64 "\ncreated_ns %" PRIu64 "\ncreator_pid %d\n",
                 FORMAT_VERSION, id, clock_wall_ns(), (int)getpid());
    uint64_t offset_ns;
    if (clock_namespace_offset(&offset_ns) && offset_ns)
        length +=
            snprintf(text + length, sizeof text - (size_t)length, "clock_offset_ns %" PRIu64 "\n", offset_ns);
    if (job_key) {
        length += snprintf(text + length, sizeof text - (size_t)length, "job 0x%016" PRIx64 "\n", job_key);
        error = make_rendezvous(directory);
    }
    if (!error)
        error = file_write_at(fd, text, (size_t)length, 0);
    file_close(fd);
    if (error)
        unlink(path);
    return error;
}

/* Appends the first number from 1 that makes `directory` a new one, and creates it. */
static int make_numbered(char *directory, const char *separator, int digits)
{
    size_t length = strlen(directory);
    for (unsigned number = 1;; number++) {
        int added = snprintf(directory + length, PATH_MAX - length, "%s%0*u", separator, digits, number);
        if (length + (size_t)added >= PATH_MAX)
            return -ENAMETOOLONG;
        if (mkdir(directory, DIRECTORY_PRIVATE) == 0)
            return 0;
        if (errno != EEXIST)
            return -errno;
    }
}

uint64_t layout_random_id(void)
{
    uint64_t id;
    /* Early in a boot there is no entropy yet. */
    if (getrandom(&id, sizeof id, GRND_NONBLOCK) != sizeof id)
        id = hash_u64(clock_wall_ns() ^ (uint64_t)getpid() << 40);
    return id;
}

int layout_make_directory(const char *requested, char directory[PATH_MAX])
{
    int error = file_absolute_path(directory, requested ? requested : LAYOUT_DEFAULT_PARENT);
    /* The default parent holds everybody's runs. */
    if (!error && !requested)
        mkdir(directory, 0777);
    if (!error)
        error = file_make_directories(directory);
    if (!error && file_is_planted(directory))
        error = -EPERM;
    if (!error && !requested)
        error = make_numbered(directory, "/", 4);
    return error;
}

/* It may hold a bench, a run that has lost its marker, or links that somebody wants written through. */
static bool is_taken(const char *directory)
{
    char path[PATH_MAX];
    return (file_path(path, "%s/" LAYOUT_BENCH_MARKER, directory) == 0 && access(path, F_OK) == 0) ||
           (layout_host_path(directory, path) == 0 && lstat(path, &(struct stat){0}) == 0);
}

int layout_create_run(const char *requested, uint64_t job_key, char directory[PATH_MAX], uint64_t *id)
{
    int error = layout_make_directory(requested, directory);
    if (error)
        return error;
    if (is_taken(directory))
        return -EEXIST;
    *id = layout_random_id();
    return write_marker(directory, *id, job_key);
}

int layout_host_path(const char *run, char directory[PATH_MAX])
{
    struct utsname system = {0};
    uname(&system);
    for (char *slash; (slash = strchr(system.nodename, '/'));)
        *slash = '_';
    return file_path(directory, "%s/" LAYOUT_HOST_PREFIX "%s", run, system.nodename);
}

/* The marker's owner stands for this user, whom a network filesystem may know by another number. */
static int check_host_is_own(const char *run, const char *host)
{
    char path[PATH_MAX];
    struct stat marker;
    struct stat status;
    int error = file_path(path, "%s/" LAYOUT_MARKER, run);
    if (error || stat(path, &marker) != 0 || lstat(host, &status) != 0)
        return error ? error : -errno;
    return S_ISDIR(status.st_mode) && status.st_uid == marker.st_uid ? 0 : -EPERM;
}

int layout_create_host(const char *run, uint64_t id, char directory[PATH_MAX])
{
    struct run_marker marker;
    int error = layout_read_marker(run, &marker);
    if (error || marker.id != id)
        return error ? error : -ESTALE;
    if (marker.version != FORMAT_VERSION)
        return -EPROTO;

    error = layout_host_path(run, directory);
    if (!error && mkdir(directory, DIRECTORY_PRIVATE) != 0)
        error = errno == EEXIST ? check_host_is_own(run, directory) : -errno;
    return error;
}

int layout_add_process(char directory[PATH_MAX], uint32_t pid)
{
    size_t length = strlen(directory);
    if (length + (size_t)snprintf(directory + length, PATH_MAX - length, "/%" PRIu32, pid) >= PATH_MAX)
        return -ENAMETOOLONG;
    /* A pid comes back after an exec, or once it has been reused. */
    return mkdir(directory, DIRECTORY_PRIVATE) == 0 ? 0 : make_numbered(directory, ".", 1);
}

static int add_member(char directory[PATH_MAX], uint32_t pid, uint64_t start_ns)
{
    char *end = directory + strlen(directory);
    size_t room = (size_t)(directory + PATH_MAX - end);
    if ((size_t)snprintf(end, room, "/" LAYOUT_BATCH_MEMBER, pid, start_ns) >= room)
        return -ENAMETOOLONG;
    return mkdir(directory, DIRECTORY_PRIVATE) == 0 ? 0 : -errno;
}

int layout_create_process(const char *run, uint64_t id, int pid, uint64_t member_start_ns,
                          char directory[PATH_MAX])
{
    int error = layout_create_host(run, id, directory);
    if (error)
        return error;
    return member_start_ns ? add_member(directory, (uint32_t)pid, member_start_ns)
                           : layout_add_process(directory, (uint32_t)pid);
}

/* The directory may have been there before the run, so only what has one of ergon's names goes. */
static const struct {
    const char *directory;
    const char *files[7];
} own_names[] = {
    {LAYOUT_HOST_PREFIX "*", {NULL}},
    {"[0-9]*",
     {"summary", "summary.new", "detail-[0-9]*", "node-[0-9]*.lock", "node-[0-9]*.socket",
      "node-[0-9]*.ended"}},
    {NULL, {LAYOUT_META, "[0-9]*-[0-9]*.seg", "[0-9]*-[0-9]*.handed", "[0-9]*.buf"}},
};

/* NOLINTNEXTLINE(misc-no-recursion): a run has three levels */
static void remove_own_entries(int parent, const char *name, size_t level)
{
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC | (level ? O_NOFOLLOW : 0));
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    if (!directory) {
        file_close(fd);
        return;
    }
    for (struct dirent *entry; (entry = readdir(directory));) {
        const char *inner = own_names[level].directory;
        if (inner && fnmatch(inner, entry->d_name, 0) == 0) {
            remove_own_entries(fd, entry->d_name, level + 1);
            unlinkat(fd, entry->d_name, AT_REMOVEDIR);
        }
        for (const char *const *file = own_names[level].files; *file; file++)
            if (fnmatch(*file, entry->d_name, 0) == 0)
                unlinkat(fd, entry->d_name, 0);
    }
    closedir(directory);
}

void layout_remove_unused(const char *run, bool with_directory)
{
    char path[PATH_MAX];
    remove_own_entries(AT_FDCWD, run, 0);
    if (file_path(path, "%s/" LAYOUT_MARKER, run) == 0)
        unlink(path);
    if (with_directory)
        rmdir(run);
}
