/* tenure-step: reads the command line, and runs a class's main method. */
#include "vm.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_STACK_SIZE = 1 << 20, MAX_STACK_SIZE = 1 << 30 };

static const char usage[] =
    "Usage: tenure-step [OPTION]... [HEAP FLAG]... [-cp PATH] CLASS [ARGUMENT]...\n"
    "Runs class files from `javac --release 8` on a Tenure heap.\n"
    "\n"
    "  -cp PATH          directories of classes, separated by colons (default: .)\n"
    "  -Xss<size>        each thread's Java stack, from 16k to 1g (default: 1m)\n"
    "  -XX:+UseHandles   references are handles, not addresses\n"
    "  --trace           print each step: program counter, instruction, locals, operands\n"
    "  --step            the same, one step at a time; type help at the prompt\n"
    "  --library         make those two follow the class library's steps too\n"
    "  --help-flags      list the heap's flags\n"
    "  --help, --version\n"
    "\n"
    "Any other flag, or @file of flags, goes to the heap: -Xmx20m, -Xlog:gc, -XX:+StressGC...\n";

static bool is(const char *argument, const char *option)
{
    return strcmp(argument, option) == 0;
}

/* Exits if `option` only asks for information. */
static void answer_question(const char *option)
{
    if (is(option, "--help") || is(option, "-help") || is(option, "-h"))
        fputs(usage, stdout);
    else if (is(option, "--help-flags"))
        tn_flags_help(stdout);
    else if (is(option, "--version") || is(option, "-version"))
        puts("tenure-step " TN_VERSION);
    else
        return;
    exit(EXIT_SUCCESS);
}

/* The stepper implements two of the flags itself. Returns the number of arguments consumed. */
static size_t read_heap_flag(char **arguments, vm_options *options, FILE *heap_flags)
{
    tn_flag_argument flag;
    tn_error error;
    if (!tn_flag_parse_argument(arguments, &flag, &error))
        die("%s", error.message);
    if (is(flag.name, "ThreadStackSize")) {
        options->stack_size = flag.value ? flag.value : DEFAULT_STACK_SIZE;
        if (options->stack_size < MIN_STACK_SIZE || options->stack_size > MAX_STACK_SIZE)
            die("Invalid thread stack size: %s (it must be from 16k to 1g)", flag.text);
    } else if (is(flag.name, "UseHandles")) {
        options->mode = flag.value ? TN_HANDLE_REFERENCES : TN_DIRECT_REFERENCES;
    } else {
        fprintf(heap_flags, "%s ", flag.text);
    }
    return flag.argument_count;
}

/* Returns what is left: the class, then its arguments. */
static char **read_options(char **next, vm_options *options, FILE *heap_flags)
{
    for (; *next && (**next == '-' || **next == '@'); next++) {
        const char *option = *next;
        answer_question(option);
        if (is(option, "-cp") || is(option, "-classpath") || is(option, "--class-path")) {
            options->class_path = *++next;
            if (!options->class_path)
                die("%s needs a directory", option);
        } else if (is(option, "--trace") || is(option, "--step")) {
            options->on_step = is(option, "--trace") ? trace_step : interactive_step;
        } else if (is(option, "--library")) {
            options->step_into_library = true;
        } else if (is(option, "-jar")) {
            die("jar files are not supported: unpack it with `jar xf`, and give -cp the directory");
        } else {
            next += read_heap_flag(next, options, heap_flags) - 1;
        }
    }
    return next;
}

static java_class *load_main_class(java_thread *thread, const char *typed)
{
    char name[MAX_CLASS_NAME + 2] = "";
    for (size_t i = 0; typed[i] && i <= MAX_CLASS_NAME; i++)
        name[i] = (char)(typed[i] == '.' ? '/' : typed[i]);
    java_class *cls = find_built_in_class(thread, name);
    if (cls)
        return cls;
    const char *suffix = strrchr(typed, '.');
    if (suffix && (is(suffix, ".class") || is(suffix, ".java")))
        die("%s is a file: name the class, and give -cp the directory of its class file", typed);
    die("could not find the main class %s in %s%s", typed, vm.options.class_path,
        strstr(vm.options.class_path, ".jar") ? " (jar files are not supported)" : "");
}

static void run_main(java_thread *thread, void *command)
{
    char **words = command;
    java_class *cls = load_main_class(thread, *words++);
    const java_method *method = find_method(cls, "main", "([Ljava/lang/String;)V");
    if (!method || !(method->member.flags & ACC_STATIC))
        die("%s has no method static void main(String[])", dotted(cls->name).text);
    initialise_class(thread, cls);

    int64_t count = 0;
    while (words[count])
        count++;
    void *strings =
        new_array(thread, array_class_of(thread, TYPE_REFERENCE, vm.string_class), count);
    tn_root_push(thread->heap, &strings);
    for (size_t i = 0; words[i]; i++) {
        void *string = new_string(thread, words[i]);
        set_element(thread, strings, i, string);
    }
    tn_root_pop(thread->heap, 1);
    call_method(thread, method, &(slot){(slot)strings});
}

int main(int argc, char **argv)
{
    vm_options options = {.class_path = ".", .stack_size = DEFAULT_STACK_SIZE};
    char *heap_flags = NULL;
    size_t length;
    FILE *stream = open_memstream(&heap_flags, &length);
    char **command = stream ? read_options(argv + (argc > 0), &options, stream) : NULL;
    if (!stream || fclose(stream) != 0)
        die("out of memory");
    options.heap_flags = heap_flags;
    setvbuf(stderr, NULL, _IOLBF, 0);

    java_thread *thread = start_vm(&options);
    free(heap_flags);
    if (!*command)
        die("name a class to run; try --help");
    bool succeeded = run_thread(thread, run_main, command);
    exit_vm(thread, succeeded ? EXIT_SUCCESS : EXIT_FAILURE);
}
