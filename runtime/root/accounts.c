#include "runtime/root/accounts.h"

#include <stdlib.h>

#include "runtime/base/root.h"
#include "runtime/base/text.h"

#define ACCOUNT_FILE_MAX MIB
/* The kernel shows this id for all ids that are not mapped. */
#define OVERFLOW_ID 65534

enum { UID_FIELD = 2, HOME_FIELD = 5 };

/* A name or a home from the environment must not add a field or a line. */
static const char *field(const char *text)
{
	char *safe = text_copy(text);

	for (char *c = safe; (c = strpbrk(c, ":\n"));)
		*c = '_';
	return safe;
}

static bool has_id(const char *line, unsigned long id)
{
	const char *colon = strchr(line, ':');

	colon = colon ? strchr(colon + 1, ':') : NULL;
	return colon && strtoul(colon + 1, NULL, 10) == id;
}

/* Adds the user's line to the image's file, and drops any line with the same name or id. */
static struct bytes merge(int image, const char *path, const char *name, unsigned id,
			  const char *own_line, const char *overflow_line)
{
	struct bytes original = { "", 0 };
	struct words kept = { 0 };
	const char *prefix = format("%s:", name);
	bool names_overflow = id == OVERFLOW_ID;

	root_read(image, path, ACCOUNT_FILE_MAX, &original);

	struct words lines = text_split(original.data, '\n');

	list_each (line, &lines) {
		if (!**line || after(*line, prefix) || has_id(*line, id))
			continue;
		names_overflow |= has_id(*line, OVERFLOW_ID);
		list_add(&kept, *line);
	}
	if (!names_overflow)
		list_add(&kept, overflow_line);
	list_add(&kept, own_line);

	char *text = format("%s\n", text_join(&kept, "\n"));

	return (struct bytes){ text, strlen(text) };
}

/* Prefers the user's own shell, if the image has it. */
static const char *login_shell(int image, const struct identity *identity)
{
	const char *shells[] = { identity->shell, "/bin/bash" };
	struct stat status;

	array_each (shell, shells)
		if (*shell && text_matches(*shell, "/*sh") &&
		    root_stat(image, *shell, &status) == 0)
			return *shell;
	return "/bin/sh";
}

struct bytes accounts_passwd(int image, const struct identity *identity)
{
	const char *name = field(identity->user);

	return merge(image, "/etc/passwd", name, identity->uid,
		     format("%s:x:%u:%u:%s:%s:%s", name, identity->uid, identity->gid,
			    field(identity->full_name ? identity->full_name : ""),
			    field(identity->home), field(login_shell(image, identity))),
		     "nobody:x:65534:65534::/nonexistent:/bin/false");
}

struct bytes accounts_group(int image, const struct identity *identity)
{
	const char *name = field(identity->group);

	return merge(image, "/etc/group", name, identity->gid,
		     format("%s:x:%u:", name, identity->gid), "nogroup:x:65534:");
}

const char *accounts_home(int image, const char *user)
{
	const char *name = user ? text_before(user, ":") : "root";
	struct bytes passwd = { "", 0 };

	if (text_matches(name, "root 0"))
		return "/root";
	root_read(image, "/etc/passwd", ACCOUNT_FILE_MAX, &passwd);

	struct words lines = text_split(passwd.data, '\n');

	list_each (line, &lines) {
		struct words fields = text_split(*line, ':');

		if (fields.count > HOME_FIELD &&
		    (equal(fields.items[0], name) || equal(fields.items[UID_FIELD], name)))
			return fields.items[HOME_FIELD];
	}
	return NULL;
}
