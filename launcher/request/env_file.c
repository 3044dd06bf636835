#include "launcher/request/env_file.h"

#include "runtime/base/text.h"
#include "runtime/base/user_text.h"

#define ENV_FILE_MAX MIB

bool variable_name_is_valid(const char *assignment)
{
	size_t length = strcspn(assignment, "=");
	/* Only a shell rejects a dot or a dash in a name. But such a word without a value is
	 * probably the name of an image, so it is refused. */
	const char *refused = assignment[length] ? "*[!A-Za-z0-9_.-]*" : "[0-9]* *[!A-Za-z0-9_]*";

	return length && !text_matches(text_span(assignment, length), refused);
}

/* Removes the quotes around the whole value, and any comment after it. */
static int parse_value(const char *text, const char **value, struct error *err)
{
	const char *start = text_trimmed(text);

	if (*start != '"' && *start != '\'') {
		size_t length = 0;

		while (text[length] && !(strchr(" \t", text[length]) && text[length + 1] == '#'))
			length++;
		*value = text_trimmed(text_span(text, length));
		return 0;
	}

	char *inner = allocate_permanent(strlen(start)), *end = inner;
	const char *c = start + 1;

	for (; *c && *c != *start; c++) {
		c += *start == '"' && *c == '\\' && c[1] && strchr("\"\\$`", c[1]);
		*end++ = *c;
	}
	if (!*c)
		return fail(err, "the quote is not closed; a value must stay on one line");
	c += 1 + strspn(c + 1, " \t");
	if (*c && *c != '#')
		return fail(err, "text follows the closing quote; quote the whole value");
	*value = inner;
	return 0;
}

int env_line_parse(const char *line, struct words *assignments, struct error *err)
{
	if (text_matches(line, "export[[:blank:]]*"))
		line = text_trimmed(line + strlen("export"));

	const char *sign = strchr(line, '='), *value = NULL;
	const char *name = text_trimmed(text_before(line, "="));

	if (sign && parse_value(sign + 1, &value, err) < 0)
		return -1;

	const char *assignment = value ? format("%s=%s", name, value) : name;

	if (!variable_name_is_valid(assignment))
		return fail(err, "expected NAME=VALUE; commands belong in the job script");
	list_add(assignments, assignment);
	return 0;
}

int env_file_read(const char *path, struct words *assignments, struct error *err)
{
	char *text;

	*assignments = (struct words){ 0 };
	if (user_text_read(path, ENV_FILE_MAX, &text, err) < 0)
		return -1;
	for (unsigned number = 1; text; number++) {
		const char *line = text_trimmed(strsep(&text, "\r\n"));

		if (*line && *line != '#' && env_line_parse(line, assignments, err) < 0)
			return fail_within(err, "%s, line %u", path, number);
		if (assignments->count > LIST_ITEMS_MAX)
			return fail(err,
				    "%s has more than the limit of %d variables; let the job read "
				    "it instead",
				    path, LIST_ITEMS_MAX);
	}
	return 0;
}
