#include "stacks/symbols/function_name.h"

#include <ctype.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include "base/containers/heap.h"
#include "base/text/demangle.h"

#define NAME_WANTED_MAX 160
#define NAME_SHOWN_MAX 1024

static bool is_in_word(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

/* Returns the end of a word such as `operator<<` that starts at `at`; or `at`, if there is none. */
static const char *skip_operator(const char *name, const char *at)
{
    if (*at != 'o' || !text_starts_with(at, "operator") || (at > name && is_in_word(at[-1])))
        return at;
    at += strlen("operator");
    return text_starts_with(at, "()") ? at + 2 : at + strspn(at, "<>=-*");
}

static void drop_parameters(char *name)
{
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &"};
    char *out = name;
    for (const char *at = name; *at;) {
        size_t length = (size_t)(skip_operator(name, at) - at);
        /* Other parentheses follow a space or begin a name, as in (anonymous namespace). */
        if (*at != '(' || out == name || strchr(" :<(,&*", out[-1])) {
            length = max_u64(length, 1);
            out = (char *)memmove(out, at, length) + length;
            at += length;
            continue;
        }
        int depth = 0;
        do
            depth += (*at == '(') - (*at == ')');
        while (*++at && depth);
        for (size_t i = 0; i < ARRAY_SIZE(qualifiers); i++)
            at += text_starts_with(at, qualifiers[i]) ? strlen(qualifiers[i]) : 0;
    }
    *out = '\0';
}

/* Writes `name` with only so many `levels` of template arguments, and <...> for deeper ones. */
static void keep_levels(char *out, const char *name, int levels)
{
    /* Rust's <Type as Trait>::method has its own name in the brackets. */
    levels += name[0] == '<' && !levels;
    int depth = 0;
    for (const char *at = name; *at;) {
        const char *end = skip_operator(name, at);
        end = end > at ? end : at + (at[0] == '-' && at[1] == '>' ? 2 : 1);
        depth -= *at == '>' && depth;
        if (depth <= levels)
            out = mempcpy(out, at, (size_t)(end - at));
        if (*at == '<' && depth++ == levels)
            out = stpcpy(out, "...");
        at = end;
    }
    *out = '\0';
}

/* Returns, for free(), the last word of the function that defines the first lambda in a name; or NULL. */
static char *lambda_owner(const char *name)
{
    static const char *const marks[] = {"::{lambda", "::'lambda", "::<lambda", "::{closure"};
    const char *end = NULL;
    for (size_t i = 0; !end && i < ARRAY_SIZE(marks); i++)
        end = strstr(name, marks[i]);
    for (int depth = 0; end && end > name && (depth || end[-1] == '>'); end--)
        depth += (end[-1] == '>') - (end[-1] == '<');
    const char *start = end;
    while (start && start > name && is_in_word(start[-1]))
        start--;
    return start == end ? NULL : heap_copy(start, (size_t)(end - start));
}

/* Frees `name`, and returns its replacement. */
static char *shorten(char *name)
{
    if (strlen(name) <= NAME_WANTED_MAX)
        return name;
    AUTO_FREE char *out = heap_zeroed(strlen(name) + 1, sizeof "...");
    int levels = 4;
    do
        keep_levels(out, name, levels);
    while (levels-- && strlen(out) > NAME_WANTED_MAX);
    char *shown = heap_copy(out, NAME_SHOWN_MAX);
    /* Often that is all that tells one wrapper from another, such as PyTorch's loop around each kernel. */
    AUTO_FREE char *owner = lambda_owner(name);
    if (owner && !strstr(shown, owner))
        heap_append_format(&shown, " ", "[for %.100s]", owner);
    free(name);
    return shown;
}

#ifdef ERGON_HAS_LIBIBERTY
#define HAVE_DECL_BASENAME 1
#include <demangle.h>

/* Its tables are on the stack, and at worst grow with the square of this. */
#define MANGLED_MAX 8192

struct demangling {
    const char *mangled;
    bool is_done;
    jmp_buf is_full;
    size_t length;
    char text[1 << 16];
};

/* References to earlier parts can make a name grow exponentially, so this ends the work. */
static void append(const char *text, size_t length, void *context)
{
    struct demangling *work = context;
    if (length >= sizeof work->text - work->length)
        longjmp(work->is_full, 1);
    memcpy(work->text + work->length, text, length);
    work->length += length;
}

static void run_demangler(void *context)
{
    struct demangling *work = context;
    work->is_done = true;
    if (setjmp(work->is_full))
        return;
    /* Rust's older names are valid C++ ones too. */
    work->length = 0;
    if (rust_demangle_callback(work->mangled, 0, append, work))
        return;
    work->length = 0;
    work->is_done = cplus_demangle_v3_callback(work->mangled, DMGL_NO_RECURSE_LIMIT, append, work);
}

static char *demangle_with_libiberty(const char *mangled)
{
    AUTO_FREE struct demangling *work = heap_checked(malloc(sizeof *work));
    work->mangled = mangled;
    work->is_done = false;
    if (strlen(mangled) <= DEMANGLE_GCC_MAX)
        run_demangler(work);
    else if (strlen(mangled) <= MANGLED_MAX)
        demangle_on_large_stack(work, run_demangler, mangled);
    return work->is_done ? heap_copy(work->text, work->length) : NULL;
}
#else
#define demangle_with_libiberty(mangled) NULL
#endif

/* LLVM's reads the lambdas of PyTorch's kernels, which libiberty cannot. A C++ runtime always gives the
 * return type, and takes a Rust name's hash for a part of it. */
static char *demangle_with_runtime(const char *mangled)
{
    AUTO_FREE char *name = demangle(mangled, true);
    if (!name)
        return NULL;
    char *hash = strrchr(name, ':');
    if (hash && hash[1] == 'h' && strlen(hash) == 18 && strspn(hash + 2, "0123456789abcdef") == 16)
        hash[-1] = '\0';
    drop_parameters(name);
    const char *start = name;
    int depth = 0;
    for (const char *at = name; *at && (depth || skip_operator(name, at) == at); at++) {
        depth += !!strchr("<({", *at) - !!strchr(">)}", *at);
        start = *at == ' ' && !depth ? at + 1 : start;
    }
    return heap_copy(start, strlen(start));
}

static bool is_number(const char *dot)
{
    size_t length = strspn(++dot, "0123456789");
    return length && length == strcspn(dot, ".");
}

/* Compilers add these to the name of a part or a copy of a function. */
static bool is_clone_word(const char *dot)
{
    static const char *const words[] = {"cold",   "isra",     "constprop",  "part",
                                        "llvm",   "lto_priv", "localalias", "specialized",
                                        "__uniq", "__part",   "warm"};
    size_t length = strcspn(++dot, ".");
    for (size_t i = 0; i < ARRAY_SIZE(words); i++)
        if (length == strlen(words[i]) && text_starts_with(dot, words[i]))
            return true;
    return false;
}

/* A number after a plain or a mangled name only keeps its symbol apart from another's. After a name with
 * dots, it tells one function from the next: solve._omp_fn.1, Clang's .omp_outlined..1, or Go's main.func1.2.
 */
static void drop_clone_suffixes(char *name)
{
    char *end = name + strlen(name);
    for (char *dot; (dot = memrchr(name, '.', (size_t)(end - name))) && dot > name &&
                    (is_clone_word(dot) || is_number(dot));)
        end = dot;
    /* Rust's older names have dots of their own. */
    bool is_mangled = text_starts_with(name, "_ZN") && end[-1] == 'E';
    bool is_numbered = !is_mangled && memchr(name, '.', (size_t)(end - name));
    while (is_numbered && *end && is_number(end))
        end = strchrnul(end + 1, '.');
    *end = '\0';
}

char *function_name_from_source(char *name)
{
    drop_parameters(name);
    return shorten(name);
}

char *function_name(const char *symbol)
{
    AUTO_FREE char *whole = heap_copy(symbol, strcspn(symbol, "@"));
    drop_clone_suffixes(whole);
    const char *region = strstr(whole, "._omp_") ?: strstr(whole, ".omp_");
    AUTO_FREE char *name = heap_copy(whole, region ? (size_t)(region - whole) : SIZE_MAX);
    bool is_mangled = text_starts_with(name, "_Z") || text_starts_with(name, "_R");
    char *readable = is_mangled ? demangle_with_libiberty(name) : NULL;
    if (!readable && !(is_mangled && (readable = demangle_with_runtime(name))))
        return heap_copy(whole, NAME_SHOWN_MAX);
    if (name[1] == 'Z' && !strchr(name, '$'))
        drop_parameters(readable);
    if (region)
        heap_append(&readable, "", region);
    return shorten(readable);
}
