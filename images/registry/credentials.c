#include "images/registry/credentials.h"

#include <openssl/evp.h>

#include "images/index/reference.h"
#include "runtime/base/json.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/spawn.h"
#include "runtime/base/text.h"

/* Long enough to type the passphrase of a key ring. */
#define HELPER_SECONDS 60.0

static const struct {
	const char *user, *password;
} variables[] = {
	{ "BERTH_REGISTRY_USER", "BERTH_REGISTRY_PASSWORD" },
	{ "APPTAINER_DOCKER_USERNAME", "APPTAINER_DOCKER_PASSWORD" },
	{ "SINGULARITY_DOCKER_USERNAME", "SINGULARITY_DOCKER_PASSWORD" },
};

static const struct {
	const char *variable, *below;
} files[] = {
	{ "REGISTRY_AUTH_FILE", "" },
	{ "XDG_RUNTIME_DIR", "containers/auth.json" },
	{ "HOME", ".config/containers/auth.json" },
	{ "DOCKER_CONFIG", "config.json" },
	{ "HOME", ".docker/config.json" },
	{ "HOME", ".dockercfg" },
	{ "HOME", ".apptainer/docker-config.json" },
};

static const char *encode_login(const char *user, const char *password)
{
	const char *login = format("%s:%s", user, password);
	unsigned char *encoded = lasting(strlen(login) / 3 * 4 + 5);

	EVP_EncodeBlock(encoded, (const unsigned char *)login, (int)strlen(login));
	return (const char *)encoded;
}

/* A key is HOST[/PATH]. Docker's older ones are URLs, whose path means nothing. */
static const char *key_scope(const char *key)
{
	const char *scheme_end = strstr(key, "://"), *rest = scheme_end ? scheme_end + 3 : key;
	size_t length = strcspn(rest, "/");

	return format("%s%s", registry_canonical(text_span(rest, length)),
		      scheme_end ? "" : rest + length);
}

static const json_t *most_specific(json_t *entries, const char *wanted)
{
	const json_t *entry, *best = NULL;
	size_t longest = 0;
	const char *key;

	json_object_foreach (entries, key, entry) {
		const char *scope = key_scope(key);

		if (path_below(wanted, scope) && strlen(scope) > longest) {
			best = entry;
			longest = strlen(scope);
		}
	}
	return best;
}

static int ask_helper(const char *helper, const char *registry, struct credentials *found,
		      struct error *err)
{
	const char *program = format("docker-credential-%s", helper);
	const char *server = equal(registry, DOCKER_HUB) ? "https://index.docker.io/v1/" : registry;
	struct spawned child;

	/* A config copied from a laptop names a helper that is not here; public images need none.
	 */
	if (strchr(helper, '/') ||
	    spawn_start((struct spawn){ (const char *[]){ program, "get", NULL }, .input = server,
					.seconds = HELPER_SECONDS },
			&child, err) < 0) {
		say("the credential helper %s cannot be started, so it is passed over", program);
		return 0;
	}
	if (spawn_finish(&child, err) < 0)
		return fail_within(err, "the credential helper %s", program);

	const json_t *answer = child.status ? NULL : json_parse(&child.answer, err);
	const char *user = json_text_at(answer, "Username"),
		   *secret = json_text_at(answer, "Secret");

	if (secret && user && !equal(user, "<token>"))
		*found = (struct credentials){ .basic = encode_login(user, secret),
					       .origin = program };
	else if (secret)
		*found = (struct credentials){ .identity_token = secret, .origin = program };
	return 0;
}

static int search_file(const char *path, const char *registry, const char *repository,
		       struct credentials *found, struct error *err)
{
	struct bytes text;

	if (file_read(AT_FDCWD, path, 4 * MIB, &text) < 0 || !*text_trimmed(text.data))
		return 0;

	json_t *config = json_parse(&text, err), *entries = json_object_get(config, "auths");

	if (!config)
		return fail_within(err, "the login file %s", path);

	const char *wanted = path_join(registry, repository);
	const json_t *named = most_specific(json_object_get(config, "credHelpers"), wanted);
	const char *helper = named ? json_string_value(named) : json_text_at(config, "credsStore");

	if (helper && *helper && ask_helper(helper, registry, found, err) < 0)
		return -1;
	if (found->origin)
		return 0;

	const json_t *entry = most_specific(entries ? entries : config, wanted);
	const char *user = json_text_at(entry, "username"),
		   *password = json_text_at(entry, "password");

	*found = (struct credentials){ json_text_at(entry, "auth"),
				       json_text_at(entry, "identitytoken"),
				       json_text_at(entry, "registrytoken"), NULL };
	if (!found->basic && user && password)
		found->basic = encode_login(user, password);
	if (found->basic || found->identity_token || found->registry_token)
		found->origin = path;
	return 0;
}

int credentials_find(const char *registry, const char *repository, bool use_variables,
		     struct credentials *found, struct error *err)
{
	*found = (struct credentials){ 0 };
	array_each (pair, variables) {
		const char *user = getenv_filled(pair->user),
			   *password = getenv_filled(pair->password);

		if (!use_variables || !password)
			continue;
		/* NGC's keys all belong to this one name, which shells like to expand to nothing.
		 */
		user = user ? user : equal(registry, "nvcr.io") ? "$oauthtoken" : NULL;
		if (!user)
			return fail(
				err,
				"%s is set and %s is not; for NGC write '$oauthtoken' in single "
				"quotes",
				pair->password, pair->user);
		*found = (struct credentials){ .basic = encode_login(user, password),
					       .origin = pair->password };
		return 0;
	}
	array_each (file, files) {
		const char *base = getenv_filled(file->variable);

		if (base && !found->origin &&
		    search_file(path_join(base, file->below), registry, repository, found, err) < 0)
			return -1;
	}
	return 0;
}
