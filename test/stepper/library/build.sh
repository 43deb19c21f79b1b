#!/bin/sh
# Compiles the class library into the directory $1, and prints its class files as C, so that
# tenure-step carries its library wherever it is installed.
set -eu
here=$(dirname "$0") out=$1
rm -rf "$out"
mkdir -p "$out/source"

grep '^java' "$here/throwables.txt" | while read -r full super; do
    name=${full##*.}
    cat >"$out/source/$name.java" <<END
package ${full%.*};
public class $name extends $super {
    public $name() {}
    public $name(String message) { super(message); }
    public $name(String message, Throwable cause) { super(message, cause); }
    public $name(Throwable cause) { super(cause); }
}
END
done
find "$here" "$out/source" -name '*.java' -exec ${JAVAC:-javac} -source 8 -target 8 \
    -Xlint:-options -XDsuppressNotes -bootclasspath "$out" -d "$out" {} +

cd "$out"
echo '#include "stepper/class.h"'
echo 'const library_class library_classes[] = {'
find . -name '*.class' | LC_ALL=C sort | while read -r file; do
    name=${file#./}
    echo "{\"${name%.class}\", (const uint8_t[]){"
    od -An -v -tu1 "$file" | sed 's/[0-9][0-9]*/&,/g'
    echo "}, $(wc -c <"$file")},"
done
echo '{0}};'
