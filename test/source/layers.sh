#!/bin/sh
# Checks the rules of doc/architecture.md for the layers of lib/.
set -eu
layers='os flags object space thread gc plan runtime observe'

# list_violations DIRECTORY: prints a line for each violation under it.
list_violations() {
    (cd "$1" && find . -name '*.[ch]' -exec awk -v layers="$layers" '
        function report(message) { print "lib" substr(FILENAME, 2) ":" FNR ": " message }
        BEGIN { for (i = split(layers, names); i > 0; i--) rank[names[i]] = i }
        FNR == 1 {
            split(FILENAME, path, "/")
            layer = path[2]
            if (!(layer in rank))
                report("is in no layer")
        }
        /^# *include *"/ {
            split($0, quoted, "\"")
            if (split(quoted[2], target, "/") < 2 || !(target[1] in rank) || quoted[2] ~ /\.\./)
                report("includes " quoted[2] " without naming its layer")
            else if ((layer in rank) && rank[target[1]] > rank[layer])
                report("includes " quoted[2] " from a higher layer")
        }
        /(\.|->)adaptive([^A-Za-z0-9_]|$)/ && layer !~ /^(plan|flags|observe)$/ {
            report("reads options.adaptive, which only plan/, flags/ and observe/ may do")
        }
    ' {} +)
}

# The checker must report each seeded violation, and no other line.
seeded=$(mktemp -d)
trap 'rm -rf "$seeded"' EXIT
mkdir "$seeded/gc" "$seeded/plan" "$seeded/misc"
printf '#include "%s"\n' os/a.h gc/a.h plan/a.h a.h os/../plan/a.h >"$seeded/gc/a.c"
printf '%s\n' options.adaptive 'options->adaptive;' |
    tee "$seeded/plan/b.c" >"$seeded/gc/b.c"
echo >"$seeded/misc/a.c"
reported=$(list_violations "$seeded" | cut -d ' ' -f 1 | sort | xargs)
expected='lib/gc/a.c:3: lib/gc/a.c:4: lib/gc/a.c:5: lib/gc/b.c:1: lib/gc/b.c:2: lib/misc/a.c:1:'
if [ "$reported" != "$expected" ]; then
    echo "layers.sh: seeded violations: expected '$expected', but reported '$reported'" >&2
    exit 1
fi

if list_violations lib | sort | grep . >&2; then
    echo "Each layer includes only those to its left: $layers" >&2
    exit 1
fi
