/* The benchmark's floor: mcm-keeper's own TLS listener, which reads the body and returns a constant.
 * Usage: floor CERT_DIR PORT */
#include "handlers/admission/review.h"
#include "server/webhook/cert_dir.h"
#include "server/webhook/listener.h"

#include <signal.h>
#include <unistd.h>

static HttpReply allow(G_GNUC_UNUSED void *data, G_GNUC_UNUSED HttpRequest *request) {
    return (HttpReply){200, "application/json",
                       g_strdup("{\"apiVersion\":\"admission.k8s.io/v1\",\"kind\":\"AdmissionReview\","
                                "\"response\":{\"uid\":\"00000000-0000-0000-0000-000000000000\",\"allowed\":true}}")};
}

int main(int count, char **arguments) {
    if (count != 3)
        g_error("usage: floor CERT_DIR PORT");
    signal(SIGPIPE, SIG_IGN);
    GError *error = NULL;
    ListenerSpec spec = {.address = "127.0.0.1",
                         .port = (int)g_ascii_strtoll(arguments[2], NULL, 10),
                         .tls = true,
                         .max_connections = 1024,
                         .max_body = REVIEW_MAX_BYTES,
                         .route = allow};
    if (!cert_dir_load(&(CertDir){.path = arguments[1]}, &error) || !listener_start(&spec, &error))
        g_error("%s", error->message);
    return pause();
}
