#include "launcher/submit/kubectl.h"

#include <errno.h>

#include "launcher/submit/client.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

struct words kubectl_plain_command(const struct submission *submission)
{
	struct words argv = words_of(submission->client);

	words_append(&argv, &submission->options);
	words_add(&argv, submission->place ? format("--namespace=%s", submission->place) : NULL);
	return argv;
}

struct words kubectl_command(const struct submission *submission)
{
	struct words argv = kubectl_plain_command(submission);

	list_add(&argv, "--output=json");
	return argv;
}

json_t *kubectl_parse(const char *text, struct error *err)
{
	return json_parse(&(struct bytes){ text_copy(text), strlen(text) }, err);
}

json_t *kubectl_get(const struct submission *submission, const char *kind, const char *which,
		    struct error *err)
{
	struct words argv = kubectl_command(submission);
	struct reply reply;

	words_add(&argv, "get", kind, which);
	if (client_ask(&argv, &reply, err) < 0) {
		err->number = EAGAIN;
		return NULL;
	}
	if (!reply.status)
		return kubectl_parse(reply.output, err);
	client_fail("kubectl failed", &reply, err);
	err->number = strstr(reply.error_text, "NotFound") ? 0 : EAGAIN;
	if (strstr(reply.error_text, "(Forbidden)"))
		err->kind = ERROR_FORBIDDEN;
	else if (strstr(reply.error_text, "doesn't have a resource type"))
		err->kind = ERROR_UNSUPPORTED;
	return NULL;
}

void kubectl_delete_job(const struct submission *submission)
{
	struct words argv = kubectl_plain_command(submission);
	struct reply reply;
	struct error ignored;

	words_add(&argv, "delete", "job", submission->job_id);
	if (client_run(&argv, NULL, &reply, &ignored) < 0 || reply.status)
		say_error("job %s could not be deleted; end it with kubectl delete job",
			  submission->job_id);
}

bool kubectl_may_create(const struct submission *submission, const char *kind)
{
	const char *account = submission->queue->account ? submission->queue->account
							 : submission->context->config.account;
	struct words argv = kubectl_plain_command(submission);
	struct reply reply;
	struct error ignored;

	words_add(&argv, account ? format("--namespace=%s", account) : NULL, "auth", "can-i",
		  "create", kind);
	return client_ask(&argv, &reply, &ignored) == 0 && !reply.status;
}

json_t *kubectl_container_state(const json_t *pod_status, const char *kind)
{
	const json_t *container =
		json_array_get(json_object_get(pod_status, "containerStatuses"), 0);

	return json_object_get(json_object_get(container, "state"), kind);
}

const json_t *kubectl_job_ending(const json_t *job)
{
	const json_t *condition;
	size_t index;

	json_array_foreach (json_object_get(json_object_get(job, "status"), "conditions"), index,
			    condition) {
		const char *type = json_text_at(condition, "type"),
			   *holds = json_text_at(condition, "status");

		if (type && holds && equal(holds, "True") && text_matches(type, "Complete Failed"))
			return condition;
	}
	return NULL;
}
