# Makes ergon(1), and a page for each subcommand, of what `ergon --help` and then each `ergon help COMMAND`
# print. A file NAME.roff in `source` adds sections to the page NAME.

function end_item() {
    prose(item)
    item = ""
}

function end_page(    i) {
    if (name == "")
        return
    put(".EE")
    append_file(source "/" name ".roff")
    put(".SH SEE ALSO")
    for (i = 1; name == "ergon" && i <= command_count; i++)
        put(".BR ergon\\-" commands[i] " (1),")
    put(name == "ergon" ? ".BR ergon (3)" : ".BR ergon (1)")
}

/^Usage: ergon / {
    end_page()
    command = $3 in summaries ? "ergon " $3 : "ergon"
    name = $3 in summaries ? "ergon-" $3 : "ergon"
    begin_page(name, 1, name, $3 in summaries ? summaries[$3] : "tell what each unit of work cost")
    put(".SH SYNOPSIS")
    put(".B " command)
    put(escape(substr($0, length("Usage: " command " ") + 1)))
    put(".SH DESCRIPTION")
    section = "Description:"
    next
}

/^[A-Z][a-z]*:$/ {
    end_item()
    section = $0
    put(".SH " toupper(substr($0, 1, length($0) - 1)))
    if (section == "Examples:")
        put(".EX")
    next
}

NF == 0 { next }

section == "Examples:" {
    put_text(escape(substr($0, 3)))
    next
}

section == "Commands:" {
    commands[++command_count] = $1
    summaries[$1] = substr($0, index($0, $1) + length($1))
    sub(/^ +/, "", summaries[$1])
    put(".TP")
    put(".BR ergon\\-" $1 " (1)")
    prose(summaries[$1])
    next
}

section == "Options:" && match($0, /^  (-., |    )--[^ ]+( [^ ]+)?/) {
    text = substr($0, RLENGTH + 1)
    count = split(substr($0, 1, RLENGTH), words, " ")
    end_item()
    head = ""
    for (i = 1; i <= count; i++)
        head = head (i > 1 ? " " : "") (words[i] ~ /^-/ ? "\\fB" : "\\fI") escape(words[i]) "\\fR"
    if (sub(/\[=/, "\\fR[=\\fI", head))
        sub(/\]\\fR$/, "\\fR]", head)
    put(".TP")
    put(head)
    item = text
    next
}

# A choice with a line of its own keeps it.
section == "Options:" && $1 ~ /^[a-z-]+:$/ {
    end_item()
    put(".br")
}

{ item = item " " $0 }

END { end_page() }
