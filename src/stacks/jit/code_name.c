#include "stacks/jit/code_name.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* Cuts :NUMBER off the end. */
static bool cut_number(char *text, uint32_t *number)
{
    char *colon = strrchr(text, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
        return false;
    *number = (uint32_t)strtoul(colon + 1, NULL, 10);
    *colon = '\0';
    return true;
}

/* Both a function's name and a path may have spaces. */
static char *find_v8_source(char *text)
{
    char *path = strstr(text, " /");
    char *url = strstr(text, " file:");
    return url ? url : path ? path : strrchr(text, ' ');
}

/* KIND:[TIER]FUNCTION FILE:LINE:COLUMN */
static bool parse_v8(struct code_name *name)
{
    static const char *const kinds[] = {
        "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:"};
    char *text = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
        if (text_starts_with(name->text, kinds[i]))
            text = name->text + strlen(kinds[i]);
    if (!text || *text == ':')
        return false;
    struct stack_frame *frame = &name->frame;
    text += strspn(text, "~^+*'");
    frame->function = text;
    char *source = find_v8_source(text);
    if (source && (cut_number(source, &frame->line) || !source[1] || source == text)) {
        cut_number(source, &frame->line);
        *source++ = '\0';
        frame->file = text_starts_with(source, "file://") ? source + strlen("file://") : source;
    }
    if (!*text) {
        const char *file = frame->file ? frame->file : "";
        const char *slash = strrchr(file, '/');
        snprintf(name->made, sizeof name->made, *file ? "(anonymous %s:%u)" : "(anonymous)",
                 slash ? slash + 1 : file, frame->line);
        frame->function = name->made;
    }
    return true;
}

void java_name_tidy(char *text)
{
    char *out = text;
    for (const char *in = text; *in;) {
        if (strchr("/+.", *in) && text_starts_with(in + 1, "0x") && isxdigit((unsigned char)in[3]))
            in += 3 + strspn(in + 3, "0123456789abcdef");
        else
            *out++ = (char)(*in++ == '/' ? '.' : in[-1]);
    }
    *out = '\0';
}

/* The JVM writes `int a.B.f(long)`. Agents write `La/B;f(J)I` or `La/B;::f`. */
static void parse_java(struct code_name *name)
{
    char *text = name->text;
    char *arguments = strchr(text, '(');
    char *semicolon = strchr(text, ';');
    if (text[0] == 'L' && semicolon && (!arguments || semicolon < arguments)) {
        const char *method = semicolon + 1 + strspn(semicolon + 1, ":");
        snprintf(name->made, sizeof name->made, "%.*s.%.*s", (int)(semicolon - text - 1), text + 1,
                 (int)strcspn(method, "("), method);
        java_name_tidy(name->made);
        name->frame.function = name->made;
    } else if (arguments && arguments > text && arguments[-1] != ' ' &&
               memchr(text, '.', (size_t)(arguments - text))) {
        *arguments = '\0';
        char *space = strrchr(text, ' ');
        text = space ? space + 1 : text;
        java_name_tidy(text);
        name->frame.function = text;
    }
}

void code_name_parse(struct code_name *name, bool is_java)
{
    name->frame = (struct stack_frame){.kind = FRAME_GENERATED, .function = name->text};
    if (is_java)
        parse_java(name);
    else
        parse_v8(name);
}
