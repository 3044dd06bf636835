/* berth-image does everything that parses untrusted data or uses the network. berth starts it. */
#include <signal.h>
#include <sys/resource.h>

#include "images/commands/admit.h"
#include "images/commands/build_result.h"
#include "images/commands/build_steps.h"
#include "images/commands/copy_to_node.h"
#include "images/commands/export.h"
#include "images/commands/logins.h"
#include "images/commands/prepare.h"
#include "images/commands/publish.h"
#include "images/commands/pull.h"
#include "images/commands/push.h"
#include "images/commands/remove.h"
#include "images/commands/retire.h"
#include "images/commands/sandbox.h"
#include "images/commands/save.h"
#include "images/commands/show.h"
#include "images/commands/sign.h"
#include "images/commands/tag.h"
#include "images/commands/verify.h"
#include "images/commands/verify_datasets.h"
#include "images/io/progress.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

static const struct verb {
	const char *name;
	int (*run)(const struct image_request *, struct store *, struct error *);
	bool uses_store;
	bool answers_with_error; /* berth prints it, with what it knows besides */
	bool needs_no_signature; /* it only looks at an image */
} verbs[] = {
	{ "provide", command_provide, true, .answers_with_error = true },
	{ "pull", command_pull, .uses_store = true },
	{ "push", command_push, .uses_store = true },
	{ "push-oci", command_push_oci, .uses_store = true },
	{ "export", command_export, .uses_store = true },
	{ "tag", command_tag, .uses_store = true },
	{ "save", command_save, true, .answers_with_error = true },
	{ "sandbox", command_sandbox, true, .answers_with_error = true },
	{ "step-base", command_step_base, true, .answers_with_error = true },
	{ "step-copy", command_step_copy, true, .answers_with_error = true },
	{ "step-commit", command_step_commit, true, .answers_with_error = true },
	{ "step-bind", command_step_bind, true, .answers_with_error = true },
	{ "step-finish", command_step_finish, true, .answers_with_error = true },
	{ "step-store", command_step_store, true, .answers_with_error = true },
	{ "list", command_list, .uses_store = true },
	{ "inspect", command_inspect, true, .needs_no_signature = true },
	{ "verify", command_verify, true, .needs_no_signature = true },
	{ "verify-sif", command_verify_sif, false, .answers_with_error = true },
	{ "check-keys", command_check_keys, false, .answers_with_error = true },
	{ "sign", command_sign, .uses_store = false },
	{ "login", command_log_in, .uses_store = false },
	{ "logout", command_log_out, .uses_store = false },
	{ "admit", command_admit, true, .answers_with_error = true },
	{ "remove", command_remove, .uses_store = true },
	{ "prune", command_prune, .uses_store = true },
	{ "publish", command_publish, .uses_store = false },
	{ "retire", command_retire, .uses_store = false },
	{ "verify-datasets", command_verify_datasets, .uses_store = false },
	{ "keep-hot", command_keep_hot, .uses_store = false },
	{ "reserve", command_reserve, .uses_store = true },
	{ "stage", command_stage, true, .answers_with_error = true },
	{ "warm", command_warm, true, .answers_with_error = true },
};

/* An image of many layers takes a few descriptors for each. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static int run(const struct verb *verb, char *const *arguments, struct error *err)
{
	static struct image_request request;
	scoped(store_close) struct store store = { .staging.fd = -1 };

	if (image_request_decode(arguments, &request, err) < 0)
		return -1;
	verbosity = request.quiet ? QUIET : request.verbose ? VERBOSE : NORMAL;
	if (verb->needs_no_signature)
		request.policy.signature_file = NULL;
	raise_descriptor_limit();
	/* Turn both signals into write errors, so that there is a message and a clean-up. */
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	if ((verb->uses_store && store_open(request.cache, &store, err) < 0) ||
	    verb->run(&request, &store, err) < 0)
		return -1;
	return output_finish(err);
}

int main(int argc, char **argv)
{
	struct error err;

	array_each (verb, verbs) {
		if (argc < 3 || !equal(argv[1], verb->name))
			continue;
		if (run(verb, argv + 2, &err) == 0)
			return 0;
		progress_stop();
		fflush(stdout);
		if (verb->answers_with_error)
			fputs(err.text, stdout);
		else
			say_error("%s", err.text);
		return STATUS_FAILED;
	}
	say_error("berth-image is started by berth; see berth-internals(7)");
	return STATUS_FAILED;
}
