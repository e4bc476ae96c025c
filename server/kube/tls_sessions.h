/* The TLS sessions of one server, which libcurl's handles on any thread can resume. That spares both sides the
 * certificate and its signatures. libcurl resumes none that was checked against another CA. */
#pragma once

#include <curl/curl.h>

typedef struct TlsSessions TlsSessions;

TlsSessions *tls_sessions_new(void);
void tls_sessions_lend(TlsSessions *sessions, CURL *handle);
void tls_sessions_free(TlsSessions *sessions); /* after those handles */
