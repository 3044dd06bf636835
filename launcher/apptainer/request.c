/* Apptainer's flags become a request. */
#include "launcher/apptainer/action.h"

#include <pwd.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/param.h>

#include "images/index/platform.h"
#include "launcher/apptainer/verbs.h"
#include "runtime/base/cpus.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

struct request apptainer_request(const struct invocation *invocation)
{
	struct request request = REQUEST_DEFAULTS;
	const char *architecture = flag_value(invocation, "arch"),
		   *variant = flag_value(invocation, "arch-variant");
	struct error ignored;

	request.quiet = verbosity == QUIET;
	request.verbose = verbosity == VERBOSE;
	request.force = flag_is_on(invocation, "force");
	request.plain_http =
		flag_is_on(invocation, "no-https") || flag_is_on(invocation, "nohttps");
	request.pull = flag_is_on(invocation, "disable-cache") ? PULL_ALWAYS : PULL_MISSING;
	if (architecture)
		platform_parse(format("linux/%s%s%s", architecture, variant ? "/" : "",
				      variant ? variant : ""),
			       &request.platform, &ignored);
	if (flag_value(invocation, "authfile"))
		setenv("REGISTRY_AUTH_FILE", flag_value(invocation, "authfile"), true);
	if (flag_is_on(invocation, "nv") || flag_is_on(invocation, "rocm"))
		request.outlook.device_kind = !flag_is_on(invocation, "rocm") ? "nvidia.com/gpu"
					      : flag_is_on(invocation, "nv")
						      ? "nvidia.com/gpu amd.com/gpu"
						      : "amd.com/gpu";
	return request;
}

bool apptainer_is_uri(const char *word)
{
	return text_matches(word, "*://* oci:* oci-archive:* docker-archive:*");
}

const char *apptainer_image(const char *word)
{
	return apptainer_is_uri(word) ? word : path_absolute(word);
}

/* The home is the account's, whatever HOME says. */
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
	request->outlook.home = request->as_root && !given
					? "/root"
					: path_normal("/", parts.items[parts.count - 1]);
	return 0;
}

/* A directory that the user cannot write to is taken as read-only. */
static int choose_root(const struct invocation *invocation, bool compat, struct request *request,
		       struct error *err)
{
	bool throws_away = compat || flag_is_on(invocation, "writable-tmpfs");
	struct words overlays = flag_items(invocation, "overlay");

	request->read_only = !throws_away;
	list_each (word, &overlays) {
		const char *path =
			text_span(*word, strlen(*word) - (ends_with(*word, ":rw") ? 3 : 0));
		bool is_written = is_directory(AT_FDCWD, path) && access(path, W_OK) == 0;

		if (is_written && throws_away)
			return fail(err,
				    "--overlay %s would keep what --writable-tmpfs or --compat is "
				    "to throw away; add :ro, or leave that out",
				    *word);
		request->read_only &= !is_written;
		list_add(&request->overlays, is_written || !is_directory(AT_FDCWD, path)
						     ? path
						     : format("%s:ro", path));
	}
	return 0;
}

static int choose_namespaces(const struct invocation *invocation, bool contain_all,
			     struct request *request, struct error *err)
{
	const char *network = flag_value(invocation, "network");

	if (flag_is_on(invocation, "net") || network) {
		if (!network || !equal(network, "none"))
			return fail(err,
				    "--net with --network %s is not supported by berth, as it "
				    "takes root; give --network none, or leave both out",
				    network ? network : "bridge");
		request->namespaces |= CLONE_NEWNET;
	}
	request->namespaces |=
		(contain_all || flag_is_on(invocation, "pid")) && !flag_is_on(invocation, "no-pid")
			? CLONE_NEWPID
			: 0;
	request->namespaces |= contain_all || flag_is_on(invocation, "ipc") ? CLONE_NEWIPC : 0;
	request->namespaces |= flag_is_on(invocation, "uts") || flag_value(invocation, "hostname")
				       ? CLONE_NEWUTS
				       : 0;
	return 0;
}

static int choose_limits(const struct invocation *invocation, struct request *request,
			 struct error *err)
{
	const char *memory = flag_value(invocation, "memory"),
		   *cpus = flag_value(invocation, "cpus");
	char *end = "";
	double share = cpus ? strtod(cpus, &end) : 0;

	if (cpus && (*end || !(share > 0)))
		return fail(err, "--cpus %s is not a number above 0", cpus);
	request->cpus = (unsigned)MIN(share + 0.999, cpus_count());
	if (memory &&
	    parse_size(memory[strspn(memory, "0123456789")] ? memory : format("%sb", memory),
		       &request->memory_bytes, err) < 0)
		return fail_within(err, "--memory");
	return 0;
}

int action_request(const struct invocation *invocation, struct request *request, struct error *err)
{
	bool compat = flag_is_on(invocation, "compat"),
	     contain_all = compat || flag_is_on(invocation, "containall");
	struct action *action = allocate_permanent(sizeof *action);
	struct rules *rules = allocate_permanent(sizeof *rules);

	*action = (struct action){ invocation,
				   .contain = contain_all || flag_is_on(invocation, "contain"),
				   .clean_env = contain_all || flag_is_on(invocation, "cleanenv"),
				   .no_eval = compat || flag_is_on(invocation, "no-eval") };
	*rules = (struct rules){ action_plan_view, action_plan_process, action_conclude,
				 action_announce, action };
	*request = apptainer_request(invocation);
	request->rules = rules;
	request->as_root = flag_is_on(invocation, "fakeroot");
	request->unpack = flag_is_on(invocation, "unsquash");
	request->outlook.no_placeholders = request->outlook.no_other_devices = true;

	struct words left_out = flag_items(invocation, "no-mount");

	list_each (name, &left_out)
		if (**name == '/')
			list_add(&request->no_mounts, path_normal("/", *name));
	/* The datasets are what a site would put among its bind paths. */
	request->outlook.no_datasets = action->contain || words_contain(&left_out, "bind-paths");
	if (compat || flag_is_on(invocation, "no-umask"))
		umask(022);
	return choose_home(action, request, err) < 0 ||
			       choose_root(invocation, compat, request, err) < 0 ||
			       choose_namespaces(invocation, contain_all, request, err) < 0 ||
			       choose_limits(invocation, request, err) < 0
		       ? -1
		       : binds_parse(invocation, &action->binds, err);
}
