# Completion of ergon in bash 4 or later. The program says what may come next: see src/plan/options/complete.h.
# shellcheck shell=bash

# Removes the quotes and backslashes of a word that may be unfinished, into `plain`. Nothing is evaluated.
_ergon_unquote() {
    local rest=$1 quote='' next
    plain=''
    while [[ $rest ]]; do
        next=${rest:0:1} rest=${rest:1}
        if [[ $next == "$quote" ]]; then
            quote=''
        elif [[ ! $quote && $next == [\"\'] ]]; then
            quote=$next
        elif [[ $next == \\ && $quote != \' ]]; then
            plain+=${rest:0:1} rest=${rest:1}
        else
            plain+=$next
        fi
    done
}

# Fills `words` up to the cursor, joining again what bash has split at = and :, and `starts` with the place of
# each in COMP_WORDS.
_ergon_gather() {
    local line=${COMP_LINE:0:COMP_POINT} i piece
    for ((i = 0; i <= COMP_CWORD; i++)); do
        if ((i == 0)) || [[ $line == [[:space:]]* ]]; then
            words+=('') starts+=("$i")
            line=${line#"${line%%[![:space:]]*}"}
        fi
        piece=${line:0:${#COMP_WORDS[i]}} line=${line:${#COMP_WORDS[i]}}
        words[-1]+=$piece
    done
    for i in "${!words[@]}"; do
        _ergon_unquote "${words[i]}"
        words[i]=$plain
    done
}

# The user's command completes as it would alone, if the package bash-completion is there to arrange that.
_ergon_command() {
    local before=$1 replaced=$2
    if declare -F _comp_command_offset >/dev/null; then
        _comp_command_offset "${starts[-1 - before]}"
    elif declare -F _command_offset >/dev/null; then
        _command_offset "${starts[-1 - before]}"
    elif ((before == 0)); then
        compopt -o filenames
        mapfile -t COMPREPLY < <(compgen -c -- "$replaced")
    else
        compopt -o default
    fi
}

_ergon() {
    local words=() starts=() answer=() plain kind number line
    COMPREPLY=()
    _ergon_gather
    mapfile -t answer < <("${words[0]/#\~\//$HOME/}" --complete "${words[@]:1}" 2>/dev/null)
    read -r kind number <<<"${answer[0]-}"
    case $kind in
    command) _ergon_command "$number" "$2" ;;
    files) compopt -o default ;;
    directories) compopt -o dirnames ;;
    words)
        # bash replaces only $2, which starts after the word's last = or :, or inside its open quote.
        _ergon_unquote "$2"
        for line in "${answer[@]:1}"; do
            line=${words[-1]:0:number}${line%%$'\t'*}
            line=${line:${#words[-1]}-${#plain}}
            [[ ${COMP_LINE:COMP_POINT-${#2}-1:1} == [\"\'] ]] || printf -v line %q "$line"
            COMPREPLY+=("${line//\\,/,}")
        done
        ;;
    esac
}

complete -F _ergon ergon
