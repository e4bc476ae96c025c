#include "server/kubeconfig/subprocess.h"

#include "handlers/base/times.h"
#include "server/base/files.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIMEOUT (3 * MINUTE) /* long enough for a login in a browser */
#define POLL_MILLISECONDS 100

static void reset_signals(G_GNUC_UNUSED void *data) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Collects the output until the program has exited. */
static bool await_exit(GPid pid, int pipe, Sleeper *stop, GString *output, GError **error) {
    gint64 deadline = g_get_monotonic_time() + TIMEOUT;
    struct pollfd readable = {.fd = pipe, .events = POLLIN};
    while (!stop->stopped && g_get_monotonic_time() < deadline && output->len <= MAX_FILE_BYTES) {
        char chunk[4096];
        int status;
        if (poll(&readable, 1, readable.fd < 0 ? 5 : POLL_MILLISECONDS) > 0) {
            ssize_t count = read(pipe, chunk, sizeof chunk);
            g_string_append_len(output, chunk, MAX(count, 0));
            readable.fd = count > 0 ? pipe : -1;
        } else if (waitpid(pid, &status, WNOHANG) == pid) {
            return g_spawn_check_wait_status(status, error);
        }
    }
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    return fail(error,
                output->len > MAX_FILE_BYTES ? "it printed more than 4 MiB" : "it did not finish within 3 minutes");
}

bool subprocess_run(char **arguments, char **environment, bool interactive, Sleeper *stop, GString *output,
                    GError **error) {
    GSpawnFlags flags =
        G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | (interactive ? G_SPAWN_CHILD_INHERITS_STDIN : 0);
    GPid pid;
    int pipe;
    if (!g_spawn_async_with_pipes(NULL, arguments, environment, flags, reset_signals, NULL, &pid, NULL, &pipe, NULL,
                                  error))
        return false;
    bool finished = await_exit(pid, pipe, stop, output, error);
    close(pipe);
    return finished;
}
