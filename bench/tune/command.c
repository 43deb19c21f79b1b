/* command.c - runs the user's command, and measures it.
 *
 * Each run has a process group of its own, which is killed when the run is over: a hung candidate
 * or a script's stray child would slow every later run. */
#include "tune/command.h"

#include "toolkit/gclog.h"
#include "toolkit/program.h"
#include "toolkit/units.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

struct command {
    char **argv;
    char *options;   /* those common to all runs */
    char *directory; /* for logs */
    off_t input_at;  /* where standard input begins if it is a file, else -1 */
    sigset_t interruptions, original_mask;
};

static double now(void)
{
    return 1e-6 * (double)g_get_monotonic_time();
}

/* A signal that is ignored, as under nohup, stays so. */
static void hold_signals(command *self)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
    sigemptyset(&self->interruptions);
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        struct sigaction action;
        if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&self->interruptions, endings[i]);
    }
    sigset_t held = self->interruptions;
    sigaddset(&held, SIGCHLD);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &held, &self->original_mask);
}

static char *common_options(const char *heap_flags, uint64_t max_heap)
{
    GString *options = g_string_new(g_getenv("TENURE_OPTIONS"));
    if (strchr(options->str, '#'))
        g_string_append_c(options, '\n'); /* or a comment would swallow what follows */
    g_string_append(options, heap_flags);
    if (max_heap > 0)
        g_string_append_printf(options, " -Xmx%s", flag_size(max_heap).text);
    return g_string_free(options, false);
}

command *command_new(char **argv, const char *heap_flags, uint64_t max_heap, GError **error)
{
    if (strpbrk(g_get_tmp_dir(), ":%\"")) {
        fail(error, "-Xlog cannot name a file in %s; set TMPDIR to a path without : %% or \"",
             g_get_tmp_dir());
        return NULL;
    }
    char *directory = g_dir_make_tmp("tenure-tune-XXXXXX", error);
    if (!directory)
        return NULL;
    command *self = g_new0(command, 1);
    self->argv = argv;
    self->directory = directory;
    self->options = common_options(heap_flags, max_heap);
    self->input_at = isatty(STDIN_FILENO) ? -1 : lseek(STDIN_FILENO, 0, SEEK_CUR);
    hold_signals(self);
    return self;
}

void command_free(command *self)
{
    rmdir(self->directory);
    g_free(self->directory);
    g_free(self->options);
    g_free(self);
}

char *command_options(const command *self, const char *flags)
{
    return g_strstrip(g_strjoin(" ", self->options, flags, NULL));
}

char *command_text(const command *self)
{
    GString *text = g_string_new(NULL);
    for (char **word = self->argv; *word; word++) {
        bool plain = g_regex_match_simple("^[-+=:,./\\w]+\\z", *word, G_REGEX_RAW, 0);
        g_autofree char *shown = plain ? g_strdup(*word) : g_shell_quote(*word);
        g_string_append_printf(text, "%s%s", word == self->argv ? "" : " ", shown);
    }
    return g_string_free(text, false);
}

/* Having this function also makes GLib fork. After vfork, the child's peak memory would include
 * the most that this process ever had. */
static void prepare_child(void *data)
{
    const command *self = data;
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    sigprocmask(SIG_SETMASK, &self->original_mask, NULL);
}

static bool start(command *self, const char *flags, bool logged, int messages, pid_t *child,
                  GError **error)
{
    g_autofree char *with_log = g_strdup_printf(
        "%s -Xlog:gc,gc+init:file=\"%s/%%p\":none:filecount=0", flags, self->directory);
    g_autofree char *options = command_options(self, logged ? with_log : flags);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "TENURE_OPTIONS", options, true);
    GSpawnFlags how = G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL;
    if (self->input_at >= 0 && lseek(STDIN_FILENO, self->input_at, SEEK_SET) >= 0)
        how |= G_SPAWN_CHILD_INHERITS_STDIN;
    return g_spawn_async_with_fds(NULL, self->argv, environment, how, prepare_child, self, child,
                                  -1, -1, messages, error);
}

typedef enum { ENDED, TIMED_OUT, INTERRUPTED } wait_result;

/* Leaves the child unreaped, so that its number still names its group. */
static wait_result await(const command *self, pid_t child, double deadline)
{
    sigset_t awaited = self->interruptions;
    sigaddset(&awaited, SIGCHLD);
    for (;;) {
        double left = fmax(deadline - now(), 0);
        struct timespec wait = {(time_t)left, (long)(1e9 * fmod(left, 1))};
        int received = sigtimedwait(&awaited, NULL, &wait);
        if (received > 0 && received != SIGCHLD)
            return INTERRUPTED;
        siginfo_t ended = {0};
        if (waitid(P_PID, (id_t)child, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid)
            return ENDED;
        if (left == 0)
            return TIMED_OUT;
    }
}

static G_GNUC_PRINTF(2, 3) void set_failure(run_result *result, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(result->failure, sizeof result->failure, format, arguments);
    va_end(arguments);
    result->outcome = RUN_FAILED;
}

/* Adds the end of what the command wrote to standard error, as one printable line. */
static void explain_status(run_result *result, int status, int messages)
{
    char tail[200] = "";
    off_t from = lseek(messages, 0, SEEK_END) - (off_t)sizeof tail + 1;
    ssize_t length = pread(messages, tail, sizeof tail - 1, MAX(from, 0));
    for (ssize_t i = 0; i < length; i++)
        if (g_ascii_iscntrl(tail[i]))
            tail[i] = ' ';
    const char *separator = *g_strstrip(tail) ? ": " : "";
    if (WIFSIGNALED(status))
        set_failure(result, "was killed (%s)%s%s", g_strsignal(WTERMSIG(status)), separator, tail);
    else
        set_failure(result, "exited with status %d%s%s", WEXITSTATUS(status), separator, tail);
}

static void read_log(const char *path, run_result *result)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(gc_log) log = gc_log_read((const char *const[]){path, NULL}, &error);
    if (!log) {
        set_failure(result, "wrote a log that cannot be read: %s", error->message);
        return;
    }
    double *longest = &result->measured.of[METRIC_PAUSE];
    *longest = fmax(*longest, 0);
    double pause = 0;
    for (size_t i = 0; i < log->collections->len; i++) {
        const collection *gc = gc_log_at(log, i);
        pause = gc->max_pause + (gc->continues_pause ? pause : 0);
        *longest = fmax(*longest, pause);
    }
    result->is_concurrent |= log->concurrent_workers > 0;
    result->max_heap = MAX(result->max_heap, log->max_heap);
}

/* Reads and removes the logs: there is one for each process that made a heap. */
static void collect_logs(const command *self, run_result *result)
{
    g_autoptr(GDir) directory = g_dir_open(self->directory, 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        g_autofree char *path = g_build_filename(self->directory, name, NULL);
        if (result->outcome == RUN_SUCCEEDED)
            read_log(path, result);
        unlink(path);
    }
    if (result->outcome == RUN_SUCCEEDED && isnan(result->measured.of[METRIC_PAUSE]))
        set_failure(result,
                    "wrote no GC log, so it makes no Tenure heap or ignores TENURE_OPTIONS");
}

static void finish(const command *self, pid_t child, int messages, double started, double timeout,
                   run_result *result)
{
    wait_result ending = await(self, child, started + timeout);
    result->measured.of[METRIC_TIME] = now() - started;
    kill(-child, SIGKILL);
    kill(child, SIGKILL); /* It may have left its group. */
    int status = 0;
    struct rusage usage = {0};
    wait4(child, &status, 0, &usage);
    result->measured.of[METRIC_MEMORY] = (double)usage.ru_maxrss * KIB;
    if (ending == INTERRUPTED)
        result->outcome = RUN_INTERRUPTED;
    else if (ending == TIMED_OUT)
        set_failure(result, "was stopped after %s", duration_label(timeout).text);
    else if (status != 0)
        explain_status(result, status, messages);
}

static run_result run(void *data, const char *flags, bool logged, double timeout)
{
    command *self = data;
    run_result result = {.measured = {{NAN, NAN, NAN}}};
    double started = now();
    int messages = memfd_create("messages", MFD_CLOEXEC);
    g_autoptr(GError) error = NULL;
    pid_t child;
    if (messages < 0)
        set_failure(&result, "could not be started: %s", g_strerror(errno));
    else if (!start(self, flags, logged, messages, &child, &error))
        set_failure(&result, "could not be started: %s", error->message);
    else
        finish(self, child, messages, started, timeout, &result);
    if (messages >= 0)
        close(messages);
    if (logged)
        collect_logs(self, &result);
    result.spent = now() - started;
    return result;
}

subject command_subject(command *self)
{
    return (subject){run, self};
}
