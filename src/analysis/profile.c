#include "analysis/profile.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define SHORT_LIST_MAX 5

static uint32_t add_node(struct profile *profile, struct node node)
{
    if (!profile->nodes.count)
        (void)VECTOR_PUSH(&profile->nodes);
    node.path = node.path ? node.path : (uint32_t)profile->nodes.count;
    *VECTOR_PUSH(&profile->nodes) = node;
    VECTOR_RESERVE(&profile->tallies, profile->nodes.count * profile->column_count);
    return (uint32_t)profile->nodes.count - 1;
}

uint32_t profile_root(struct profile *profile, uint32_t pass, const char *key, const char *title)
{
    char *identity = heap_format("%u/%s", pass, profile->by ? key : "");
    uint32_t index = string_set_add(&profile->root_keys, identity);
    free(identity);
    if (index == profile->roots.count) {
        char *own_key = strchr(profile->root_keys.strings.items[index], '/') + 1;
        uint32_t shown_as = pass && profile->by != BY_THREAD ? 0 : index;
        while (shown_as < index && strcmp(profile->roots.items[shown_as].key, own_key) != 0)
            shown_as++;
        uint32_t node = add_node(
            profile, (struct node){.root = index,
                                   .path = shown_as == index ? 0 : profile->roots.items[shown_as].node});
        *VECTOR_PUSH(&profile->roots) = (struct root){node, pass, shown_as, own_key, NULL};
    }
    struct root *root = &profile->roots.items[index];
    if (title) {
        free(root->title);
        root->title = heap_format("%s", title);
    }
    return root->node;
}

/* NOLINTNEXTLINE(misc-no-recursion): one level, since a path's own node needs no other */
uint32_t profile_child(struct profile *profile, uint32_t parent, uint32_t unit, enum span_kind kind)
{
    uint64_t key = (uint64_t)parent << 32 | (unit * SPAN_KIND_COUNT + kind);
    uint32_t child = map_get(&profile->children, key);
    if (child)
        return child;

    uint32_t parent_path = profile->nodes.items[parent].path;
    uint32_t path = kind == SPAN_FINISHED && parent_path == parent
                        ? 0
                        : profile_child(profile, parent_path, unit, SPAN_FINISHED);
    const struct node *nodes = profile->nodes.items;
    uint32_t same = parent;
    while (nodes[same].depth && nodes[same].unit != unit)
        same = nodes[same].parent;
    child = add_node(profile, (struct node){
                                  .parent = parent,
                                  .root = nodes[parent].root,
                                  .unit = unit,
                                  .path = path,
                                  .depth = nodes[parent].depth + 1,
                                  .recursion_depth = nodes[same].depth,
                                  .kind = kind,
                              });
    map_put(&profile->children, key, child);
    return child;
}

void profile_warn(struct profile *profile, const char *format, ...)
{
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    string_set_add(&profile->warnings, message);
}

void short_list_add(struct short_list *list, const char *format, ...)
{
    char item[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(item, sizeof item, format, arguments);
    va_end(arguments);
    if (++list->count <= SHORT_LIST_MAX)
        heap_append(&list->text, ", ", item);
    else if (list->count == SHORT_LIST_MAX + 1)
        heap_append(&list->text, " ", "and others");
}

void profile_damaged(struct profile *profile, const char *message)
{
    profile->facts.complete = false;
    profile_warn(profile, "the run is incomplete: %s", message);
}

void tally_merge(struct tally *into, const struct tally *from)
{
    if (!from->measured)
        return;
    into->min = into->measured ? min_u64(into->min, from->min) : from->min;
    into->max = max_u64(into->max, from->max);
    into->measured += from->measured;
    into->split |= from->split;
    into->in_parts |= from->in_parts;
    into->total += from->total;
    into->once += from->once;
    into->self += from->self;
}

void profile_free(struct profile *profile)
{
    free(profile->facts.directory);
    VECTOR_EACH(argument, &profile->facts.command)
        free(*argument);
    free(profile->facts.command.items);
    string_set_free(&profile->facts.hosts);
    string_set_free(&profile->warnings);
    VECTOR_EACH(metric, &profile->metrics) {
        free(metric->name);
        free(metric->generic);
        free(metric->note);
        free(metric->unit);
    }
    free(profile->metrics.items);
    string_set_free(&profile->units);
    VECTOR_EACH(root, &profile->roots)
        free(root->title);
    free(profile->roots.items);
    string_set_free(&profile->root_keys);
    free(profile->nodes.items);
    free(profile->tallies.items);
    map_free(&profile->children);
    VECTOR_EACH(pass, &profile->passes) {
        free(pass->phases.items);
        string_set_free(&pass->phase_names);
    }
    free(profile->passes.items);
    free(profile->phases.items);
    sites_free(&profile->sites);
    free(profile->estimates);
    *profile = (struct profile){0};
}
