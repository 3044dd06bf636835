/* exec, run, shell and test: Apptainer's flags become a request. */
#include "launcher/apptainer/action.h"

#include <errno.h>
#include <pwd.h>
#include <sched.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "images/index/platform.h"
#include "launcher/apptainer/verbs.h"
#include "launcher/commands/commands.h"
#include "launcher/jobs/running.h"
#include "launcher/reporting/ending.h"
#include "runtime/base/cpus.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"
#include "runtime/environment.h"

#define SCRIPTS "/.singularity.d/"

struct request apptainer_request(const struct invocation *invocation)
{
	struct request request = REQUEST_DEFAULTS;
	const char *architecture = flag_value(invocation, "arch"),
		   *variant = flag_value(invocation, "arch-variant");
	struct error ignored;

	request.quiet = verbosity == QUIET;
	request.verbose = verbosity == VERBOSE;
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

const char *apptainer_image(const char *word)
{
	return text_matches(word, "*://* oci:* oci-archive:* docker-archive:*")
		       ? word
		       : path_absolute(word);
}

static struct words with_arguments(const char *program, const struct words *arguments)
{
	struct words words = text_split(program, 0);

	words_append(&words, arguments);
	return words;
}

/* The runscript that Apptainer writes for an OCI image has the shell read each word once more. */
static struct words oci_command(const struct action *action, const struct image_record *image,
				const struct words *arguments)
{
	struct words words = { 0 }, evaluated = { 0 };

	words_append(&words, &image->entrypoint);
	words_append(&words, arguments->count ? arguments : &image->cmd);
	if (action->no_eval || !strpbrk(text_join(&words, ""), "$`\"\\"))
		return words;
	words_add(&evaluated, "/bin/sh", "-c", format("exec \"%s\"", text_join(&words, "\" \"")));
	return evaluated;
}

void action_choose_command(const struct action *action, const struct image_record *image,
			   const struct words *arguments, struct words *command,
			   struct commands *choices)
{
	const char *verb = action->invocation->verb, *app = flag_value(action->invocation, "app"),
		   *shell = flag_value(action->invocation, "shell");
	const char *scripts = app ? format("/scif/apps/%s/scif/", app) : SCRIPTS;
	bool is_oci = image->cmd.count || (image->entrypoint.count &&
					   !equal(image->entrypoint.items[0], SCRIPTS "runscript"));

	if (equal(verb, "exec")) {
		*command = *arguments;
	} else if (equal(verb, "run") && is_oci && !app) {
		*command = oci_command(action, image, arguments);
	} else if (equal(verb, "run")) {
		list_add(choices, with_arguments(format("%srunscript", scripts), arguments));
		if (!app)
			list_add(choices, with_arguments("/bin/sh", arguments));
	} else if (equal(verb, "shell")) {
		if (shell)
			list_add(choices, text_split(shell, 0));
		list_add(choices, text_split("/bin/bash --norc", ' '));
		list_add(choices, text_split("/bin/sh", ' '));
	} else {
		list_add(choices,
			 with_arguments(format("%s%s", scripts,
					       equal(verb, "test") ? "test" : "startscript"),
					arguments));
		list_add(choices,
			 text_split(equal(verb, "test") ? "/bin/sh|-c|echo No test found in "
							  "container, executing /bin/sh -c true"
							: "/bin/sh|-c|:",
				    '|'));
	}
	if (choices->count)
		*command = choices->items[0];
}

static int plan_process(struct planner *planner, struct error *err)
{
	const struct action *action = action_of(planner);
	const struct image *image = &planner->image;
	struct plan *plan = &planner->plan;

	/* An application's variables are set by the same scripts, which take its name from one. */
	plan->root.run_env_scripts |= flag_value(action->invocation, "app") != NULL;

	struct variables variables = { &plan->environment, plan->root.run_env_scripts, NULL };

	variables_from_host(action, &plan->environment);
	variables_from_image(
		plan->root.run_env_scripts &&
				(image->is_file || !record_is_of_oci_layers(&image->record))
			? NULL
			: &image->record,
		&plan->environment);
	variables_of_apptainer(
		action, *image->record.reference == '/' ? image->record.reference : image->path,
		&plan->environment);
	environment_put(&plan->environment, format("HOME=%s", plan->identity.home), RANK_BERTH,
			"berth");
	environment_put(&plan->environment, format("PWD=%s", plan->directory), RANK_BERTH, "berth");
	if (planner->request.name) {
		environment_put(&plan->environment,
				format("APPTAINER_INSTANCE=%s", planner->request.name), RANK_BERTH,
				"berth");
		environment_put(&plan->environment,
				format("SINGULARITY_INSTANCE=%s", planner->request.name),
				RANK_BERTH, "berth");
	}
	list_each (setting, &planner->config.env)
		environment_put(&plan->environment, setting->text, RANK_CONFIG, setting->origin);
	if (variables_from_user(action, &variables, err) < 0)
		return -1;
	plan->late_script = variables.late_script;
	plan->is_shell = equal(action->invocation->verb, "shell");
	plan->command_origin = "Apptainer's rules";
	action_choose_command(action, &image->record, &planner->request.command, &plan->command,
			      &plan->choices);
	return 0;
}

/* cwltool looks for these very words. */
static int conclude(const struct planner *planner, const struct outcome *outcome,
		    const struct error *failure)
{
	if (failure && outcome->exit_status == STATUS_NOT_FOUND &&
	    strstr(failure->text, "command not found"))
		say_error("\"%s\": executable file not found in $PATH; %s",
			  planner->plan.command.items[0], failure->text);
	else if (failure)
		say_error("%s", failure->text);
	if (failure)
		return failure->number == EINVAL && after(failure->text, "--env ") ? STATUS_USAGE
										   : STATUS_FATAL;
	if (outcome->server_died || outcome->ended_by == ENDED_BY_MEMORY ||
	    outcome->ended_by == ENDED_BY_TIME)
		ending_explain(planner, outcome, NULL);
	if (outcome->ended_by == ENDED_BY_SIGNAL && !(planner->plan.namespaces & CLONE_NEWPID)) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
		ending_die_of(outcome->signal);
	}
	return outcome->exit_status;
}

static int announce(const struct planner *planner, pid_t pid)
{
	const char *path = flag_value(action_of(planner)->invocation, "pid-file"),
		   *text = format("%d\n", pid);

	if (path && file_write(AT_FDCWD, path, text, strlen(text), 0644) < 0)
		say("--pid-file %s: %s", path, strerror(errno));
	say("instance started successfully");
	return 0;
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
	struct action *action = lasting(sizeof *action);
	struct rules *rules = lasting(sizeof *rules);

	*action = (struct action){ invocation,
				   .contain = contain_all || flag_is_on(invocation, "contain"),
				   .clean_env = contain_all || flag_is_on(invocation, "cleanenv"),
				   .no_eval = compat || flag_is_on(invocation, "no-eval") };
	*rules = (struct rules){ action_plan_view, plan_process, conclude, announce, action };
	*request = apptainer_request(invocation);
	request->rules = rules;
	request->as_root = flag_is_on(invocation, "fakeroot");
	request->unpack = flag_is_on(invocation, "unsquash");
	request->overlays = flag_items(invocation, "overlay");
	request->read_only = !compat && !flag_is_on(invocation, "writable-tmpfs");
	list_each (overlay, &request->overlays)
		request->read_only &= !is_directory(AT_FDCWD, *overlay);
	request->outlook.no_stand_ins = request->outlook.no_other_devices = true;
	request->outlook.no_datasets = action->contain;
	if (compat || flag_is_on(invocation, "no-umask"))
		umask(022);
	return choose_home(action, request, err) < 0 ||
			       choose_namespaces(invocation, contain_all, request, err) < 0 ||
			       choose_limits(invocation, request, err) < 0
		       ? -1
		       : binds_parse(invocation, &action->binds, err);
}

/* It has the image's variables and the caller's, and not those that the instance was started with.
 */
static int join_instance(const char *name, const struct request *request,
			 const struct words *arguments, struct error *err)
{
	const struct action *action = request->rules->context;
	const char *chosen = flag_value(action->invocation, "cwd")
				     ? flag_value(action->invocation, "cwd")
				     : flag_value(action->invocation, "pwd");
	struct guest guest = { .has_whole_environment = true,
			       .is_shell = equal(action->invocation->verb, "shell"),
			       .directory = chosen ? chosen : path_absolute(".") };
	struct variables variables = { .environment = &guest.environment };
	struct postings found;

	if (jobs_find(name, false, &found, err) < 0)
		return fail_within(err, "no instance found with name %s", name);

	struct posting *job = found.items;
	struct words assignments =
		posting_facts(job, posting_fact(job, "image_env") ? "image_env" : "env");
	struct image_record image = { .entrypoint = posting_facts(job, "entrypoint"),
				      .cmd = posting_facts(job, "cmd") };

	variables_from_host(action, &guest.environment);
	list_each (assignment, &assignments)
		if (!after(*assignment, "PWD="))
			environment_put(&guest.environment, *assignment, RANK_IMAGE,
					"the instance");
	environment_put(&guest.environment,
			format("APPTAINER_COMMAND=%s", action->invocation->verb), RANK_BERTH,
			"berth");
	environment_put(&guest.environment, format("PWD=%s", guest.directory), RANK_BERTH, "berth");
	if (!chosen)
		words_add(&guest.other_directories, posting_fact(job, "home"), "/");
	if (variables_from_user(action, &variables, err) < 0)
		return -1;
	guest.late_script = variables.late_script;
	action_choose_command(action, &image, arguments, &guest.command, &guest.choices);
	jobs_join(job, name, &guest, STATUS_FATAL);
}

int verb_action(const struct invocation *invocation, struct error *err)
{
	const char *word = invocation->operands.items[0];
	struct words arguments = { 0 };
	struct request request;

	words_add_some(&arguments, invocation->operands.items + 1, invocation->operands.count - 1);
	if (action_request(invocation, &request, err) < 0)
		return -1;
	if (after(word, "instance://"))
		return join_instance(after(word, "instance://"), &request, &arguments, err);

	struct words operands = with_arguments(apptainer_image(word), &arguments);

	request.is_shell = equal(invocation->verb, "shell");
	return command_run(&request, &operands, err);
}
