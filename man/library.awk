# Makes ergon(3) of the public header: its first comment, and each type and call with the comment above it.
# Each call also gets a page that leads there.

function squeeze(text) {
    gsub(/[ \t]+/, " ", text)
    sub(/^ /, "", text)
    sub(/ $/, "", text)
    return text
}

function add(declaration) {
    declarations[++count] = declaration
    comments[count] = comment
    comment = ""
}

in_comment || /^\/\*/ {
    text = $0
    in_comment = !sub(/ *\*\/.*/, "", text)
    comment = sub(/^\/\* ?/, "", text) ? text : comment " " substr(text, 4)
    if (!in_comment && introduction == "")
        introduction = substr(comment, index(comment, ".") + 1)
    next
}

/^ERGON_API / || pending != "" {
    pending = pending " " $0
    if (!/;/)
        next
    sub(/ERGON_API /, "", pending)
    sub(/;.*/, ";", pending)
    add(squeeze(pending))
    if (match(pending, /[a-z_0-9]+\(/))
        calls[++call_count] = substr(pending, RSTART, RLENGTH - 1)
    pending = ""
    next
}

/^typedef .*;/ {
    add($0)
    next
}

# A macro that stands for a statement is for users, if it has a comment.
/^#define ERGON_[A-Z_]+\(/ && comment != "" {
    add(substr($0, 9, index($0, ")") - 8))
    next
}

{ comment = "" }

END {
    names = "ergon"
    for (i = 1; i <= call_count; i++)
        names = names ", " calls[i]
    begin_page("ergon", 3, names, "mark units of work for ergon to measure")
    put(".SH SYNOPSIS")
    put(".B #include <ergon/ergon.h>")
    put(".PP")
    put("Compile and link with the flags that")
    put(".B pkg\\-config \\-\\-cflags \\-\\-libs ergon")
    put("prints.")
    put(".SH DESCRIPTION")
    prose(introduction)
    for (i = 1; i <= count; i++) {
        put(i > 1 && comments[i] == "" ? ".TQ" : ".TP")
        put("\\fB" escape(declarations[i]) "\\fR")
        shared = comments[i] == "" ? shared : comments[i]
        if (i == count || comments[i + 1] != "")
            prose(shared)
    }
    append_file(source "/library.roff")
    put(".SH SEE ALSO")
    put(".BR ergon (1),")
    put(".BR ergon\\-run (1)")
    for (i = 1; i <= call_count; i++) {
        link = directory "/man3/" calls[i] ".3"
        print ".so man3/ergon.3" > link
        close(link)
    }
}
