#!/bin/sh
# Installs Tenure, and uses it from outside the checkout as a runtime's author would.
# Usage: check.sh BUILD-DIRECTORY TARBALL CLANG CLANG++
# shellcheck disable=SC2046,SC2086 # The words of flags are meant to split.
set -eu
checkout=$PWD build=$1 tarball=$PWD/$2 clang=$3 clangxx=$4
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 1' INT TERM
cd "$scratch"
unset MAKEFLAGS MAKELEVEL TENURE_OPTIONS LD_LIBRARY_PATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH

strict='-O2 -fstrict-aliasing -Wall -Wextra -Wpedantic -Werror'
cxx='-std=c++20 -Wno-missing-field-initializers' # C's {0} is no fault.
checks=0

# check DESCRIPTION COMMAND...: shows the command's output only if it fails.
check() {
    description=$1
    shift
    set +e
    (set -e; "$@") >log 2>&1
    status=$?
    set -e
    if [ $status != 0 ]; then
        cat log
        echo "FAILED (status $status): $description"
        exit 1
    fi
    checks=$((checks + 1))
}

make_here() {
    make -C "$checkout" BUILD="$build" LDCONFIG=true "$@"
}

use_prefix() {
    prefix=$1
    export PKG_CONFIG_PATH="$prefix/lib/pkgconfig"
}

# expect_linkage PROGRAM shared|static|fully-static
expect_linkage() {
    case $(readelf -d "$1") in
    *NEEDED*libtenure.so.[0-9]*) linkage=shared ;;
    *NEEDED*) linkage=static ;;
    *) linkage=fully-static ;;
    esac
    echo "$1: expected $2 linkage, found $linkage"
    [ $linkage = "$2" ]
}

# link 'PKG-CONFIG ARGUMENTS' COMPILER ARGUMENT...
link() {
    package=$1 compiler=$2
    shift 2
    $compiler $strict "$@" -o program $(pkg-config --cflags --libs $package)
    case "$package $*" in
    *' -static '*) expect_linkage program fully-static ;;
    tenure-static*) expect_linkage program static ;;
    *) expect_linkage program shared ;;
    esac
}

# The example must print the same however it is built.
expect_example_output() {
    "$1" >printed
    [ -s printed ]
    [ -f expected ] || cp printed expected
    diff expected printed
}

run_example() {
    link "$@"
    expect_example_output ./program
}

run_cpp_example() {
    link "$@" "$checkout/doc/examples/objects.cc"
    ./program | diff "$checkout/doc/examples/objects.out" -
}

# The README's commands that build and run the example, exactly as it gives them.
run_readme_commands() {
    grep -E '^cc example\.c |\./example$' "$checkout/README.md" >commands
    [ "$(wc -l <commands)" -ge 2 ]
    sh -e commands
    expect_example_output ./example
}

run_cmake_project() {
    rm -rf cmake-build
    cmake -S "$checkout/test/install/cmake" -B cmake-build -DCMAKE_PREFIX_PATH="$prefix" \
        -DEXAMPLE="$scratch/example.c"
    cmake --build cmake-build
    for name in package-shared package-static package-fully-static pkgconfig-shared \
        pkgconfig-static; do
        expect_linkage cmake-build/$name ${name#*-}
        expect_example_output cmake-build/$name
    done
}

run_static_unwinder() {
    link tenure-static "$1" -static "$checkout/test/install/static.cc" \
        "$checkout/test/install/plugin.cc"
    ./program
}

# The checks that every installation gets, whatever it was built from.
check_consumers() {
    use_prefix "$scratch/$1"
    check "$1: the README's commands" run_readme_commands
    check "$1: CMake" run_cmake_project
    check "$1: -static" run_example tenure-static cc -static example.c
    check "$1: -static, pkg-config --static" run_example '--static tenure' cc -static example.c
}

run_host() {
    link "$1" gcc -Wl,--as-needed -std=c11 -D_GNU_SOURCE "$checkout/test/install/host.c"
    ./program ./plugin.so
}

run_roots() {
    link tenure "$@" $cxx -Wshadow "$checkout/test/install/roots.cc"
    ./program
}

run_loader() {
    gcc -std=c11 $strict "$checkout/test/install/loader.c" $(pkg-config --cflags tenure) -o loader
    env -i ./loader "$prefix/lib/libtenure.so"
}

# The library must export all that the headers declare, and nothing that is not named tn_*.
exports_the_interface() {
    nm --extern-only --defined-only "$@" | awk 'NF == 3 { print $3 }' | sort >exported
    echo '#include <tenure.h>' | gcc -E -P -DTN_NO_INLINE $(pkg-config --cflags tenure) - |
        tr '\n' ' ' | sed 's/__attribute__((\w*))//g' |
        grep -oE 'visibility\("default"\)\)\) [^(]*' | grep -oE 'tn_\w+$' |
        sort -u | diff - exported
}

programs_have_help_and_pages() {
    for program in "$prefix"/bin/*; do
        "$program" --help | grep -qi usage
        ls "$prefix/share/man/man1/${program##*/}.1"
    done
}

stages_and_uninstalls() {
    make_here install DESTDIR="$scratch/a stage" PREFIX=/opt/tenure
    grep -x prefix=/opt/tenure "a stage/opt/tenure/lib/pkgconfig/tenure.pc"
    make_here uninstall DESTDIR="$scratch/a stage" PREFIX=/opt/tenure
    [ -z "$(find "a stage" ! -type d)" ]
}

list_files() {
    (cd "$1" && find . ! -type d | sort)
}

# These builds are unoptimized, to save time: they test whether the source is complete.
installs_from_the_tarball() {
    tar -xzf "$tarball"
    make -C tenure-* -j"$(nproc)" install PREFIX="$scratch/from-tarball" CFLAGS=-O0 LDCONFIG=true
    list_files from-checkout >files
    list_files from-tarball | diff files -
}

# The clone gets the uncommitted changes to tracked files too. The tools' dependencies are hidden.
installs_the_library_from_a_clone() {
    git clone -q "$checkout" clone
    git -C "$checkout" diff --binary HEAD | git -C clone apply --allow-empty
    set -- env PKG_CONFIG_LIBDIR=/nonexistent make -C clone -j"$(nproc)" CFLAGS=-O0 LDCONFIG=true \
        CHART_JS=/nonexistent/chart.js JAVAC=/nonexistent/javac PREFIX="$scratch/from-clone"
    "$@" install-library
    list_files from-checkout | grep -E '^\./(include|lib)/' >files
    list_files from-clone | diff files -
    "$@" build/tenure-report 2>&1 | grep 'The tools need .*make install-library'
    "$@" --dry-run setup all 2>errors >/dev/null
    diff /dev/null errors
}

rejects_an_old_compiler() {
    make_here CC='gcc -U__GNUC__ -D__GNUC__=12' BUILD="$scratch/old" -j2 -s >output 2>&1 && return 1
    cat output
    [ "$(wc -l <output)" = 1 ]
    grep -q 'needs GCC 16 or Clang 22' output
}

awk '/^```c$/ { inside = 1; next } inside && /^```/ { exit } inside' "$checkout/README.md" >example.c

check 'make install' make_here install PREFIX="$scratch/from-checkout"
check_consumers from-checkout
for package in tenure tenure-static; do
    for compiler in g++ "$clangxx"; do
        check "the C++ example: $compiler, $package" run_cpp_example $package $compiler
    done
    for compiler in 'gcc -std=c11 example.c' "$clang -std=c11 example.c"; do
        check "the README's example: $compiler, $package" run_example $package $compiler
    done
done
check "the README's example, with no inline code" run_example tenure gcc -DTN_NO_INLINE example.c

for compiler in g++ "$clangxx"; do
    check "unwinding in a -static program: $compiler" run_static_unwinder $compiler
    for mode in -UTN_USE_HANDLES -DTN_USE_HANDLES; do
        check "local roots in C++: $compiler $mode" run_roots $compiler $mode
    done
done

check 'the shared exports' exports_the_interface --dynamic "$prefix/lib/libtenure.so"
check 'the static exports' exports_the_interface "$prefix/lib/libtenure.a"
check 'dlopen with no environment' run_loader

check 'the C++ plug-in' g++ $strict -shared -fPIC "$checkout/test/install/plugin.cc" -o plugin.so
for package in tenure tenure-static; do
    check "the host keeps its malloc and unwinder: $package" run_host $package
done

check 'help and man pages' programs_have_help_and_pages
check 'DESTDIR and make uninstall' stages_and_uninstalls
check 'an old compiler' rejects_an_old_compiler
check 'the tarball' installs_from_the_tarball
check_consumers from-tarball
if [ -e "$checkout/.git" ]; then
    check 'a clone' installs_the_library_from_a_clone
    check_consumers from-clone
else
    echo 'Installation: skipped the clone, since this is no Git checkout'
fi

echo "Installation: $checks checks passed"
