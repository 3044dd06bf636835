#include "hooks/shared/protocol.h"

#include <ctype.h>
#include <sys/param.h>
#include <unistd.h>

#include "hooks/shared/nodes.h"
#include "runtime/base/clock.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

/* Between samples, a hook sleeps at least this many times the CPU time of its last sample. */
#define SLEEP_FACTOR 1000

/* Set if the current request could not be answered from its image_facts. */
static bool missed_image;

static int print_answer(const json_t *answer)
{
	auto_free char *text = json_dumps(answer, JSON_COMPACT);

	return text && puts(text) >= 0 && fflush(stdout) == 0 ? 0 : -1;
}

static double cpu_seconds(void)
{
	struct timespec used;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	return clock_seconds(used);
}

/* Samples until the process is killed, because starting NVML for each sample is too slow. */
static int repeat_usage(verb_function *usage, const json_t *request, double interval,
			struct error *err)
{
	for (bool is_first = true;; is_first = false) {
		json_auto_t *answer = json_pack("{s[]}", "devices");
		double before = cpu_seconds();

		if (usage(request, answer, err) < 0)
			return -1;
		if (print_answer(answer) < 0)
			return fail_errno(err, "write the answer");
		clock_sleep(is_first ? interval
				     : MAX(interval, SLEEP_FACTOR * (cpu_seconds() - before)));
	}
}

static int answer_request(const struct verbs *verbs, const json_t *request, json_t *answer,
			  struct error *err)
{
	const char *verb = json_text_at(request, "verb");
	double interval = json_number_value(json_object_get(request, "interval_seconds"));

	if (!verbs)
		return fail(err, "the request has no kind that this hook knows");
	if (verb && equal(verb, "list")) {
		json_object_set_new(answer, "devices", json_array());
		return verbs->list(request, answer, err);
	}
	if (verb && equal(verb, "inject")) {
		json_object_set_new(answer, "containerEdits", json_object());
		return verbs->inject(request, answer, err);
	}
	if (verb && equal(verb, "test") && verbs->test)
		return verbs->test(request, answer, err);
	if (verb && equal(verb, "needs") && verbs->needs)
		return verbs->needs(request, answer, err);
	if (verb && equal(verb, "usage") && verbs->usage)
		return interval > 0 ? repeat_usage(verbs->usage, request, interval, err)
				    : verbs->usage(request, answer, err);
	return fail(err, "the request has no verb that this hook knows");
}

static bool has_more_input(void)
{
	int next;

	while (isspace(next = getchar()))
		continue;
	return ungetc(next, stdin) != EOF;
}

/* The loop answers one request or many, so the verb serve needs no code of its own. */
int hook_main(const struct verbs *(*verbs_for)(const char *kind))
{
	bool failed;

	do {
		json_error_t problem;
		const json_t *request =
			json_permanent(json_loadf(stdin, JSON_DISABLE_EOF_CHECK, &problem));
		json_t *answer = json_permanent(json_object());
		struct error err;

		failed = (request ? answer_request(verbs_for(json_text_at(request, "kind")),
						   request, answer, &err)
				  : fail(&err, "the request is not JSON: %s", problem.text)) < 0;
		if (missed_image)
			answer = json_permanent(json_pack("{sb}", "needs_image", true));
		else if (failed)
			answer = json_permanent(
				json_pack("{so}", "error", json_from_text(err.text)));
		failed &= !missed_image;
		missed_image = false;
		if (print_answer(answer) < 0 || !request)
			return 1;
	} while (has_more_input());
	return failed;
}

void answer_add(json_t *answer, const char *key, json_t *item)
{
	if (!json_object_get(answer, key))
		json_object_set_new(answer, key, json_array());
	json_array_append_new(json_object_get(answer, key), item);
}

void answer_warn(json_t *answer, const char *text)
{
	answer_add(answer, "warnings", json_from_text(text));
}

void answer_note(json_t *answer, const char *text)
{
	answer_add(answer, "notes", json_from_text(text));
}

void edit_add(json_t *answer, const char *key, json_t *item)
{
	answer_add(json_object_get(answer, "containerEdits"), key, item);
}

void edit_variable(json_t *answer, const char *name, const char *value)
{
	edit_add(answer, "env", json_from_text(value ? format("%s=%s", name, value) : name));
}

void edit_bind(json_t *answer, const char *host_path, const char *path, const char *mode)
{
	edit_add(answer, "mounts",
		 json_pack("{so so s[s]}", "hostPath", json_from_text(host_path), "containerPath",
			   json_from_text(path), "options", mode));
}

void edit_link(json_t *answer, const char *path, const char *target)
{
	edit_add(answer, "links",
		 json_pack("{so so}", "path", json_from_text(path), "target",
			   json_from_text(target)));
}

void edit_empty_directory(json_t *answer, const char *path)
{
	edit_add(answer, "mounts",
		 json_pack("{ss so s[s]}", "type", "tmpfs", "containerPath", json_from_text(path),
			   "options", "ro"));
}

int edit_node(json_t *answer, const char *path, struct error *err)
{
	const char *problem = node_problem(path);

	if (problem)
		return fail(err, "%s", problem);
	edit_add(answer, "deviceNodes", json_pack("{so}", "path", json_from_text(path)));
	return 0;
}

void test_step(json_t *answer, const char *name, enum probe_needs needs, const char *words,
	       const char *remedy)
{
	struct words command = text_split(format("/.berth/probe %s", words), ' ');

	answer_add(answer, "steps",
		   json_pack("{ss so sb ss}", "name", name, "command", json_from_words(&command),
			     "needs_image", needs == NEEDS_IMAGE, "remedy", remedy));
}

void usage_add(json_t *answer, const char *id, int load_percent, long long memory_bytes)
{
	answer_add(answer, "devices",
		   json_pack("{ss so* so*}", "id", id, "load_percent",
			     load_percent < 0 ? NULL : json_integer(load_percent), "memory_bytes",
			     memory_bytes < 0 ? NULL : json_integer(memory_bytes)));
}

bool request_wants_details(const json_t *request)
{
	return json_is_true(json_object_get(request, "details"));
}

bool request_is_from_pod(const json_t *request)
{
	const char *scheduler = json_text_at(request, "scheduler");

	return scheduler && equal(scheduler, "kubernetes");
}

int request_image(const json_t *request)
{
	const char *path = json_text_at(request, "image");

	missed_image |= !path && json_object_get(request, "image_facts");
	return path ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
}
