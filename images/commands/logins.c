#include "images/commands/logins.h"

#include <strings.h>
#include <sys/file.h>

#include "images/index/reference.h"
#include "images/io/prompt.h"
#include "images/registry/auth_file.h"
#include "images/registry/credentials.h"
#include "images/registry/registry.h"
#include "images/store/atomic_file.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"
#include "runtime/base/user_text.h"

#define PASSWORD_MAX (64 * KIB)

struct target {
	const char *registry, *prefix; /* the prefix may be empty */
	const char *scope;	       /* both together */
};

static int parse_target(const char *word, struct target *target, struct error *err)
{
	const char *scheme_end = strstr(word, "://"), *rest = scheme_end ? scheme_end + 3 : word;
	const char *host = text_before(rest, "/");
	const char *path = path_normal("/", rest + strlen(host)) + 1;
	/* As in Docker's files, the path of an https:// address or of the API means nothing. */
	const char *prefix =
		(strncasecmp(word, "http", 4) == 0 && scheme_end) || text_matches(path, "v1 v2")
			? ""
			: path;
	struct reference reference;
	struct error ignored;

	if (strchr(word, '@'))
		return fail(err, "name the registry without a user, a password or a digest; give "
				 "the user with --username");
	if ((scheme_end && !text_matches(word, "docker://* oras://* https://* http://*")) ||
	    !(strpbrk(host, ".:") || equal(host, "localhost")) ||
	    reference_parse(format("%s/%s/x", host, *prefix ? prefix : "x"), NULL, &reference,
			    &ignored) < 0)
		return fail(
			err,
			"'%s' is not a registry; write HOST[:PORT][/PREFIX], such as docker.io, "
			"without a tag",
			word);
	*target = (struct target){ reference.registry, prefix,
				   *prefix ? path_join(reference.registry, prefix)
					   : reference.registry };
	return 0;
}

static const char *read_password(struct error *err)
{
	struct bytes text;

	if (read_to_end(STDIN_FILENO, PASSWORD_MAX, &text) < 0)
		return errno == EFBIG
			       ? error_set(err, "the password is longer than the limit of 64 KiB")
			       : error_set_errno(err, "read the password"),
		       NULL;
	if (strlen(text.data) != text.size)
		return error_set(err, "the password holds NUL bytes; save it as UTF-8"), NULL;

	size_t length = user_text_decode(text.data, text.size);

	while (length && strchr("\r\n", text.data[length - 1]))
		length--;
	if (!length)
		return error_set(err, "standard input holds no password; is a variable unset?"),
		       NULL;
	return text_span(text.data, length);
}

/* Returns USER:PASSWORD in base64, or NULL. */
static const char *ask_for_login(const struct image_request *request, const char *registry,
				 struct error *err)
{
	const char *user = request->user, *password = NULL;

	credentials_from_variables(&user, &password);
	if (!user)
		user = credentials_usual_user(registry);
	if (!user && !request->reads_password)
		user = prompt_on_terminal("User name: ", false);
	if (!user || !*user)
		return error_set(err, "no user name was given; add --username"), NULL;
	if (strchr(user, ':'))
		return error_set(err, "a user name cannot have a colon; give only the name"), NULL;
	if (request->reads_password && !(password = read_password(err)))
		return NULL;
	if (!password && !(password = prompt_on_terminal("Password or token: ", true)))
		return error_set(err, "no password was given; pipe it in with --password-stdin"),
		       NULL;
	return credentials_encode(user, password);
}

static int write_file(const char *path, const json_t *document, struct error *err)
{
	scoped(atomic_file_discard) struct atomic_file file = { .fd = -1 };
	const char *text = json_format(document);

	if (atomic_file_create(path_parent(path), &file, err) < 0)
		return -1;
	/* A default ACL of the directory overrides the umask. */
	if (fchmod(file.fd, 0600) < 0 || write_all(file.fd, text, strlen(text)) < 0)
		return fail_errno(err, "write %s", path);
	return atomic_file_commit(&file, path, true, err);
}

/* Stores the login, or with NULL removes it. Returns 0 if there was none to remove. */
static int change_file(const char *named, const char *scope, const char *basic, struct error *err)
{
	/* A link, as from a repository of dot files, stays a link. */
	const char *path = path_real(named) ? path_real(named) : named;
	struct stat status;

	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return fail(err, "%s is not a regular file; choose another with --authfile", path);
	umask(077);
	if (basic && make_directories(AT_FDCWD, path_parent(path), 0700) < 0)
		return fail_errno(err, "make %s", path_parent(path));

	/* Two logins at once must not lose each other's entry. */
	auto_close int directory = open(path_parent(path), O_LIST);

	flock(directory, LOCK_EX);

	json_t *document = auth_file_read(path, err);

	if (!document)
		return -1;
	if (basic)
		auth_file_set(document, scope, basic);
	else if (!auth_file_remove(document, scope))
		return 0;
	return write_file(path, document, err) < 0 ? -1 : 1;
}

static void print_result(const struct image_request *request, const struct target *target)
{
	if (request->json)
		json_print(json_permanent(json_pack("{ss so}", "registry", target->scope, "path",
						    json_from_text(request->auth_file))));
}

static const char *how_to_remove(const struct credentials *found, const struct target *target)
{
	if (!file_exists(AT_FDCWD, found->origin))
		return format("remove that with %s erase", found->origin);
	return format("remove that with berth logout --authfile %s %s",
		      text_shell_word(found->origin), target->scope);
}

static int log_in(const struct image_request *request, const struct target *target,
		  struct error *err)
{
	const char *basic = auth_file_read(request->auth_file, err)
				    ? ask_for_login(request, target->registry, err)
				    : NULL;
	struct credentials found;

	if (!basic || registry_check_login(request, target->registry, basic, err) < 0 ||
	    change_file(request->auth_file, target->scope, basic, err) < 0 ||
	    credentials_find(target->registry, target->prefix, false, &found, err) < 0)
		return -1;
	if (found.origin && !(found.basic && equal(found.basic, basic)))
		return fail(err,
			    "it is stored in %s, but berth would use the other login in %s; %s",
			    request->auth_file, found.origin, how_to_remove(&found, target));
	print_result(request, target);
	say("the login for %s is stored in %s", target->scope, request->auth_file);
	return 0;
}

int command_log_in(const struct image_request *request, struct store *store, struct error *err)
{
	struct target target;

	(void)store;
	if (parse_target(request->images.items[0], &target, err) < 0)
		return -1;
	return log_in(request, &target, err) < 0 ? fail_within(err, "log in to %s", target.scope)
						 : 0;
}

int command_log_out(const struct image_request *request, struct store *store, struct error *err)
{
	struct credentials found;
	struct target target;
	struct error ignored;

	(void)store;
	if (parse_target(request->images.items[0], &target, err) < 0)
		return -1;

	int removed = change_file(request->auth_file, target.scope, NULL, err);

	if (removed < 0)
		return fail_within(err, "log out of %s", target.scope);

	const char *other =
		credentials_find(target.registry, target.prefix, false, &found, &ignored) == 0 &&
				found.origin && !*target.prefix
			? format("; %s has one, so %s", found.origin,
				 how_to_remove(&found, &target))
			: "";

	if (!removed)
		return fail(err, "%s has no login for %s%s", request->auth_file, target.scope,
			    other);
	print_result(request, &target);
	(*other ? say_error : say)("the login for %s is removed from %s%s", target.scope,
				   request->auth_file, other);
	return 0;
}
