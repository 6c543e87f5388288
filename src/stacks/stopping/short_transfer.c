#include "stacks/stopping/short_transfer.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include "base/clock.h"
#include "base/file.h"

#define TRANSFER_MAX 0x7ffff000L /* the kernel's MAX_RW_COUNT */
#define FIRST_RESTART_ERROR 512
#define MEMORY_DEVICES 1      /* the major number of /dev/zero and /dev/urandom */
#define LAST_ENDLESS_DEVICE 9 /* the minor number of the latter */
#define NAP_MIN_NS (20 * NS_PER_US)
#define NAP_MAX_NS (2 * NS_PER_MS)

/* How a call's arguments say what to transfer. */
enum layout {
    BUFFER,   /* an address, and in the next argument a size */
    IOVECS,   /* an array of iovec, and in the next argument its length */
    MESSAGE,  /* a msghdr, and in the next argument flags */
    MESSAGES, /* an array of mmsghdr, and in the next argument its length */
    SIZE,     /* only a size, since the kernel keeps the positions */
};

/* When nothing but a signal, an error or the end of the data would have made it short. Elsewhere, to ask for
 * more could block for ever. */
enum condition {
    ALWAYS,
    TO_STREAM,
    NOT_TO_PIPE,
    OF_DATAGRAMS,
    FROM_ENDLESS_DEVICE,
    WAITS_FOR_ALL,
};

static const struct transfer {
    long number;
    enum layout layout;
    unsigned argument;
    enum condition condition;
    long rest_number; /* of the call that goes on with it, one buffer at a time */
} transfers[] = {
    {SYS_write, BUFFER, 1, TO_STREAM, SYS_write},
    {SYS_writev, IOVECS, 1, TO_STREAM, SYS_write},
    {SYS_sendto, BUFFER, 1, ALWAYS, SYS_sendto},
    {SYS_sendmsg, MESSAGE, 1, ALWAYS, SYS_sendto},
    {SYS_sendmmsg, MESSAGES, 1, OF_DATAGRAMS, SYS_sendmmsg},
    {SYS_sendfile, SIZE, 3, NOT_TO_PIPE, SYS_sendfile},
    {SYS_copy_file_range, SIZE, 4, ALWAYS, SYS_copy_file_range},
    {SYS_read, BUFFER, 1, FROM_ENDLESS_DEVICE, SYS_read},
    {SYS_pread64, BUFFER, 1, FROM_ENDLESS_DEVICE, SYS_pread64},
    {SYS_readv, IOVECS, 1, FROM_ENDLESS_DEVICE, SYS_read},
    {SYS_getrandom, BUFFER, 0, ALWAYS, SYS_getrandom},
    {SYS_recvfrom, BUFFER, 1, WAITS_FOR_ALL, SYS_recvfrom},
    {SYS_recvmsg, MESSAGE, 1, WAITS_FOR_ALL, SYS_recvfrom},
    {SYS_recvmmsg, MESSAGES, 1, WAITS_FOR_ALL, SYS_recvmmsg},
};

static bool is_stream_socket(const char *path)
{
    char protocol[32] = "";
    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    return strstr(protocol, "TCP") || strcmp(protocol, "UNIX-STREAM") == 0;
}

/* On a datagram socket MSG_WAITALL means nothing. */
static bool waits_for_all(const struct transfer *transfer, const struct system_call *call, const char *path)
{
    uint64_t flags = call->arguments[transfer->layout == MESSAGE ? 2 : 3];
    if (flags & (MSG_PEEK | MSG_DONTWAIT | MSG_OOB | MSG_ERRQUEUE))
        return false;
    if (transfer->layout == MESSAGES)
        return !(flags & MSG_WAITFORONE) && !call->arguments[4] && !is_stream_socket(path);
    return flags & MSG_WAITALL && is_stream_socket(path);
}

static bool meets_condition(const struct tracee *tracee, const struct transfer *transfer,
                            const struct system_call *call)
{
    char path[PATH_MAX];
    struct stat file;
    file_path(path, "/proc/%d/fd/%d", tracee->tid, (int)call->arguments[0]);
    switch (transfer->condition) {
    case TO_STREAM:
        return stat(path, &file) == 0 &&
               (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode) || S_ISCHR(file.st_mode));
    case NOT_TO_PIPE:
        return stat(path, &file) == 0 && !S_ISFIFO(file.st_mode);
    case OF_DATAGRAMS:
        return !is_stream_socket(path);
    case FROM_ENDLESS_DEVICE:
        return stat(path, &file) == 0 && S_ISCHR(file.st_mode) && major(file.st_rdev) == MEMORY_DEVICES &&
               minor(file.st_rdev) <= LAST_ENDLESS_DEVICE;
    case WAITS_FOR_ALL:
        return waits_for_all(transfer, call, path);
    default:
        return true;
    }
}

/* Gives what is left of the first buffer that is not done. */
static void find_piece(const struct tracee *tracee, uint64_t vector, uint64_t count, uint64_t done,
                       uint64_t piece[2])
{
    struct iovec parts[IOV_MAX];
    count =
        target_read(tracee->target, vector, parts, min_u64(count, IOV_MAX) * sizeof *parts) / sizeof *parts;
    piece[1] = 0;
    for (size_t i = 0; i < count && !piece[1]; done -= parts[i++].iov_len) {
        piece[0] = (uintptr_t)parts[i].iov_base + done;
        piece[1] = excess(parts[i].iov_len, done);
    }
}

/* Returns false if nothing is left. */
static bool find_rest(const struct tracee *tracee, const struct transfer *transfer,
                      const struct system_call *call, struct system_call *rest)
{
    uint64_t done = (uint64_t)call->result;
    *rest = *call;
    rest->number = transfer->rest_number;
    uint64_t *piece = &rest->arguments[transfer->argument];
    uint64_t *size = transfer->layout == SIZE ? piece : piece + 1;
    struct msghdr message = {0};
    switch (transfer->layout) {
    case MESSAGE:
        target_read(tracee->target, piece[0], &message, sizeof message);
        rest->arguments[3] = call->arguments[2];
        rest->arguments[4] = rest->arguments[5] = 0;
        find_piece(tracee, (uintptr_t)message.msg_iov, message.msg_iovlen, done, piece);
        break;
    case IOVECS:
        find_piece(tracee, piece[0], piece[1], done, piece);
        break;
    case MESSAGES:
        piece[0] += done * sizeof(struct mmsghdr);
        *size = excess(min_u64((uint32_t)*size, IOV_MAX), done);
        break;
    case BUFFER:
        piece[0] += done;
        /* fall through */
    case SIZE:
        *size = excess(*size, done);
    }
    *size = min_u64(*size, excess(TRANSFER_MAX, done));
    return *size != 0;
}

/* No call both waits for a tracee and can be woken by another thread, hence the naps. */
static void wait_for_exit(struct tracee *tracee, const atomic_bool *must_leave)
{
    uint64_t start_ns = clock_monotonic_ns();
    do {
        clock_sleep(min_u64(NAP_MIN_NS + (clock_monotonic_ns() - start_ns) / 16, NAP_MAX_NS));
        if (*must_leave)
            tracee_interrupt(tracee);
        tracee_wait(tracee, false);
    } while (tracee->state == TRACEE_RUNNING);
}

/* A traced thread is woken even by signals that it ignores. */
static bool may_go_on(const struct tracee *tracee)
{
    return tracee->state == TRACEE_INTERRUPTED ||
           (tracee->state == TRACEE_AT_SIGNAL && !tracee_heeds_signal(tracee, tracee->signal));
}

/* Returns its result, or 0 if a signal came first, at which the program's own call would have ended too. */
static long make_call(struct tracee *tracee, const struct system_call *call, const atomic_bool *must_leave)
{
    tracee_repeat_call(tracee, call);
    do {
        tracee_run_to_call(tracee);
        tracee_wait(tracee, true);
    } while (may_go_on(tracee));
    if (tracee->state != TRACEE_AT_CALL)
        return 0;
    tracee_run_to_call(tracee);
    wait_for_exit(tracee, must_leave);
    return tracee->state == TRACEE_AT_CALL && tracee_read_registers(tracee) ? tracee_result(tracee) : 0;
}

void short_transfer_finish(struct tracee *tracee, struct system_call *call, const atomic_bool *must_leave)
{
    const struct transfer *transfer = transfers;
    while (transfer->number != call->number)
        if (++transfer == transfers + ARRAY_SIZE(transfers))
            return;
    struct system_call rest;
    if (!find_rest(tracee, transfer, call, &rest) || !tracee_confirm_call(tracee, call) ||
        !meets_condition(tracee, transfer, call))
        return;
    const struct user_regs_struct original = tracee->registers;
    /* Left in the middle of this, the program would get a count that is too low, and send data twice. */
    tracee_tie_to_tracer(tracee, true);
    while (!*must_leave && find_rest(tracee, transfer, call, &rest)) {
        long result = make_call(tracee, &rest, must_leave);
        tracee->registers = original;
        if (result > 0)
            call->result += result;
        else if (result != -EINTR && result > -FIRST_RESTART_ERROR)
            break;
    }
    tracee_set_result(tracee, call->result);
    tracee_write_registers(tracee);
    tracee_tie_to_tracer(tracee, false);
}
