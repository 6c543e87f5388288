/* YAML and JSON, from libyaml's events, so that the limits apply before the rest of the file is read. */
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "base/containers/map.h"
#include "plan/input/document.h"

#define STANDARD_TAGS "tag:yaml.org,2002:"
#define QUOTE_ADVICE "if this is a pattern or a path, put it in single quotes"

/* libyaml compares each with all those before it, and gives no event until it has read them all. */
#define TAG_DIRECTIVES_MAX 1000

struct builder {
    struct document *document;
    bool is_json;
    struct element *root;
    struct element *open[DOCUMENT_DEPTH_MAX];
    size_t depth;
    size_t values; /* with each alias written out */
    struct string_set anchor_names;
    VECTOR(struct element *) anchors;
};

static struct element **anchor_slot(struct builder *builder, const yaml_char_t *name)
{
    uint32_t number = string_set_add(&builder->anchor_names, (const char *)name);
    VECTOR_RESERVE(&builder->anchors, number + 1);
    return &builder->anchors.items[number];
}

static struct element *create(struct builder *builder, enum element_kind kind, unsigned line,
                              const char *text, const yaml_char_t *anchor, const yaml_char_t *tag)
{
    if (tag && !text_starts_with((const char *)tag, STANDARD_TAGS)) {
        document_fail(builder->document, line, "YAML takes '%.80s' for a tag; " QUOTE_ADVICE, tag);
        return NULL;
    }
    struct element *element = document_add(builder->document, kind, line, text, strlen(text));
    element->anchored = anchor != NULL;
    if (anchor)
        *anchor_slot(builder, anchor) = element;
    return element;
}

/* Gives a finished element to its parent. */
static bool attach(struct builder *builder, struct element *element, unsigned line)
{
    if (!builder->depth) {
        builder->root = element;
        return true;
    }
    struct element *parent = builder->open[builder->depth - 1];
    if (parent->kind == ELEMENT_MAP && parent->children.count % 2 == 0 && element->kind != ELEMENT_TEXT)
        return document_fail(builder->document, line, "a key must be a name%s",
                             builder->is_json ? " in double quotes" : "; " QUOTE_ADVICE);
    *VECTOR_PUSH(&parent->children) = element;
    parent->height = (unsigned)max_u64(parent->height, element->height + 1);
    parent->descendants += element->descendants + 1;
    return document_within_limits(builder->document, line, builder->depth + element->height, builder->values);
}

/* YAML takes any word without quotes, and JSON only these. */
static bool is_json_literal(const char *text)
{
    char *end = NULL;
    (void)strtod(text, &end);
    return (*text && !*end && !text[strspn(text, "0123456789+-.eE")]) || strcmp(text, "true") == 0 ||
           strcmp(text, "false") == 0 || strcmp(text, "null") == 0;
}

static bool take_scalar(struct builder *builder, const yaml_event_t *event, unsigned line)
{
    const char *text = (const char *)event->data.scalar.value;
    yaml_scalar_style_t style = event->data.scalar.style;
    if (strlen(text) != event->data.scalar.length)
        return document_fail(builder->document, line, "a string holds a zero character");
    bool is_literal = builder->is_json && style != YAML_DOUBLE_QUOTED_SCALAR_STYLE;
    if (is_literal && text_starts_with(text, "/*"))
        return document_fail(builder->document, line, "this comment never ends; close it with */");
    if (is_literal && (style != YAML_PLAIN_SCALAR_STYLE || !is_json_literal(text)))
        return document_fail(builder->document, (unsigned)event->end_mark.line + 1,
                             "not valid JSON: a value, a comma or double quotes are missing at '%.80s'",
                             text);
    bool is_null = style == YAML_PLAIN_SCALAR_STYLE && !event->data.scalar.tag &&
                   (!text[0] || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0);
    struct element *element =
        create(builder,
               is_null      ? ELEMENT_NULL
               : is_literal ? ELEMENT_LITERAL
                            : ELEMENT_TEXT,
               line, is_null ? "" : text, event->data.scalar.anchor, event->data.scalar.tag);
    if (!element)
        return false;
    /* Nobody means the line break that ends a block to be part of a pattern. */
    if (style == YAML_LITERAL_SCALAR_STYLE || style == YAML_FOLDED_SCALAR_STYLE)
        for (size_t length = strlen(element->text); length && element->text[length - 1] == '\n';)
            element->text[--length] = '\0';
    backslash_restore(element->text);
    builder->values++;
    return attach(builder, element, line);
}

static bool take_alias(struct builder *builder, const yaml_char_t *name, unsigned line)
{
    struct element *element = *anchor_slot(builder, name);
    if (!element)
        return document_fail(builder->document, line,
                             "YAML takes '*%.80s' for an alias, and there is no such anchor; " QUOTE_ADVICE,
                             name);
    for (size_t i = 0; i < builder->depth; i++)
        if (builder->open[i] == element)
            return document_fail(builder->document, line, "the alias '*%.80s' is inside its own anchor",
                                 name);
    builder->values += element->descendants + 1;
    return attach(builder, element, line);
}

static bool open_collection(struct builder *builder, struct element *element)
{
    if (!element ||
        !document_within_limits(builder->document, element->line, builder->depth + 1, ++builder->values))
        return false;
    element->height = 1;
    builder->open[builder->depth++] = element;
    return true;
}

static bool keys_are_distinct(const struct document *document, const struct element *map)
{
    struct string_set seen = {0};
    bool distinct = true;
    for (size_t i = 0; distinct && i < map->children.count; i += 2) {
        const struct element *key = map->children.items[i];
        size_t first = 2 * (size_t)string_set_add(&seen, key->text);
        if (first != i)
            distinct = document_fail(document, key->line, "duplicate key '%.80s'; line %u has it already",
                                     key->text, map->children.items[first]->line);
    }
    string_set_free(&seen);
    return distinct;
}

static bool close_collection(struct builder *builder)
{
    struct element *element = builder->depth ? builder->open[--builder->depth] : NULL;
    return element && (element->kind != ELEMENT_MAP || keys_are_distinct(builder->document, element)) &&
           attach(builder, element, element->line);
}

static bool take_event(struct builder *builder, const yaml_event_t *event)
{
    unsigned line = (unsigned)event->start_mark.line + 1;
    switch (event->type) {
    case YAML_DOCUMENT_START_EVENT:
        return !builder->root || document_fail(builder->document, line,
                                               "a second YAML document starts here; list the passes under "
                                               "one 'jobs' key");
    case YAML_SCALAR_EVENT:
        return take_scalar(builder, event, line);
    case YAML_ALIAS_EVENT:
        return take_alias(builder, event->data.alias.anchor, line);
    case YAML_SEQUENCE_START_EVENT:
        return open_collection(builder,
                               create(builder, ELEMENT_LIST, line, "", event->data.sequence_start.anchor,
                                      event->data.sequence_start.tag));
    case YAML_MAPPING_START_EVENT:
        return open_collection(builder,
                               create(builder, ELEMENT_MAP, line, "", event->data.mapping_start.anchor,
                                      event->data.mapping_start.tag));
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        return close_collection(builder);
    default:
        return true;
    }
}

static const char *advice_for_line(const char *text, size_t index)
{
    for (; index && *text; text++)
        index -= *text == '\n';
    if (text[strspn(text, " ")] == '\t')
        return "; indent with spaces, as YAML allows no tab there";
    const char *value = text + strcspn(text, ":\n");
    value += *value == ':' ? 1 + strspn(value + 1, " ") : 0;
    bool is_special = *value && strchr("[{*&!%@|>?", *value);
    return is_special ? "; " QUOTE_ADVICE : "";
}

static bool explain(const struct builder *builder, const yaml_parser_t *parser, const char *text)
{
    const struct document *document = builder->document;
    const char *format = builder->is_json ? "JSON" : "YAML";
    const char *problem = parser->problem ? parser->problem : "out of memory";
    const char *advice = builder->is_json ? "" : advice_for_line(text, parser->problem_mark.line);
    unsigned line = (unsigned)parser->problem_mark.line + 1;
    if (!parser->context || parser->context_mark.line == parser->problem_mark.line)
        return document_fail(document, line, "not valid %s: %s%s", format, problem, advice);
    return document_fail(document, line, "not valid %s: %s, %s that starts on line %zu%s", format, problem,
                         parser->context, parser->context_mark.line + 1, advice);
}

static bool build(struct builder *builder, yaml_parser_t *parser, const char *text)
{
    yaml_parser_set_input_string(parser, (const unsigned char *)text, strlen(text));
    for (bool ended = false; !ended;) {
        yaml_event_t event;
        if (!yaml_parser_parse(parser, &event))
            return explain(builder, parser, text);
        ended = event.type == YAML_STREAM_END_EVENT;
        bool taken = take_event(builder, &event);
        yaml_event_delete(&event);
        if (!taken)
            return false;
    }
    if (!builder->root)
        builder->root = document_add(builder->document, ELEMENT_NULL, 1, "", 0);
    return true;
}

static bool has_few_tag_directives(const struct document *document, const char *text)
{
    const char *at = text;
    for (int seen = 0; (at = strstr(at, "%TAG")) && seen < TAG_DIRECTIVES_MAX; seen++)
        at++;
    unsigned line = 1;
    for (; at && text < at; text++)
        line += *text == '\n';
    return !at || document_fail(document, line,
                                "the file has more than %d %%TAG directives; remove them, since ergon takes "
                                "no tags of your own",
                                TAG_DIRECTIVES_MAX);
}

struct element *document_parse(struct document *document, const char *text, bool is_json)
{
    if (!has_few_tag_directives(document, text))
        return NULL;
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser)) {
        document_fail(document, 0, "out of memory");
        return NULL;
    }
    struct builder builder = {.document = document, .is_json = is_json};
    AUTO_FREE char *hidden = backslash_hide(text, !is_json);
    bool built = build(&builder, &parser, hidden);
    yaml_parser_delete(&parser);
    string_set_free(&builder.anchor_names);
    free(builder.anchors.items);
    return built ? builder.root : NULL;
}

struct element *document_read_yaml(struct document *document, const char *text)
{
    return document_parse(document, text, false);
}
