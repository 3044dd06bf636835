#include "images/registry/credentials.h"

#include "images/index/reference.h"
#include "images/io/base64.h"
#include "runtime/base/json.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/spawn.h"
#include "runtime/base/text.h"

/* This is long enough to type the passphrase of a key ring. */
#define HELPER_SECONDS 60.0

static const struct {
	const char *user, *password;
} variables[] = {
	{ "BERTH_REGISTRY_USER", "BERTH_REGISTRY_PASSWORD" },
	{ "APPTAINER_DOCKER_USERNAME", "APPTAINER_DOCKER_PASSWORD" },
	{ "SINGULARITY_DOCKER_USERNAME", "SINGULARITY_DOCKER_PASSWORD" },
};

struct login_file {
	const char *path;
	/* Set if another user could have created a file at this path. */
	bool must_be_own;
};

struct login_files LIST_OF(struct login_file);

static void add_below(struct login_files *files, const char *variable, const char *below)
{
	if (getenv_filled(variable))
		list_add(files, { path_join(getenv_filled(variable), below), false });
}

/*
 * A batch job, or a login without logind, has no XDG_RUNTIME_DIR. Then podman uses /run/user or a
 * temporary directory whose name depends on its release, and skopeo uses /run/containers.
 */
static void add_runtime_directories(struct login_files *files)
{
	static const char *const temporary[] = { "podman-run", "storage-run", "containers-user" };
	struct words bases = { 0 };

	list_add(files, { format("/run/user/%u/containers/auth.json", getuid()), false });
	words_add(&bases, getenv_filled("TMPDIR"), "/tmp");
	list_each (base, &bases)
		array_each (name, temporary)
			list_add(files,
				 { format("%s/%s-%u/containers/auth.json", *base, *name, getuid()),
				   true });
	list_add(files, { format("/run/containers/%u/auth.json", getuid()), false });
}

static struct login_files login_files(void)
{
	struct login_files files = { 0 };

	add_below(&files, "REGISTRY_AUTH_FILE", "");
	add_below(&files, "XDG_RUNTIME_DIR", "containers/auth.json");
	add_below(&files, "XDG_CONFIG_HOME", "containers/auth.json");
	add_below(&files, "HOME", ".config/containers/auth.json");
	add_below(&files, "DOCKER_CONFIG", "config.json");
	add_below(&files, "HOME", ".docker/config.json");
	add_below(&files, "HOME", ".dockercfg");
	add_below(&files, "HOME", ".apptainer/docker-config.json");
	add_runtime_directories(&files);
	return files;
}

static int read_login_file(const struct login_file *file, struct bytes *text)
{
	/* Check the directories too: a link in another user's could lead to any of our files. */
	const char *parent = path_parent(file->path);
	const char *const steps[] = { path_parent(parent), parent, file->path };
	struct stat status;

	array_each (step, steps)
		if (file->must_be_own && (lstat(*step, &status) < 0 || status.st_uid != getuid() ||
					  (status.st_mode & S_IWOTH)))
			return -1;
	return file_read(AT_FDCWD, file->path, AUTH_FILE_MAX, text);
}

const char *credentials_encode(const char *user, const char *password)
{
	const char *login = format("%s:%s", user, password);

	return base64_encode(login, strlen(login));
}

/* Older Docker keys are URLs, whose path is ignored. */
const char *credentials_scope(const char *key)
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
		const char *scope = credentials_scope(key);

		if (path_below(wanted, scope) && strlen(scope) > longest) {
			best = entry;
			longest = strlen(scope);
		}
	}
	return best;
}

static int run_helper(const char *helper, const char *registry, struct credentials *found,
		      struct error *err)
{
	const char *program = format("docker-credential-%s", helper);
	const char *server = equal(registry, DOCKER_HUB) ? DOCKER_HUB_LOGIN : registry;
	struct spawned child;

	/* A config copied from a laptop may name a missing helper. Public images need none. */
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
		*found = (struct credentials){ .basic = credentials_encode(user, secret),
					       .origin = program };
	else if (secret)
		*found = (struct credentials){ .identity_token = secret, .origin = program };
	return 0;
}

static int search_file(const struct login_file *file, const char *registry, const char *repository,
		       struct credentials *found, struct error *err)
{
	const char *path = file->path;
	struct bytes text;

	if (read_login_file(file, &text) < 0 || !*text_trimmed(text.data))
		return 0;

	json_t *config = json_parse(&text, err), *entries = json_object_get(config, "auths");

	if (!config)
		return fail_within(err, "the login file %s", path);

	const char *wanted = path_join(registry, repository);
	const json_t *named = most_specific(json_object_get(config, "credHelpers"), wanted);
	const char *helper = named ? json_string_value(named) : json_text_at(config, "credsStore");

	if (helper && *helper && run_helper(helper, registry, found, err) < 0)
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
		found->basic = credentials_encode(user, password);
	if (found->basic || found->identity_token || found->registry_token)
		found->origin = path;
	return 0;
}

/* All NGC keys use this user name, which shells tend to expand to nothing. */
const char *credentials_usual_user(const char *registry)
{
	return equal(registry, "nvcr.io") ? "$oauthtoken" : NULL;
}

void credentials_from_variables(const char **user, const char **password)
{
	array_each (pair, variables) {
		*user = *user ? *user : getenv_filled(pair->user);
		*password = *password ? *password : getenv_filled(pair->password);
	}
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
		user = user ? user : credentials_usual_user(registry);
		if (!user)
			return fail(
				err,
				"%s is set and %s is not; for NGC write '$oauthtoken' in single "
				"quotes",
				pair->password, pair->user);
		*found = (struct credentials){ .basic = credentials_encode(user, password),
					       .origin = pair->password };
		return 0;
	}

	struct login_files files = login_files();

	list_each (file, &files)
		if (!found->origin && search_file(file, registry, repository, found, err) < 0)
			return -1;
	return 0;
}
