#include "launcher/build/secrets.h"

#include <stdlib.h>

#include "runtime/base/text.h"

#define SECRET_MAX MIB
#define FORM "write id=ID,src=FILE or id=ID,env=VARIABLE"

/* No message repeats an option that is malformed, since it may hold the secret itself. */
static int read_secret(const char *option, struct secret *secret, struct error *err)
{
	struct words fields = text_split(option, ',');
	const char *id = words_value(&fields, "id"), *type = words_value(&fields, "type");
	const char *file = words_value(&fields, "src"), *variable = words_value(&fields, "env");

	file = file ? file : words_value(&fields, "source");
	list_each (field, &fields)
		if (!id || !*id ||
		    !text_matches(*field, "id=* src=* source=* env=* type=file type=env"))
			return fail(err, "--secret is malformed; " FORM);
	if (!variable && (type ? equal(type, "env") : !file && getenv(id)))
		variable = file ? file : id;
	*secret = (struct secret){ .id = id };
	if (!variable)
		return file_read(AT_FDCWD, file ? file : id, SECRET_MAX, &secret->value) < 0
			       ? (error_set_errno(err, "--secret %s: read %s", id,
						  file ? file : id),
				  fail_advice(err, "name a file of at most 1 MiB"))
			       : 0;

	char *value = getenv(variable);

	if (!value)
		return fail(err, "--secret %s: its variable is not set; export it, or " FORM, id);
	secret->value = (struct bytes){ value, strlen(value) };
	return 0;
}

int secrets_read(const struct words *options, struct secrets *secrets, struct error *err)
{
	struct secret secret;

	list_each (option, options) {
		if (read_secret(*option, &secret, err) < 0)
			return -1;
		list_add(secrets, secret);
	}
	return 0;
}

const struct secret *secrets_find(const struct secrets *secrets, const char *id)
{
	const struct secret *found = NULL;

	list_each (secret, secrets)
		found = equal(secret->id, id) ? secret : found;
	return found;
}
