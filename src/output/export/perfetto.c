/* Perfetto's trace: track events in one sequence, with interned names. */
#include <math.h>
#include <stdlib.h>

#include "output/bulk_writer.h"
#include "output/export/export.h"
#include "output/export/protobuf.h"

/* Fields and values, by message, from protos/perfetto/trace/. */
enum {
    TRACE_PACKET = 1,

    PACKET_CLOCK_SNAPSHOT = 6,
    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE_ID = 10,
    PACKET_TRACK_EVENT = 11,
    PACKET_INTERNED_DATA = 12,
    PACKET_SEQUENCE_FLAGS = 13,
    PACKET_TRACK_DESCRIPTOR = 60,
    SEQUENCE_STATE_CLEARED = 1,

    SNAPSHOT_CLOCKS = 1,
    CLOCKS_ID = 1,
    CLOCKS_TIMESTAMP = 2,
    BUILTIN_REALTIME = 1,
    BUILTIN_BOOTTIME = 6,

    INTERNED_CATEGORIES = 1,
    INTERNED_EVENT_NAMES = 2,
    INTERNED_ANNOTATION_NAMES = 3,
    ENTRY_IID = 1,
    ENTRY_NAME = 2,

    DESCRIPTOR_UUID = 1,
    DESCRIPTOR_NAME = 2,
    DESCRIPTOR_PROCESS = 3,
    DESCRIPTOR_THREAD = 4,
    DESCRIPTOR_PARENT_UUID = 5,
    DESCRIPTOR_COUNTER = 8,
    PROCESS_PID = 1,
    PROCESS_NAME = 6,
    THREAD_PID = 1,
    THREAD_TID = 2,
    THREAD_NAME = 5,

    EVENT_CATEGORY_IIDS = 3,
    EVENT_ANNOTATIONS = 4,
    EVENT_TYPE = 9,
    EVENT_NAME_IID = 10,
    EVENT_TRACK_UUID = 11,
    EVENT_DOUBLE_COUNTER_VALUE = 44,
    EVENT_FLOW_IDS = 47,
    EVENT_TERMINATING_FLOW_IDS = 48,
    TYPE_SLICE_BEGIN = 1,
    TYPE_SLICE_END = 2,
    TYPE_INSTANT = 3,
    TYPE_COUNTER = 4,

    ANNOTATION_NAME_IID = 1,
    ANNOTATION_UINT = 3,
    ANNOTATION_DOUBLE = 5,
};

/* Room for a packet, less its text and its arguments. */
#define PACKET_ROOM 128
#define ARGUMENT_ROOM 24

/* A packet and the message in it, both open. */
struct packet {
    uint8_t *start;
    uint8_t *message;
};

ALWAYS_INLINE struct packet open_packet(uint8_t *out, const uint64_t *time_ns, uint32_t field)
{
    struct packet packet = {.start = protobuf_open(out, TRACE_PACKET)};
    out = time_ns ? protobuf_number(packet.start, PACKET_TIMESTAMP, *time_ns) : packet.start;
    packet.message = protobuf_open(protobuf_number(out, PACKET_SEQUENCE_ID, 1), field);
    return packet;
}

ALWAYS_INLINE uint8_t *close_packet(struct packet packet, uint8_t *out)
{
    return protobuf_close(packet.start, protobuf_close(packet.message, out));
}

/* A packet with a text, which can be longer than the writer has room for. */
struct text_packet {
    struct packet packet;
    uint8_t *bytes;
    char *text;
};

static struct text_packet open_with_text(uint32_t field, const char *text)
{
    struct text_packet packet = {.text = heap_escape(text, TEXT_CELL)};
    packet.bytes = heap_zeroed(PACKET_ROOM + strlen(packet.text), 1);
    packet.packet = open_packet(packet.bytes, NULL, field);
    return packet;
}

static uint8_t *put_text(uint8_t *out, uint32_t field, const struct text_packet *packet)
{
    return protobuf_bytes(out, field, packet->text, strlen(packet->text));
}

static void close_with_text(struct bulk_writer *writer, const struct text_packet *packet, uint8_t *out)
{
    bulk_write(writer, packet->bytes, (size_t)(close_packet(packet->packet, out) - packet->bytes));
    free(packet->bytes);
    free(packet->text);
}

static void intern(struct bulk_writer *writer, uint32_t table, uint32_t number, const char *text)
{
    struct text_packet packet = open_with_text(PACKET_INTERNED_DATA, text);
    uint8_t *entry = protobuf_open(packet.packet.message, table);
    uint8_t *out = put_text(protobuf_number(entry, ENTRY_IID, number), ENTRY_NAME, &packet);
    close_with_text(writer, &packet, protobuf_close(entry, out));
}

static uint8_t *put_clock(uint8_t *out, uint32_t id, uint64_t time_ns)
{
    uint8_t *clock = protobuf_open(out, SNAPSHOT_CLOCKS);
    return protobuf_close(clock,
                          protobuf_number(protobuf_number(clock, CLOCKS_ID, id), CLOCKS_TIMESTAMP, time_ns));
}

/* Timestamps are on the default clock, which the snapshot ties to the date. */
static void write_start(void *context, uint64_t start_wall_ns)
{
    struct bulk_writer *writer = context;
    struct packet packet = open_packet(bulk_room(writer, PACKET_ROOM), NULL, PACKET_CLOCK_SNAPSHOT);
    uint8_t *out = put_clock(put_clock(packet.message, BUILTIN_BOOTTIME, 0), BUILTIN_REALTIME, start_wall_ns);
    out = protobuf_number(protobuf_close(packet.message, out), PACKET_SEQUENCE_FLAGS, SEQUENCE_STATE_CLEARED);
    writer->next = protobuf_close(packet.start, out);
    for (uint32_t category = 0; category < CATEGORY_COUNT; category++)
        intern(writer, INTERNED_CATEGORIES, category + 1, category_names[category]);
}

static void write_name(void *context, enum name_kind kind, uint32_t number, const char *text)
{
    intern(context, kind == NAME_OF_SLICE ? INTERNED_EVENT_NAMES : INTERNED_ANNOTATION_NAMES, number, text);
}

static void write_track(void *context, const struct track *track, const char *name)
{
    struct text_packet packet = open_with_text(PACKET_TRACK_DESCRIPTOR, name);
    uint8_t *out = protobuf_number(packet.packet.message, DESCRIPTOR_UUID, track->id);
    if (track->kind == TRACK_PROCESS) {
        uint8_t *process = protobuf_open(out, DESCRIPTOR_PROCESS);
        out = protobuf_close(
            process, put_text(protobuf_number(process, PROCESS_PID, track->pid), PROCESS_NAME, &packet));
    } else if (track->kind == TRACK_THREAD) {
        uint8_t *thread = protobuf_open(out, DESCRIPTOR_THREAD);
        out = protobuf_number(protobuf_number(thread, THREAD_PID, track->pid), THREAD_TID, track->tid);
        out = protobuf_close(thread, put_text(out, THREAD_NAME, &packet));
    } else {
        out = put_text(protobuf_number(out, DESCRIPTOR_PARENT_UUID, track->parent), DESCRIPTOR_NAME, &packet);
    }
    if (track->kind == TRACK_COUNTER)
        out = protobuf_bytes(out, DESCRIPTOR_COUNTER, "", 0);
    close_with_text(context, &packet, out);
}

ALWAYS_INLINE uint8_t *put_event(const struct packet *packet, const struct track *track, uint32_t type)
{
    return protobuf_number(protobuf_number(packet->message, EVENT_TYPE, type), EVENT_TRACK_UUID, track->id);
}

ALWAYS_INLINE uint8_t *put_slice(uint8_t *out, const struct slice *slice, uint32_t flow_field)
{
    out = protobuf_number(protobuf_number(out, EVENT_NAME_IID, slice->name), EVENT_CATEGORY_IIDS,
                          slice->category + 1);
    return slice->flow ? protobuf_fixed(out, flow_field, &slice->flow) : out;
}

static void write_begin(void *context, const struct track *track, const struct slice *slice)
{
    struct bulk_writer *writer = context;
    if (slice->category == CATEGORY_LAUNCH)
        return;
    struct packet packet = open_packet(bulk_room(writer, PACKET_ROOM), &slice->start_ns, PACKET_TRACK_EVENT);
    uint8_t *out = put_slice(put_event(&packet, track, TYPE_SLICE_BEGIN), slice, EVENT_TERMINATING_FLOW_IDS);
    writer->next = close_packet(packet, out);
}

ALWAYS_INLINE uint8_t *put_argument(uint8_t *out, const struct argument *argument)
{
    uint8_t *annotation = protobuf_open(out, EVENT_ANNOTATIONS);
    out = protobuf_number(annotation, ANNOTATION_NAME_IID, argument->name);
    if (LIKELY(!argument->decimals))
        return protobuf_close(annotation, protobuf_number(out, ANNOTATION_UINT, argument->value));
    double value = (double)argument->value / pow(10, argument->decimals);
    return protobuf_close(annotation, protobuf_fixed(out, ANNOTATION_DOUBLE, &value));
}

/* A launch is an instant, which can end no other slice, whatever the order of the packets. */
static void write_end(void *context, const struct track *track, const struct slice *slice,
                      const struct slice_end *end)
{
    struct bulk_writer *writer = context;
    uint8_t *out = bulk_room(writer, PACKET_ROOM + end->argument_count * ARGUMENT_ROOM);
    struct packet packet = open_packet(out, &end->end_ns, PACKET_TRACK_EVENT);
    out = slice->category == CATEGORY_LAUNCH
              ? put_slice(put_event(&packet, track, TYPE_INSTANT), slice, EVENT_FLOW_IDS)
              : put_event(&packet, track, TYPE_SLICE_END);
    for (uint32_t i = 0, count = end->argument_count; i < count; i++)
        out = put_argument(out, &end->arguments[i]);
    writer->next = close_packet(packet, out);
}

static void write_value(void *context, const struct track *track, uint64_t time_ns, double value)
{
    struct bulk_writer *writer = context;
    struct packet packet = open_packet(bulk_room(writer, PACKET_ROOM), &time_ns, PACKET_TRACK_EVENT);
    uint8_t *out =
        protobuf_fixed(put_event(&packet, track, TYPE_COUNTER), EVENT_DOUBLE_COUNTER_VALUE, &value);
    writer->next = close_packet(packet, out);
}

char *perfetto_write(struct export_request *request)
{
    struct bulk_writer writer;
    char *error = bulk_open(&writer, request->path);
    if (error)
        return error;
    const struct timeline_sink sink = {&writer,     &writer.error, write_start, write_name,
                                       write_track, write_begin,   write_end,   write_value};
    return bulk_close(&writer, timeline_stream(request->run, request->timeline, &sink, &request->warnings));
}
