/* Reads -Xlog:selectors:output:decorators:options, and turns the legacy flags into that form. */
#include "flags/log_config.h"

#include <stdio.h>
#include <string.h>

#include "flags/ascii.h"
#include "flags/parser.h"
#include "os/base.h"
#include "os/error.h"
#include "os/files.h"

const char *const log_level_names[] = {"off", "error", "warning", "info", "debug", "trace"};

const char *const tag_set_names[] = {
    [TAGS_GC] = "gc",
    [TAGS_INIT] = "gc,init",
    [TAGS_START] = "gc,start",
    [TAGS_AGE] = "gc,age",
    [TAGS_PROMOTION] = "gc,promotion",
    [TAGS_TENURE] = "gc,tenure",
    [TAGS_PHASE_START] = "gc,phases,start",
    [TAGS_PHASES] = "gc,phases",
    [TAGS_HEAP] = "gc,heap",
    [TAGS_METASPACE] = "gc,metaspace",
    [TAGS_CPU] = "gc,cpu",
    [TAGS_EXIT] = "gc,heap,exit",
    [TAGS_SAFEPOINT] = "safepoint",
};

static const char level_list[] = "off,error,warning,info,debug,trace";
static const char decorator_list[] = "none,time,utctime,uptime,timemillis,uptimemillis,timenanos,"
                                     "uptimenanos,hostname,pid,tid,level,tags";
static const char supported_tags[] =
    "gc,age,cpu,exit,heap,init,metaspace,phases,promotion,safepoint,start,tenure";

/* Tags of HotSpot's that occur in pasted flags. No line here has them. */
static const char hotspot_tags[] =
    "alloc,barrier,cds,class,classhisto,cleanup,codecache,compaction,compilation,container,coops,"
    "cset,ergo,exceptions,humongous,ihop,jit,jni,jvmti,liveness,load,logging,marking,module,"
    "monitorinflation,os,pagesize,plab,ref,refine,region,reloc,remset,stats,stringdedup,"
    "stringtable,task,thread,tlab,unload,verify,vmoperation,vmthread";

static const char *const decorator_names[DECORATORS] = {
    "time,t",         "utctime,utc", "uptime,u", "timemillis,tm", "uptimemillis,um", "timenanos,tn",
    "uptimenanos,un", "hostname,hn", "pid,p",    "tid,ti",        "level,l",         "tags,tg"};

constexpr unsigned DEFAULT_DECORATORS = 1 << SHOW_UPTIME | 1 << SHOW_LEVEL | 1 << SHOW_TAGS;

/* Each of these selects lines for the file of -Xloggc, or else for standard output. */
static const struct {
    const char *name, *selectors;
} legacy_flags[] = {
    {"PrintGC", "gc"},
    {"PrintGCDetails", "gc*"},
    {"PrintHeapAtGC", "gc,gc+heap"},
    {"PrintTenuringDistribution", "gc,gc+age=trace"},
    {"PrintGCApplicationStoppedTime", "safepoint"},
};

typedef struct {
    parser_state *state;
    const listed_flag *flag; /* the one being read */
    const listed_flag *legacy_file;
    bool legacy_enabled[COUNT_OF(legacy_flags)];
} log_parser;

/* ---- String views ---- */

static string_view make_view(const char *text)
{
    return (string_view){text, (int)strlen(text)};
}

/* Removes from `rest` the text up to `separator`, or all of it, and returns that text trimmed. */
static string_view split_at(string_view *rest, char separator)
{
    string_view prefix = {rest->start, 0};
    while (prefix.length < rest->length && rest->start[prefix.length] != separator)
        prefix.length++;
    int used = MIN(prefix.length + 1, rest->length);
    *rest = (string_view){rest->start + used, rest->length - used};
    while (prefix.length && prefix.start[prefix.length - 1] == ' ')
        prefix.length--;
    while (prefix.length && prefix.start[0] == ' ')
        prefix = (string_view){prefix.start + 1, prefix.length - 1};
    return prefix;
}

static bool equals_ignoring_case(string_view one, string_view other)
{
    int i = 0;
    while (i < MIN(one.length, other.length) &&
           ascii_lower(one.start[i]) == ascii_lower(other.start[i]))
        i++;
    return i == one.length && i == other.length;
}

static bool is_in_list(string_view word, string_view list, char separator)
{
    while (list.length)
        if (equals_ignoring_case(word, split_at(&list, separator)))
            return true;
    return false;
}

static bool is_one_of(string_view word, const char *list)
{
    return is_in_list(word, make_view(list), ',');
}

static bool are_all_in_list(string_view words, char separator, string_view list,
                            char list_separator)
{
    while (words.length)
        if (!is_in_list(split_at(&words, separator), list, list_separator))
            return false;
    return true;
}

/* The index of the first of `names` that lists `word`, or `count`. */
static size_t find_name(string_view word, const char *const *names, size_t count)
{
    size_t index = 0;
    while (index < count && !is_one_of(word, names[index]))
        index++;
    return index;
}

static bool reject(const log_parser *parser, string_view word, const char *reason,
                   const char *choices)
{
    return fail(parser->state->error, TN_BAD_FLAG, "-%s%s%.50s: '%.*s' %s%s", parser->flag->name,
                parser->flag->text[0] ? ":" : "", parser->flag->text, MIN(word.length, 40),
                word.start, reason, choices);
}

/* ---- The four parts ---- */

static bool check_tags(const log_parser *parser, string_view tags)
{
    do {
        string_view tag = split_at(&tags, '+');
        if (!is_one_of(tag, supported_tags) && !is_one_of(tag, hotspot_tags))
            return reject(parser, tag, "is not a tag; the tags are ", supported_tags);
    } while (tags.length);
    return true;
}

static bool read_selector(const log_parser *parser, string_view selector, log_output_config *output)
{
    string_view tags = split_at(&selector, '=');
    size_t level = selector.length ? find_name(selector, log_level_names, LOG_TRACE + 1) : LOG_INFO;
    if (level > LOG_TRACE)
        return reject(parser, selector, "is not a level; the levels are ", level_list);
    bool all = is_one_of(tags, "all,all*,*");
    bool has_wildcard = tags.length && tags.start[tags.length - 1] == '*';
    tags.length -= has_wildcard;
    if (!all && !check_tags(parser, tags))
        return false;

    bool matched = false;
    for (tag_set set = 0; set < TAG_SETS; set++) {
        string_view members = make_view(tag_set_names[set]);
        if (all || (are_all_in_list(tags, '+', members, ',') &&
                    (has_wildcard || are_all_in_list(members, ',', tags, '+')))) {
            output->levels[set] = (log_level)level;
            matched = true;
        }
    }
    if (!matched && level != LOG_OFF)
        flags_print_notice(parser->state, "-Xlog: no line has the tags %.*s.", tags.length,
                           tags.start);
    else if (!has_wildcard && level == LOG_INFO && is_one_of(tags, "gc+age,age+gc"))
        flags_print_notice(parser->state,
                           "-Xlog: gc+age prints nothing at info. Try gc+age=trace.");
    return true;
}

static bool read_selectors(const log_parser *parser, string_view selectors,
                           log_output_config *output)
{
    while (selectors.length)
        if (!read_selector(parser, split_at(&selectors, ','), output))
            return false;
    return true;
}

/* The configuration of that output, which is added if it is new. NULL after an error. */
static log_output_config *find_output(const log_parser *parser, log_target target, string_view file)
{
    heap_options *options = parser->state->options;
    log_output_config *output = options->log.outputs;
    for (; output < options->log.outputs + options->log.count; output++)
        if (output->target == target && output->file.length == file.length &&
            memcmp(output->file.start, file.start, (size_t)file.length) == 0)
            return output;
    int errnum = target == TO_FILE ? file_check_writable(file.start, (size_t)file.length) : 0;
    if (errnum || options->log.count == MAX_LOG_OUTPUTS) {
        reject(parser, file, errnum ? "cannot be written: " : "is one output too many",
               errnum ? strerror(errnum) : "");
        return nullptr;
    }
    options->log.count++;
    *output = (log_output_config){.target = target,
                                  .file = file,
                                  .decorators = DEFAULT_DECORATORS,
                                  .file_count = options->log_rotation ? options->log_file_count : 0,
                                  .file_size = options->log_file_size};
    return output;
}

static log_output_config *read_output(const log_parser *parser, string_view name)
{
    if (name.length == 0 || is_one_of(name, "stdout,#0"))
        return find_output(parser, TO_STDOUT, make_view(""));
    if (is_one_of(name, "stderr,#1"))
        return find_output(parser, TO_STDERR, make_view(""));
    if (strcspn(name.start, "=") >= MIN(strcspn(name.start, "/"), (size_t)name.length))
        return find_output(parser, TO_FILE, name);
    string_view file = name;
    if (is_one_of(split_at(&file, '='), "file") && file.length)
        return find_output(parser, TO_FILE, file);
    reject(parser, name, "is not an output; write ", "stdout, stderr or file=<name>");
    return nullptr;
}

static bool read_decorators(const log_parser *parser, string_view names, log_output_config *output)
{
    if (names.length)
        output->decorators = 0;
    while (names.length) {
        string_view name = split_at(&names, ',');
        size_t decorator = find_name(name, decorator_names, DECORATORS);
        if (decorator < DECORATORS)
            output->decorators |= 1U << decorator;
        else if (!is_one_of(name, "none"))
            return reject(parser, name, "is not a decorator; they are ", decorator_list);
    }
    return true;
}

static bool read_option(const log_parser *parser, string_view option, log_output_config *output)
{
    string_view name = split_at(&option, '=');
    bool is_size = is_one_of(name, "filesize");
    if (!is_size && !is_one_of(name, "filecount"))
        return reject(parser, name, "is not an option; they are ", "filecount and filesize");
    value_kind kind = is_size ? VALUE_SIZE : VALUE_COUNT;
    value_text digits;
    size_t *value = is_size ? &output->file_size : &output->file_count;
    int length = snprintf(digits.text, sizeof digits.text, "%.*s", option.length, option.start);
    if (length >= (int)sizeof digits.text || value_parse(kind, digits.text, value) != VALUE_OK)
        return reject(parser, option, "is not ", value_get_example(kind));
    return output->file_count <= MAX_LOG_ARCHIVES ||
           reject(parser, option, "is too large; ", "filecount is 0 to 1000");
}

/* Nothing after the output has a slash, so a colon before the last one is in a directory's name. */
static string_view split_output(string_view *rest)
{
    const char *start = rest->start, *slash = strrchr(start, '/');
    if (slash)
        *rest = make_view(slash);
    string_view name = split_at(rest, ':');
    return slash ? (string_view){start, (int)(name.start + name.length - start)} : name;
}

static bool read_xlog(const log_parser *parser)
{
    string_view rest = make_view(parser->flag->text);
    string_view selectors = split_at(&rest, ':');
    log_output_config *output = read_output(parser, split_output(&rest));
    if (!output ||
        !read_selectors(parser, selectors.length ? selectors : make_view("all"), output) ||
        !read_decorators(parser, split_at(&rest, ':'), output))
        return false;
    while (rest.length)
        if (!read_option(parser, split_at(&rest, ','), output))
            return false;
    return true;
}

/* ---- Whole flags ---- */

static void print_help()
{
    printf("-Xlog[:[selectors][:[output][:[decorators][:options]]]]\n"
           "  selectors   tag[+tag...][*][=level], separated by commas; * allows further tags\n"
           "  levels      %s (default: info)\n"
           "  output      stdout (default), stderr or file=<name>; %%p is the pid, %%t the time\n"
           "  decorators  %s\n"
           "  options     filecount=<n>,filesize=<size>\n"
           "-Xlog:disable discards the logging flags before it.\n"
           "Tag sets:\n",
           level_list, decorator_list);
    for (tag_set set = 0; set < TAG_SETS; set++) {
        char selector[32];
        snprintf(selector, sizeof selector, "%s", tag_set_names[set]);
        for (char *comma = selector; (comma = strchr(comma, ','));)
            *comma = '+';
        printf("  %s\n", selector);
    }
    puts("Examples:\n  -Xlog:gc\n  -Xlog:gc*,gc+age=trace:file=gc.log:time,uptime:filecount=3");
    fflush(stdout);
}

static bool read_flag(log_parser *parser)
{
    const listed_flag *occurrence = parser->flag;
    for (size_t i = 0; i < COUNT_OF(legacy_flags); i++) {
        if (strcmp(occurrence->name, legacy_flags[i].name) == 0) {
            parser->legacy_enabled[i] = occurrence->on;
            return true;
        }
    }
    if (strcmp(occurrence->name, "verbose:gc") == 0) {
        log_output_config *output = read_output(parser, make_view("stdout"));
        return output && read_selectors(parser, make_view("gc"), output);
    }
    if (strcmp(occurrence->name, "Xloggc") == 0) {
        parser->legacy_file = occurrence;
    } else if (ascii_equal(occurrence->text, "disable")) {
        *parser = (log_parser){.state = parser->state, .flag = occurrence};
        parser->state->options->log.count = 0;
    } else if (ascii_equal(occurrence->text, "help")) {
        if (!parser->state->quiet)
            print_help();
    } else if (ascii_equal(occurrence->text, "async")) {
        flags_print_notice(parser->state, "-Xlog:async has no effect. Lines are written at once.");
    } else {
        return read_xlog(parser);
    }
    return true;
}

static bool apply_legacy_flags(log_parser *parser)
{
    log_output_config *output = nullptr;
    if (parser->legacy_file) {
        parser->flag = parser->legacy_file;
        output = find_output(parser, TO_FILE, make_view(parser->flag->text));
        if (!output || !read_selectors(parser, make_view("gc"), output))
            return false;
    }
    for (size_t i = 0; i < COUNT_OF(legacy_flags); i++) {
        if (!parser->legacy_enabled[i])
            continue;
        output = output ? output : read_output(parser, make_view("stdout"));
        if (!output || !read_selectors(parser, make_view(legacy_flags[i].selectors), output))
            return false;
    }
    return true;
}

bool flags_configure_log(parser_state *state)
{
    heap_options *options = state->options;
    log_parser parser = {.state = state};
    for (const listed_flag *occurrence = options->log_flags; occurrence;
         occurrence = occurrence->next) {
        parser.flag = occurrence;
        if (!read_flag(&parser))
            return false;
    }
    if (options->log_flags && !apply_legacy_flags(&parser))
        return false;
    for (size_t i = 0; i < options->log.count; i++)
        options->log.outputs[i].decorators |= (unsigned)options->log_dates << SHOW_TIME |
                                              (unsigned)options->log_uptimes << SHOW_UPTIME;
    return true;
}
