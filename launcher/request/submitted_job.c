#include "launcher/request/submitted_job.h"

#include <stdlib.h>

#include "runtime/base/text.h"

/* A job may wait in the queue while berth is upgraded. */
enum { SUBMISSION_VERSION = 1 };

const char *submitted_job_encode(const struct submitted_job *job, const struct pins *pins)
{
	json_t *value = json_permanent(json_pack("{si}", "version", SUBMISSION_VERSION));

	json_set_exact(value, "key", job->key);
	json_set_exact(value, "history", job->history);
	json_set_exact(value, "log", job->log);
	json_set_exact(value, "snapshot", pins->snapshot);
	if (job->resumes)
		json_object_set_new(value, "resumes", json_integer(job->resumes));
	if (pins->datasets.count)
		json_object_set_new(value, "datasets", json_from_words(&pins->datasets));
	if (pins->script.text) {
		json_set_exact(value, "script", pins->script.path);
		json_object_set_new(value, "word", json_integer((json_int_t)pins->script.word));
	}
	return json_object_size(value) > 1 ? json_format_compact(value) : NULL;
}

const char *frozen_script_encode(const struct frozen_script *script)
{
	json_t *value = json_permanent(json_object());

	json_set_exact(value, "text", script->text);
	return script->text ? json_format_compact(value) : NULL;
}

static const char *take_variable(const char *name)
{
	const char *value = getenv_filled(name) ? text_copy(getenv(name)) : NULL;

	unsetenv(name);
	return value;
}

int submitted_job_take(struct submitted_job *job, struct pins *pins, struct error *err)
{
	const char *text = take_variable(SUBMISSION_VARIABLE);

	if (!text)
		return 0;

	const json_t *value = json_parse_text(text, err);
	const char *script = take_variable(SCRIPT_VARIABLE), *path = json_exact_at(value, "script");
	const char *attempt = take_variable(NEXT_ATTEMPT_VARIABLE);

	script = script ? json_exact_at(json_parse_text(script, err), "text") : NULL;
	if (json_count_at(value, "version") != SUBMISSION_VERSION || (path && !script))
		return fail(err, SUBMISSION_VARIABLE " is damaged, or from a newer berth than this "
						     "node's; submit the job again");
	*job = (struct submitted_job){
		.key = json_text_at(value, "key"),
		.history = json_exact_at(value, "history"),
		.resumes = (unsigned)json_count_at(value, "resumes"),
		.log = json_exact_at(value, "log"),
		.batch_script = take_variable(BATCH_SCRIPT_VARIABLE),
		.attempt = attempt ? (unsigned)strtoul(attempt, NULL, 10) : 1,
	};
	*pins = (struct pins){
		.datasets = json_words_at(value, "datasets"),
		.script = { path ? script : NULL, path, json_count_at(value, "word") },
		.snapshot = json_exact_at(value, "snapshot"),
	};
	return 0;
}
