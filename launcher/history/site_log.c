#include "launcher/history/site_log.h"

#include <syslog.h>

#include "launcher/history/recording.h"
#include "runtime/base/background.h"
#include "runtime/base/quoting.h"
#include "runtime/base/text.h"

/* A syslog daemon that has stopped reading would block the writer. */
#define WAIT_SECONDS 1

/* Many daemons cut a line at 8 KiB, and some at 2 KiB. */
enum { VALUE_LENGTH_MAX = 600 };

/* A blank in a value must not start another field. */
static const char *field(const char *name, const char *value)
{
	const char *text =
		text_replace(text_printable(value && *value ? value : "-"), " ", "\\x20");

	return format("%s=%.*s%s", name, VALUE_LENGTH_MAX, text,
		      strlen(text) > VALUE_LENGTH_MAX ? "..." : "");
}

static const char *send_line(const void *line)
{
	openlog("berth", 0, LOG_USER);
	syslog(LOG_INFO, "%s", (const char *)line);
	return NULL;
}

void site_log_job(const struct planned_job *job, const struct outcome *outcome)
{
	const struct context *context = job->context;
	const struct allocation *allocation = &context->allocation;
	struct words fields = { 0 }, datasets = { 0 }, devices = { 0 };
	struct background writer;

	if (!context->config.syslog || job->request->options.dry_run ||
	    (allocation->rank && !equal(allocation->rank, "0")))
		return;
	list_each (dataset, &job->datasets.mounted)
		list_add(&datasets, dataset->version
					    ? format("%s@%s", dataset->name, dataset->version)
					    : dataset->name);
	list_each (device, &job->devices.chosen)
		list_add(&devices, format("%s:%s", device->kind, device->id));
	words_add(&fields, field("user", context->user.identity.user),
		  format("uid=%u", context->user.identity.uid), field("job", allocation->job_id),
		  field("ending", job_phase_name(job_phase_of(outcome))),
		  format("status=%d seconds=%.0f", outcome->exit_status, outcome->wall_seconds),
		  field("digest", job->image.record.digest),
		  field("image", request_image_for_display(job->request)),
		  field("devices", text_join(&devices, ",")),
		  field("datasets", text_join(&datasets, ",")));
	background_start(&writer, send_line, text_join(&fields, " "));
	background_wait(&writer, WAIT_SECONDS);
}
