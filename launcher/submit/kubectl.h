/* Calls kubectl with the submission's options and in its namespace. */
#pragma once

#include "launcher/submit/submission.h"
#include "runtime/base/json.h"

/* Returns a command line to which the caller adds the verb. */
struct words kubectl_plain_command(const struct submission *submission);
/* Returns a command line that asks for JSON. The caller adds the verb. */
struct words kubectl_command(const struct submission *submission);
json_t *kubectl_parse(const char *text, struct error *err);
/* which is a name, a selector or NULL. If err->number is EAGAIN, asking again may help. */
json_t *kubectl_get(const struct submission *submission, const char *kind, const char *which,
		    struct error *err);
/* Deletes the Job and its pods. If that fails, the user is told. */
void kubectl_delete_job(const struct submission *submission);
bool kubectl_may_create(const struct submission *submission, const char *kind);

/* kind is waiting, running or terminated. Returns NULL unless the pod's container is so. */
json_t *kubectl_container_state(const json_t *pod_status, const char *kind);
/* The condition that says how a Job has ended, or NULL. */
const json_t *kubectl_job_ending(const json_t *job);
