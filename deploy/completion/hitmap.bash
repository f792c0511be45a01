# shellcheck shell=bash
# Bash completion for hitmap. Commands and options are read from --help, so they are never stale.

_hitmap_subcommands() {
    sed -n '/^Commands:/,/^$/s/^  \([a-z0-9]*\) .*/\1/p' <<<"$1"
}

_hitmap_options() {
    sed -n -E -e 's/^  (-., |    )--\[no-\]([a-z0-9-]+).*/--\2 --no-\2/p' \
        -e 's/^  (-., |    )(--[a-z0-9-]+).*/\2/p' <<<"$1"
    echo --help
}

# What --help calls the value of an option, such as FILE; nothing if it takes none.
_hitmap_value_name() {
    [[ $2 =~ ^--?[a-zA-Z0-9-]+$ ]] &&
        sed -n -E "s/^  ($2, --[a-z0-9-]+|(-., |    )$2) ([^ ]+).*/\\3/p" <<<"$1"
}

_hitmap_choices() {
    case $1 in
    fix,--format) echo text json csv html patch ;;
    *,--format) echo text json csv html ;;
    *,--color | *,--stdio-color) echo always never auto ;;
    *,--split-by) echo service ;;
    *,--method) echo auto hardware timer ;;
    *,--since | *,--until) echo now today yesterday ;;
    hunt,--fail-on | hunt,--verdict) echo false-sharing true-sharing mixed single-thread unclear ;;
    *,--fail-on) echo new worse better gone same unknown ;;
    esac
}

_hitmap_offer() {
    mapfile -t COMPREPLY < <(compgen "$@")
}

_hitmap() {
    local program=${COMP_WORDS[0]/#\~/$HOME} word=${COMP_WORDS[COMP_CWORD]}
    local previous=${COMP_WORDS[COMP_CWORD - 1]} command=() help subcommands choices position=1

    COMPREPLY=()
    if [[ ${COMP_WORDS[1]} == help ]] && ((COMP_CWORD > 1)); then
        position=2
    fi
    while help=$("$program" "${command[@]}" --help 2>/dev/null); do
        subcommands=$(_hitmap_subcommands "$help")
        if [[ -z $subcommands ]]; then
            break
        elif ((position == COMP_CWORD)); then
            _hitmap_offer -W "$subcommands" -- "$word"
            return
        fi
        command+=("${COMP_WORDS[position++]}")
    done

    # Bash splits --name=value into three words.
    if [[ $word == = ]]; then
        word=
    elif [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    choices=$(_hitmap_choices "${command[0]},$previous")
    if [[ -n $choices ]]; then
        _hitmap_offer -W "$choices" -- "$word"
    elif [[ $previous == -- ]]; then
        _hitmap_offer -c -- "$word"
    elif [[ $word == -* ]]; then
        _hitmap_offer -W "$(_hitmap_options "$help")" -- "$word"
    else
        compopt -o filenames 2>/dev/null
        case $(_hitmap_value_name "$help" "$previous") in
        DIR) _hitmap_offer -d -- "$word" ;;
        '' | FILE* | SOURCE | RECORDING | PROGRAM) _hitmap_offer -f -- "$word" ;;
        esac
    fi
}

complete -F _hitmap hitmap
