#!/bin/sh
# Compiles the public headers as the oldest and the newest C and C++, with every warning an error.
# Usage: headers.sh CC CXX CLANG CLANG++
# shellcheck disable=SC2086 # Compiler commands and flags are meant to split into words.
set -eu
cc=$1 cxx=$2 clang=$3 clangxx=$4
flags='-Iinclude -fsyntax-only -Wall -Wextra -Wshadow -Wundef -pedantic-errors -Werror'
count=0

# compile_source COMPILER SOURCE-TEXT
compile_source() {
    printf '%s\n' "$2" | $1 $flags -
}

expect_accepted() {
    compile_source "$@" || { echo "FAILED: $1" >&2; exit 1; }
    count=$((count + 1))
}

# expect_rejected DECLARATIONS MESSAGE: a misuse of <tenure.hpp> must be a compile error.
expect_rejected() {
    source="#include <tenure.hpp>
        struct a { tenure::ref<a> next; }; tn_thread *thread; $1"
    compile_source "$cxx -x c++ -std=c++11" "$source" 2>&1 | grep -q "$2" ||
        { echo "FAILED: expected the error '$2' for: $1" >&2; exit 1; }
    count=$((count + 1))
}

# A macro is only checked where it is expanded.
c_source='#include <tenure.h>
    struct node { void *next; };
    extern const tn_field next_field;
    const tn_field next_field = TN_FIELD(struct node, next, TN_REF);
    void use_roots(tn_thread *thread, void *reference, tn_value value)
    {
        TN_ROOT(thread, reference); TN_ROOT_VALUE(thread, value); TN_ROOT_SCOPE(thread);
    }'

for mode in -UTN_USE_HANDLES -DTN_USE_HANDLES -DTN_NO_INLINE; do
    for compiler in "$cc" "$clang"; do
        expect_accepted "$compiler $mode -x c -std=c11" "$c_source"
        expect_accepted "$compiler $mode -x c -std=c23" "$c_source"
    done
    for compiler in "$cxx" "$clangxx"; do
        expect_accepted "$compiler $mode -x c++ -std=c++11" "$c_source"
        expect_accepted "$compiler $mode -x c++ -std=c++26" "$c_source"
    done
done

# test/cpp/ covers <tenure.hpp> in the other configurations.
for compiler in "$cxx" "$clangxx"; do
    expect_accepted "$compiler -x c++ -std=c++11 -DTN_NO_INLINE -fno-exceptions -fno-rtti" \
        '#include <tenure.hpp>
        void block(tn_thread *thread) { tenure::run_blocked(thread, [] {}); }'
done
expect_rejected 'struct b { uint64_t word; }; tenure::field<b> f("word", &b::word);' 'give TN_VALUE'
expect_rejected 'struct b { a *raw; }; tenure::field<b> f("raw", &b::raw);' 'give it explicitly'
expect_rejected 'struct b : virtual a {}; tenure::ref<a> r = tenure::ref<b>();' 'virtual base'
expect_rejected 'tenure::root<a> first(thread), second(first);' 'deleted'
expect_rejected 'void *r = new tenure::root<a>(thread);' 'deleted'

echo "Public headers: $count compilations passed"
