# Writing man(7), for commands.awk and library.awk. The caller sets `version`, `date` and `directory`.

function escape(text,    out, i, c) {
    for (i = 1; i <= length(text); i++) {
        c = substr(text, i, 1)
        out = out (c == "\\" ? "\\e" : c == "-" ? "\\-" : c == "'" ? "\\(aq" : c)
    }
    return out
}

function put(line) {
    print line > page
}

function put_text(line) {
    put(line ~ /^\./ ? "\\&" line : line)
}

# Starts each sentence on a line, and keeps lines short, as roff would have it. `Code` is in italics.
function prose(text,    words, count, i, line) {
    text = escape(text)
    while (match(text, /`[^`]*`/))
        text = substr(text, 1, RSTART - 1) "\\fI" substr(text, RSTART + 1, RLENGTH - 2) "\\fR" \
            substr(text, RSTART + RLENGTH)
    count = split(text, words, " ")
    for (i = 1; i <= count; i++) {
        if (line != "" && (length(line words[i]) > 75 || line ~ /[^.]\.$/)) {
            put_text(line)
            line = ""
        }
        line = line (line == "" ? "" : " ") words[i]
    }
    if (line != "")
        put_text(line)
}

function begin_page(name, section, names, summary) {
    close(page)
    page = directory "/man" section "/" name "." section
    put(".TH " toupper(name) " " section " " date " \"ergon " version "\" \"ergon manual\"")
    put(".SH NAME")
    prose(names " - " summary)
}

function append_file(path,    line) {
    while ((getline line < path) > 0)
        put(line)
    close(path)
}
