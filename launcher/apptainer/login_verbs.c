/* Apptainer's registry login and logout, and their older names under remote. */
#include <stdlib.h>

#include "launcher/apptainer/verbs.h"
#include "launcher/image/login.h"
#include "runtime/base/text.h"

int verb_login(const struct invocation *invocation, struct error *err)
{
	const char *registry = invocation->operands.items[0],
		   *password = flag_value(invocation, "password");
	const struct login_request asked = {
		ends_with(invocation->verb, "login") ? "login" : "logout",
		registry,
		{ .user = flag_value(invocation, "username"),
		  .auth_file = flag_value(invocation, "authfile"),
		  .reads_password = flag_is_on(invocation, "password-stdin"),
		  .plain_http = flag_is_on(invocation, "insecure") },
		.file_in_home = ".apptainer/docker-config.json",
	};

	if (after(invocation->verb, "remote") && !text_matches(registry, "docker://* oras://*"))
		return fail(err,
			    "remote endpoints and key servers are not supported by berth; name "
			    "a registry as docker://HOST");
	/* Other users can read a command line, so berth-image does not get it there. */
	if (password)
		setenv("BERTH_REGISTRY_PASSWORD", password, true);

	int status = login_run(&asked, err);

	return status > 0 ? STATUS_FATAL : status;
}
