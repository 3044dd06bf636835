#include "hooks/shared/protocol.h"

#include <unistd.h>

#include "hooks/shared/nodes.h"
#include "runtime/base/text.h"

static int answer_request(verb_function *list, verb_function *inject, verb_function *test,
			  json_t *answer, struct error *err)
{
	const json_t *request;
	struct bytes text;

	if (read_to_end(STDIN_FILENO, 16 * MIB, &text) < 0)
		return fail_errno(err, "read the request");
	if (!(request = json_parse(&text, err)))
		return -1;

	const char *verb = json_text_at(request, "verb");

	if (verb && equal(verb, "list")) {
		json_object_set_new(answer, "devices", json_array());
		return list(request, answer, err);
	}
	if (verb && equal(verb, "inject")) {
		json_object_set_new(answer, "containerEdits", json_object());
		return inject(request, answer, err);
	}
	if (verb && equal(verb, "test") && test)
		return test(request, answer, err);
	return fail(err, "the request has no verb that this hook knows");
}

int hook_main(verb_function *list, verb_function *inject, verb_function *test)
{
	json_t *answer = json_lasting(json_object());
	struct error err;
	bool failed = answer_request(list, inject, test, answer, &err) < 0;
	const char *text = json_format(
		failed ? json_lasting(json_pack("{so}", "error", json_from_text(err.text)))
		       : answer);

	return write_all(STDOUT_FILENO, text, strlen(text)) < 0 || failed;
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

bool request_is_from_pod(const json_t *request)
{
	const char *scheduler = json_text_at(request, "scheduler");

	return scheduler && equal(scheduler, "kubernetes");
}

int request_image(const json_t *request)
{
	const char *path = json_text_at(request, "image");

	return path ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
}
