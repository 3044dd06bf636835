#include "launcher/image/login.h"

#include <stdlib.h>

#include "launcher/image/image.h"
#include "launcher/request/context.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

/* podman's default is in XDG_RUNTIME_DIR, which other nodes do not see and a logout empties. */
static const char *default_file(const struct login_request *asked, const struct user *user)
{
	const char *home = getenv_filled("HOME") ? getenv("HOME") : user->identity.home;

	if (asked->file_in_home)
		return path_join(home, asked->file_in_home);
	if (getenv_filled("REGISTRY_AUTH_FILE"))
		return getenv("REGISTRY_AUTH_FILE");
	return path_join(getenv_filled("XDG_CONFIG_HOME") ? getenv("XDG_CONFIG_HOME")
							  : path_join(home, ".config"),
			 "containers/auth.json");
}

int login_run(const struct login_request *asked, struct error *err)
{
	const struct login_options *options = &asked->options;
	struct context context;

	if (context_load(NULL, &context, err) < 0)
		return -1;

	struct image_request wanted = image_request_base(
		&(struct image_options){ .plain_http = options->plain_http }, &context.config);

	wanted.images = words_of(asked->registry);
	wanted.user = options->user;
	wanted.reads_password = options->reads_password;
	wanted.auth_file = path_absolute(options->auth_file ? options->auth_file
							    : default_file(asked, &context.user));
	wanted.json = asked->json;
	/* This is how a later command is told of such a file. */
	if (options->auth_file && equal(asked->verb, "login"))
		setenv("REGISTRY_AUTH_FILE", wanted.auth_file, true);

	return image_helper_run_on_terminal(asked->verb, &wanted, err);
}
