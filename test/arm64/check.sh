#!/bin/sh
# Runs every workload natively ($1) and under qemu-user (the other arguments), and compares checksums.
# qemu-user keeps the host's memory ordering, so this says nothing about arm64's.
set -eu
native=$1
shift
workloads='--json --scale 0.02 --threads 3 -Xmx6m -XX:ParallelGCThreads=2 all'

checksums() {
    results=$("$@" $workloads) && echo "$results" | grep -o '"checksum": *"[^"]*"'
}

for flags in '--variant direct' '--variant handles' '--variant scanned' '--variant tagged' -Xmn512k; do
    expected=$(checksums "$native" $flags)
    actual=$(checksums "$@" $flags)
    if [ "$actual" != "$expected" ]; then
        printf '%s, %s: expected\n%s\nbut got\n%s\n' "$1" "$flags" "$expected" "$actual" >&2
        exit 1
    fi
    echo "$1, $flags: $(echo "$actual" | wc -l) checksums agree"
done
