#include "launcher/apptainer/action.h"

#include <pwd.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "launcher/apptainer/images.h"
#include "launcher/image/overlay_file.h"
#include "runtime/base/cpus.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

/* The home comes from the passwd entry, whatever HOME says. */
static int choose_home(struct action *action, struct request *request, struct error *err)
{
	const char *given = flag_value(action->invocation, "home");
	const struct passwd *account = getpwuid(geteuid());
	struct words parts = text_split(given			? given
					: account		? account->pw_dir
					: getenv_filled("HOME") ? getenv("HOME")
								: "/",
					given ? ':' : 0);

	if (parts.count > 2 || *parts.items[parts.count - 1] != '/')
		return fail(
			err,
			"--home %s: expected SRC[:DST], where the destination is an absolute path",
			text_join(&parts, ":"));
	action->home_is_given = given;
	action->home_source = parts.items[0];
	request->policy.view.home = request->options.root.as_root && !given
					    ? "/root"
					    : path_normal("/", parts.items[parts.count - 1]);
	return 0;
}

/* An overlay that the user cannot write to is taken as read-only. */
static int choose_root(const struct invocation *invocation, bool compat, struct root_options *root,
		       struct error *err)
{
	bool throws_away = compat || flag_is_on(invocation, "writable-tmpfs");
	struct words overlays = flag_items(invocation, "overlay");

	root->writable = flag_is_on(invocation, "writable");
	root->read_only = !throws_away && !root->writable;
	if (root->writable && throws_away)
		say("--writable keeps the changes, so --writable-tmpfs has no effect");
	list_each (word, &overlays) {
		const char *path =
			text_span(*word, strlen(*word) - (ends_with(*word, ":rw") ? 3 : 0));
		bool takes_changes = is_directory(AT_FDCWD, path) || overlay_file_is_ext3(path);
		bool is_written = takes_changes && access(path, W_OK) == 0;

		if (is_written && throws_away)
			return fail(err,
				    "--overlay %s would keep what --writable-tmpfs or --compat is "
				    "to throw away; add :ro, or leave that out",
				    *word);
		root->read_only &= !is_written;
		list_add(&root->overlays,
			 is_written || !takes_changes ? path : format("%s:ro", path));
	}
	return 0;
}

static int choose_namespaces(const struct invocation *invocation, bool contain_all, int *namespaces,
			     struct error *err)
{
	const char *network = flag_value(invocation, "network");

	if (flag_is_on(invocation, "net") || network) {
		if (!network || !equal(network, "none"))
			return fail(err,
				    "--net with --network %s is not supported by berth, as it "
				    "takes root; give --network none, or leave both out",
				    network ? network : "bridge");
		*namespaces |= CLONE_NEWNET;
	}
	*namespaces |=
		(contain_all || flag_is_on(invocation, "pid")) && !flag_is_on(invocation, "no-pid")
			? CLONE_NEWPID
			: 0;
	*namespaces |= contain_all || flag_is_on(invocation, "ipc") ? CLONE_NEWIPC : 0;
	*namespaces |= flag_is_on(invocation, "uts") || flag_value(invocation, "hostname")
			       ? CLONE_NEWUTS
			       : 0;
	return 0;
}

static int choose_limits(const struct invocation *invocation, struct limit_options *limits,
			 struct error *err)
{
	const char *memory = flag_value(invocation, "memory"),
		   *cpus = flag_value(invocation, "cpus");
	char *end = "";
	double share = cpus ? strtod(cpus, &end) : 0;

	if (cpus && (*end || !(share > 0)))
		return fail(err, "--cpus %s is not a number above 0", cpus);
	limits->cpus = (unsigned)MIN(share + 0.999, cpus_count());
	if (memory &&
	    parse_size(memory[strspn(memory, "0123456789")] ? memory : format("%sb", memory),
		       &limits->memory_bytes, err) < 0)
		return fail_within(err, "--memory");
	return 0;
}

const char *apptainer_device_kinds(const struct invocation *invocation)
{
	struct words kinds = { 0 };

	words_add(&kinds,
		  flag_is_on(invocation, "nv") || flag_is_on(invocation, "nvccli")
			  ? "nvidia.com/gpu"
			  : NULL,
		  flag_is_on(invocation, "rocm") ? "amd.com/gpu" : NULL);
	return kinds.count ? text_join(&kinds, " ") : NULL;
}

static struct job_policy policy_for(const struct action *action, const struct words *left_out)
{
	return (struct job_policy){
		.view.no_placeholders = true,
		/* The datasets are treated like Apptainer's site-wide bind paths. */
		.view.only_named_datasets =
			action->contain || words_contain(left_out, "bind-paths"),
		.devices = { .kinds = apptainer_device_kinds(action->invocation),
			     .only_if_asked = true },
		/* Under Apptainer the root is thrown away only if the user asked for that. */
		.keeps_nothing = true,
		/* Apptainer leaves the limits to the scheduler. */
		.ignores_allocation_limits = true,
	};
}

int action_from_flags(const struct invocation *invocation, struct action *action,
		      struct request *request, struct error *err)
{
	bool compat = flag_is_on(invocation, "compat"),
	     contain_all = compat || flag_is_on(invocation, "containall");
	const struct words left_out = flag_items(invocation, "no-mount");
	struct job_options *options = &request->options;

	*action = (struct action){ invocation,
				   .contain = contain_all || flag_is_on(invocation, "contain"),
				   .clean_env = contain_all || flag_is_on(invocation, "cleanenv"),
				   .no_eval = compat || flag_is_on(invocation, "no-eval") };
	*request = (struct request){
		.options.image = apptainer_image_options(invocation),
		.options.root.as_root = flag_is_on(invocation, "fakeroot"),
		.policy = policy_for(action, &left_out),
	};
	list_each (name, &left_out)
		if (**name == '/')
			list_add(&options->mounts.no_mounts, path_normal("/", *name));
	if (compat || flag_is_on(invocation, "no-umask"))
		umask(022);
	if (choose_home(action, request, err) < 0 ||
	    choose_root(invocation, compat, &options->root, err) < 0 ||
	    choose_namespaces(invocation, contain_all, &options->namespaces, err) < 0 ||
	    choose_limits(invocation, &options->limits, err) < 0)
		return -1;
	return binds_parse(invocation, &action->binds, err);
}

const char *action_chosen_directory(const struct action *action)
{
	const char *directory = flag_value(action->invocation, "cwd");

	return directory ? directory : flag_value(action->invocation, "pwd");
}
