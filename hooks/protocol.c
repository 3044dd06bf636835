#include "hooks/protocol.h"

#include <unistd.h>

#include "runtime/base/text.h"

static json_t *answer_request(const struct verb *verbs, struct error *err)
{
	const json_t *request;
	struct bytes text;

	if (read_to_end(STDIN_FILENO, MIB, &text) < 0) {
		error_set_errno(err, "read the request");
		return NULL;
	}
	if (!(request = json_parse(&text, err)))
		return NULL;

	const char *verb = json_text_at(request, "verb");

	for (; verb && verbs->name; verbs++)
		if (equal(verbs->name, verb))
			return verbs->answer(request, err);
	error_set(err, "the request has no verb that this hook knows");
	return NULL;
}

int hook_main(const struct verb *verbs)
{
	struct error err;
	json_t *answer = answer_request(verbs, &err);
	const char *text = json_format(json_lasting(
		answer ? answer : json_pack("{so}", "error", json_from_text(err.text))));

	return write_all(STDOUT_FILENO, text, strlen(text)) < 0 || !answer;
}
