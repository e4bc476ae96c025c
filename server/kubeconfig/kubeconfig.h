/* How to reach one cluster, from a kubeconfig or from inside a pod. */
#pragma once

#include "server/kubeconfig/yaml_file.h"

/* Inline, or a file that is read again from time to time. Both may be NULL. */
typedef struct {
    char *text, *path;
} Source;

typedef struct {
    GPtrArray *arguments;   /* the command first; NULL when there is no plugin */
    GPtrArray *environment; /* NAME=value */
    char *api_version, *install_hint;
    char *cluster_config; /* JSON: the cluster's extension for the plugin, by which gardenlogin finds its shoot */
    bool wants_cluster_info, never_interactive, needs_terminal;
} ExecPlugin;

typedef struct Oidc Oidc;

/* kubectl's flags for who and where. Each is borrowed, and NULL or false leaves that to the files. */
typedef struct {
    const char *context, *cluster, *user;
    const char *server, *tls_server_name, *ca_file;
    bool insecure;
    const char *token, *certificate_file, *key_file, *username, *password;
    const char *as, *as_uid;
    const char *const *as_groups;
} Overrides;

bool overrides_give_credentials(const Overrides *overrides);

/* A string is NULL when it is not set. */
typedef struct {
    char *server; /* without a trailing slash */
    char *tls_server_name, *ca;
    char *proxy_url; /* as written */
    char *proxy;     /* the one to use, or ""; kubeconfig_load sets it */
    bool insecure;
    char *namespace;
    Source token, certificate, key;
    ExecPlugin exec;
    Oidc *oidc;
    char *password;           /* "user:password" in base64 */
    GPtrArray *impersonation; /* HTTP headers */
} KubeConfig;

void kubeconfig_free(KubeConfig *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KubeConfig, kubeconfig_free)

/* Loads `path`. Without one: the pod's service account, else $KUBECONFIG, else ~/.kube/config.
 * `like_kubectl` tries the service account last. */
KubeConfig *kubeconfig_load(const char *path, const Overrides *overrides, bool like_kubectl, GError **error);

/* Merges parsed files as kubectl does: the first that defines a name wins. There may be none. */
KubeConfig *kubeconfig_from_files(GPtrArray *files, const Overrides *overrides, GError **error);
