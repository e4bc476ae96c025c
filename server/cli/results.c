#include "server/cli/results.h"

#include "server/cli/output.h"

#include <unistd.h>

#define MAX_LINE 2000

Results results_begin(const CliContext *context, const char *key) {
    return (Results){context, key, cJSON_CreateArray(),
                     .told = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
}

void results_clear(Results *results) {
    cJSON_Delete(results->all);
    g_clear_pointer(&results->told, g_hash_table_unref);
}

void results_add(Results *results, cJSON *object, const char *name, const char *result, const char *message) {
    output_set_text(object, "result", result);
    output_set_text(object, "message", message);
    cJSON_AddItemToArray(results->all, object);
    results->failures += g_strv_contains(KEYS("refused", "failed"), result);
    if (output_is_data(results->context->options))
        return;
    g_autofree char *line = g_strdup_printf("%s %s: %s.", name, result, message);
    g_autofree char *printable = text_printable(line, MAX_LINE);
    output_progress(NULL);
    puts(printable);
    fflush(stdout);
}

Outcome results_end(const Results *results) {
    const CliContext *context = results->context;
    guint count = (guint)cJSON_GetArraySize(results->all);
    output_progress(NULL);
    if (output_is_data(context->options)) {
        g_autoptr(cJSON) out = cJSON_CreateObject();
        cJSON_AddItemReferenceToObject(out, results->key, results->all);
        cli_context_print_data(context, out);
    } else if (count > 1) {
        printf("%u of %u %s.", count - results->failures, count,
               context->options->dry_run ? "can be done" : "are done");
        if (results->failures)
            printf(" %u failed or %s refused.", results->failures, results->failures == 1 ? "was" : "were");
        putchar('\n');
    }
    fflush(stdout);
    warnings_print(&context->warnings, results->told);
    return results->failures ? OUTCOME_FAILED : OUTCOME_DONE;
}

bool results_need_confirmation(const Results *results) {
    const Options *options = results->context->options;
    return !options->yes && !options->dry_run && isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
}

bool results_confirm(Results *results, GError **error, const char *format, ...) {
    if (!results_need_confirmation(results))
        return true;
    FORMAT_ARGUMENTS(text, format);
    g_autofree char *printable = text_printable(text, MAX_LINE);
    output_progress(NULL);
    warnings_print(&results->context->warnings, results->told);
    fprintf(stderr, "%s\nGo on? [y/N] ", printable);
    char answer[16] = "";
    bool is_yes = fgets(answer, sizeof answer, stdin) &&
                  g_regex_match_simple("^ *y(es)? *$", answer, G_REGEX_CASELESS | G_REGEX_RAW, 0);
    return is_yes || fail(error, "nothing was changed");
}
