/* Intel's ITT: tasks become spans, and overlapped tasks async spans.
 *
 * Each library that uses ITT has its own list of functions, and at its first task asks the tool named in
 * INTEL_LIBITTNOTIFY64 to fill it. Domains and strings from before then were made by the library itself, so
 * the hook's own have the same layout. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include <ergon/ergon.h>

#include "base/hash.h"
#include "base/text.h"
#include "base/text/boolean.h"
#include "base/util.h"
#include "hooks/core/enabled.h"
#include "hooks/core/loaded.h"
#include "hooks/core/ranges.h"
#include "hooks/core/warn.h"

#define MAGIC "\xed\xab\xab\xec\x0d\xee\xda\x30"
#define MAJOR_VERSION 3
#define LAST_BUILD_WITH_OLD_LIST 20101001
#define BUCKETS 8192

/* __itt_domain. The program's macros skip every call for a domain that is not enabled. */
struct domain {
    volatile int enabled;
    const char *name;
    void *wide_name;
    int reserved1;
    _Atomic(const void *) stack; /* `extra2`, which starts as NULL and is left to the tool */
    struct domain *next;
};

/* __itt_string_handle */
struct string {
    const char *text;
    void *wide_text;
    int reserved1;
    void *reserved2;
    struct string *next;
};

/* __itt_id */
struct id {
    unsigned long long words[3];
};

/* __itt_api_info */
struct entry {
    const char *name;
    void **slot;
    void *first_call;
    void *without_tool;
    int groups;
};

/* The start of __itt_global */
struct library {
    unsigned char magic[8];
    unsigned long major, minor, build;
    long initialised, mutex_initialised, counter;
    pthread_mutex_t mutex;
    void *tool;
    void *error_handler;
    const char **tool_path;
    struct entry *entries;
    struct library *next;
    void *threads;
    struct domain *domains;
};

ERGON_API void __itt_api_init(struct library *library, int groups);

/* One name, as a domain and as a string. Programs ask for the same one again and again, and never free it. */
struct handle {
    struct handle *next;
    struct domain domain;
    struct string string;
    char name[];
};

static _Atomic(struct handle *) buckets[BUCKETS];

/* Inside a PyTorch operator, oneDNN's tasks would take the work out of the operator's own counts. */
static bool is_left_out(const char *domain)
{
    if (!domain || !(text_starts_with(domain, "dnnl") || strcmp(domain, "PrimitiveExecute") == 0))
        return false;
    return !boolean_variable_is_on("ERGON_ITT_ONEDNN") && hook_is_enabled("pytorch") &&
           loaded_has_library("libtorch");
}

static struct handle *new_handle(const char *name, size_t length)
{
    int saved_errno = errno;
    struct handle *handle = calloc(1, sizeof *handle + length + 1);
    errno = saved_errno;
    if (!handle)
        return NULL;
    memcpy(handle->name, name, length + 1);
    handle->domain.name = handle->name;
    handle->domain.enabled = !is_left_out(name);
    handle->string.text = handle->name;
    return handle;
}

static struct handle *handle_of(const char *name)
{
    size_t length = strlen(name);
    _Atomic(struct handle *) *bucket = &buckets[hash_bytes(name, length) % BUCKETS];
    struct handle *fresh = NULL;
    struct handle *first = atomic_load(bucket);
    do {
        for (struct handle *handle = first; handle; handle = handle->next) {
            if (strcmp(handle->name, name) == 0) {
                free(fresh);
                return handle;
            }
        }
        fresh = fresh ? fresh : new_handle(name, length);
        if (!fresh)
            return NULL;
        fresh->next = first;
    } while (!atomic_compare_exchange_strong(bucket, &first, fresh));
    return fresh;
}

static struct domain *create_domain(const char *name)
{
    struct handle *handle = name ? handle_of(name) : NULL;
    return handle ? &handle->domain : NULL;
}

static struct string *create_string(const char *text)
{
    struct handle *handle = text ? handle_of(text) : NULL;
    return handle ? &handle->string : NULL;
}

/* A domain that the library made and one that the hook made later are the same if their names are. */
static const void *stack_of(struct domain *domain)
{
    const char *name = domain->name ? domain->name : "";
    if (!domain->stack)
        domain->stack = (const void *)(uintptr_t)(hash_bytes(name, strlen(name)) | 1ULL << 63);
    return domain->stack;
}

/* The call that loads the hook was let through before its domain could be disabled. */
static bool is_enabled(const struct domain *domain)
{
    return domain && domain->enabled;
}

static void begin(struct domain *domain, struct id id, struct id parent, const struct string *name)
{
    (void)id;
    (void)parent;
    if (is_enabled(domain))
        range_push(stack_of(domain), range_name(name ? name->text : NULL));
}

static void begin_function(struct domain *domain, struct id id, struct id parent, void *function)
{
    (void)function;
    begin(domain, id, parent, NULL);
}

/* The task has a time of its own, which counters cannot be read at. It only keeps its end matched. */
static void begin_at_another_time(struct domain *domain)
{
    if (is_enabled(domain))
        range_push(stack_of(domain), 0);
}

static void end(struct domain *domain)
{
    if (is_enabled(domain))
        range_pop(stack_of(domain));
}

static const void *key_of(struct domain *domain, struct id id)
{
    return (const void *)(uintptr_t)((hash_bytes(&id, sizeof id) ^ (uintptr_t)stack_of(domain)) | 1ULL << 63);
}

static void begin_overlapped(struct domain *domain, struct id id, struct id parent, const struct string *name)
{
    (void)parent;
    if (is_enabled(domain))
        range_begin_async(key_of(domain, id), range_name(name ? name->text : NULL));
}

static void end_overlapped(struct domain *domain, struct id id)
{
    if (is_enabled(domain))
        range_end(key_of(domain, id));
}

static const struct {
    const char *name;
    void *function;
} functions[] = {
    {"__itt_domain_create", (void *)create_domain},
    {"__itt_string_handle_create", (void *)create_string},
    {"__itt_task_begin", (void *)begin},
    {"__itt_task_begin_fn", (void *)begin_function},
    {"__itt_task_begin_ex", (void *)begin_at_another_time},
    {"__itt_task_begin_fn_ex", (void *)begin_at_another_time},
    {"__itt_task_end", (void *)end},
    {"__itt_task_end_ex", (void *)end},
    {"__itt_task_begin_overlapped", (void *)begin_overlapped},
    {"__itt_task_end_overlapped", (void *)end_overlapped},
};

static void *function_for(const struct entry *entry)
{
    for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
        if (strcmp(entry->name, functions[i].name) == 0)
            return functions[i].function;
    return entry->without_tool;
}

void __itt_api_init(struct library *library, int groups)
{
    if (memcmp(library->magic, MAGIC, sizeof library->magic) != 0 || library->major != MAJOR_VERSION ||
        library->build <= LAST_BUILD_WITH_OLD_LIST) {
        if (hook_is_enabled("itt"))
            HOOK_WARN_ONCE(WARN_ITT_VERSION);
        return;
    }

    bool records = hook_is_enabled("itt") && ranges_prepare();
    for (struct domain *domain = library->domains; records && domain; domain = domain->next)
        if (is_left_out(domain->name))
            domain->enabled = 0;
    for (const struct entry *entry = library->entries; entry->name; entry++)
        *entry->slot = records && (entry->groups & groups) ? function_for(entry) : entry->without_tool;
}
