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
	if (client_run(&argv, NULL, &reply, err) < 0)
		return NULL;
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
