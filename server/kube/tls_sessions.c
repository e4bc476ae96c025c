#include "server/kube/tls_sessions.h"

#include "handlers/base/containers.h"
#include "server/base/sync.h"

struct TlsSessions {
    Lock lock; /* guards the inside of share */
    CURLSH *share;
};

static void lock(G_GNUC_UNUSED CURL *handle, G_GNUC_UNUSED curl_lock_data part, G_GNUC_UNUSED curl_lock_access access,
                 void *sessions) {
    pthread_mutex_lock(&((TlsSessions *)sessions)->lock);
}

static void unlock(G_GNUC_UNUSED CURL *handle, G_GNUC_UNUSED curl_lock_data part, void *sessions) {
    pthread_mutex_unlock(&((TlsSessions *)sessions)->lock);
}

TlsSessions *tls_sessions_new(void) {
    TlsSessions *sessions = NEW(TlsSessions, .share = curl_share_init());
    curl_share_setopt(sessions->share, CURLSHOPT_USERDATA, sessions);
    curl_share_setopt(sessions->share, CURLSHOPT_LOCKFUNC, lock);
    curl_share_setopt(sessions->share, CURLSHOPT_UNLOCKFUNC, unlock);
    curl_share_setopt(sessions->share, CURLSHOPT_SHARE, CURL_LOCK_DATA_SSL_SESSION);
    return sessions;
}

void tls_sessions_lend(TlsSessions *sessions, CURL *handle) {
    curl_easy_setopt(handle, CURLOPT_SHARE, sessions->share);
}

void tls_sessions_free(TlsSessions *sessions) {
    curl_share_cleanup(sessions->share);
    g_free(sessions);
}
