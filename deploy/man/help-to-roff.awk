# Turns the output of one --help into a manual page. Takes the variables name, summary and version.

function escaped(text,    result, i, character) {
    for (i = 1; i <= length(text); i++) {
        character = substr(text, i, 1)
        if (character == "\\")
            character = "\\e"
        else if (character == "-")
            character = "\\-"
        else if (character == "'")
            character = "\\(aq"
        result = result character
    }
    return "\\&" result
}

function end_examples() {
    if (section == "Examples:")
        print ".fi"
}

NR == 1 {
    print ".TH " toupper(name) " 1 \"\" \"" version "\" \"hitmap manual\""
    print ".ad l"
    print ".nh"
    print ".SH NAME"
    print name " \\- " escaped(summary)
    print ".SH SYNOPSIS"
    print escaped(substr($0, length("Usage: ") + 1))
    print ".SH DESCRIPTION"
    next
}

/^$/ {
    follows_blank = 1
    next
}

/^See 'hitmap / {
    next
}

follows_blank && /^[A-Z][^.]*:$/ {
    end_examples()
    section = $0
    follows_blank = 0
    print ".SH " toupper(substr($0, 1, length($0) - 1))
    if (section == "Examples:")
        print ".nf"
    next
}

follows_blank {
    follows_blank = 0
    if (NR > 3)
        print ".PP"
}

section == "Commands:" {
    print ".TP"
    print ".BR " name "-" $1 " (1)"
    sub(/^ +[^ ]+/, "")
}

/^  (-., |    )--/ {
    sub(/^ +/, "")
    gap = index($0, "  ")
    print ".TP"
    print "\\fB" escaped(gap ? substr($0, 1, gap - 1) : $0) "\\fR"
    if (!gap)
        next
    $0 = substr($0, gap)
}

# An indented line of the description is a list or a table, and keeps to itself.
section == "" && /^ / {
    print escaped($0)
    print ".br"
    next
}

{
    sub(/^ +/, "")
    print escaped($0)
}

END {
    end_examples()
}
