#include "images/registry/auth_file.h"

#include <errno.h>

#include "images/index/reference.h"
#include "images/registry/credentials.h"
#include "runtime/base/text.h"

json_t *auth_file_read(const char *path, struct error *err)
{
	struct bytes text = { "", 0 };

	if (file_read(AT_FDCWD, path, AUTH_FILE_MAX, &text) < 0 && errno != ENOENT)
		return error_set_errno(err, "read %s", path), NULL;
	if (!text.size || !*text_trimmed(text.data))
		return json_permanent(json_object());

	json_t *document = json_parse(&text, err), *logins = json_object_get(document, "auths");

	if (json_is_object(document) && (!logins || json_is_object(logins) || json_is_null(logins)))
		return document;
	if (document)
		error_set(err, "it is not an object with the member auths");
	error_prepend(err, "the login file %s", path);
	error_append(err, "correct it, or move it away");
	return NULL;
}

/* The old .dockercfg has its logins at the top. */
static json_t *logins_in(json_t *document)
{
	json_t *logins = json_object_get(document, "auths"), *member;
	const char *key;

	if (json_is_object(logins))
		return logins;
	json_object_foreach (document, key, member)
		if (json_text_at(member, "auth"))
			return document;
	json_object_set_new(document, "auths", json_object());
	return json_object_get(document, "auths");
}

size_t auth_file_remove(json_t *document, const char *scope)
{
	json_t *logins = logins_in(document), *login;
	size_t before = json_object_size(logins);
	const char *key;
	void *next;

	json_object_foreach_safe (logins, next, key, login) {
		if (equal(credentials_scope(key), scope))
			json_object_del(logins, key);
	}
	return before - json_object_size(logins);
}

void auth_file_set(json_t *document, const char *scope, const char *basic)
{
	json_t *logins = logins_in(document);

	auth_file_remove(document, scope);
	json_object_set_new(logins, equal(scope, DOCKER_HUB) ? DOCKER_HUB_LOGIN : scope,
			    json_pack("{ss}", "auth", basic));
}
