#include "launcher/request/options.h"

#include <sched.h>
#include <strings.h>

#include "images/index/platform.h"
#include "launcher/request/env_file.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

static int as_switch(const char *text, void *field, struct error *err)
{
	(void)text;
	(void)err;
	*(bool *)field = true;
	return 0;
}

static int as_text(const char *text, void *field, struct error *err)
{
	(void)err;
	*(const char **)field = text;
	return 0;
}

static int as_another(const char *text, void *field, struct error *err)
{
	(void)err;
	list_add((struct words *)field, text);
	return 0;
}

static int as_another_path(const char *text, void *field, struct error *err)
{
	if (*text != '/')
		return fail(err, "'%s' is no absolute path; name it as the job would see it", text);
	return as_another(path_normal("/", text), field, err);
}

static int as_name_pattern(const char *text, void *field, struct error *err)
{
	if (!*text || strpbrk(text, "=, "))
		return fail(err,
			    "'%s' is no name or pattern; give each an --unset-env of its own, "
			    "without a value",
			    text);
	return as_another(text, field, err);
}

static int as_variable(const char *text, void *field, struct error *err)
{
	if (!variable_name_is_valid(text))
		return fail(err,
			    "'%.*s' is no variable's name; write NAME=VALUE, or --clean-env if you "
			    "mean Apptainer's -e",
			    (int)strcspn(text, "="), text);
	return as_another(text, field, err);
}

static int as_annotation(const char *text, void *field, struct error *err)
{
	const char *sign = strchr(text, '=');

	if (!sign || sign == text)
		return fail(err, "'%s' is not KEY=VALUE", text);
	list_add((struct annotations *)field, { text_span(text, (size_t)(sign - text)), sign + 1 });
	return 0;
}

static int as_size(const char *text, void *field, struct error *err)
{
	return parse_size(text, field, err);
}

static int as_count(const char *text, void *field, struct error *err)
{
	return parse_count(text, field, err);
}

static int as_duration(const char *text, void *field, struct error *err)
{
	return parse_duration(text, field, err);
}

static int as_platform(const char *text, void *field, struct error *err)
{
	return platform_parse(text, field, err);
}

static int as_array(const char *text, void *field, struct error *err)
{
	return array_parse(text, field, err);
}

static int as_device_spec(const char *text, void *field, struct error *err)
{
	const char *colon = strrchr(text, ':'), *amount = colon ? colon + 1 : text;
	struct device_spec *spec = field;

	*spec = (struct device_spec){ .text = text,
				      .model = colon ? text_span(text, (size_t)(colon - text))
						     : NULL,
				      .all = strcasecmp(amount, "all") == 0 };
	if (spec->all || strcasecmp(text, "none") == 0 || equal(text, "0") ||
	    parse_count(amount, &spec->count, err) == 0)
		return 0;
	return fail(err,
		    "'%s' is none of all, none, COUNT or MODEL:COUNT; for a particular one use "
		    "--device",
		    text);
}

struct keyword {
	const char *word;
	int value;
};

static int look_up(const char *text, const struct keyword *keywords, int *value, struct error *err)
{
	struct words known = { 0 };

	for (; keywords->word; keywords++) {
		*value = keywords->value;
		if (strcasecmp(text, keywords->word) == 0)
			return 0;
		list_add(&known, keywords->word);
	}
	return fail(err, "'%s' is none of %s", text, text_join(&known, ", "));
}

static int as_namespaces(const char *text, void *field, struct error *err)
{
	static const struct keyword kinds[] = { { "pid", CLONE_NEWPID },
						{ "net", CLONE_NEWNET },
						{ "ipc", CLONE_NEWIPC },
						{ "uts", CLONE_NEWUTS },
						{ 0 } };
	struct words names = text_split(text, ',');
	int flag;

	list_each (name, &names) {
		if (look_up(text_trimmed(*name), kinds, &flag, err) < 0)
			return -1;
		*(int *)field |= flag;
	}
	return 0;
}

static int as_policy(const char *text, void *field, struct error *err)
{
	static const struct keyword policies[] = { { "missing", PULL_MISSING },
						   { "always", PULL_ALWAYS },
						   { "never", PULL_NEVER },
						   { 0 } };

	return look_up(text, policies, field, err);
}

#define AT(field) offsetof(struct request, field)

/* clang-format off */
const struct option options[] = {
	{ "workdir", 'w', FOR_RUN | FOR_EXEC, "DIR", as_text, AT(workdir),
	  "the job's directory; default: the current one" },
	{ "chdir", 0, FOR_RUN, "DIR", as_text, AT(start_directory),
	  "act as if berth had been started there" },
	{ "pwd", 0, FOR_RUN, "DIR", as_text, AT(pwd),
	  "start the command in this directory of the job's" },
	{ "bind", 'b', FOR_RUN | FOR_BUILD | FOR_TEST, "SRC[:DST[:ro|rw]]", as_another, AT(binds),
	  "one more path of the host's" },
	{ "no-mount", 0, FOR_RUN, "PATH", as_another_path, AT(no_mounts),
	  "leave out /datasets, a home_paths entry or a site's bind" },
	{ "home", 0, FOR_RUN, NULL, as_switch, AT(real_home),
	  "show the real home" },
	{ "dataset", 0, FOR_RUN | FOR_BUILD, "NAME[@VERSION]", as_another, AT(datasets),
	  "show only the named datasets" },
	{ "env", 'e', FOR_RUN | FOR_BUILD | FOR_TEST | FOR_EXEC, "NAME[=VALUE]", as_variable, AT(env),
	  "set a variable, or pass the host's on" },
	{ "env-file", 0, FOR_RUN, "FILE", as_another, AT(env_files),
	  "the same, for each line of FILE" },
	{ "unset-env", 0, FOR_RUN, "NAME", as_name_pattern, AT(unset_env),
	  "leave a variable out; NAME may be a pattern, as 'SLURM_*'" },
	{ "clean-env", 0, FOR_RUN, NULL, as_switch, AT(clean_env),
	  "leave out the host's variables" },
	{ "gpus", 0, FOR_RUN | FOR_BUILD | FOR_TEST, "WHICH", as_device_spec, AT(gpus),
	  "all, none, COUNT or MODEL:COUNT" },
	{ "fpgas", 0, FOR_RUN | FOR_TEST, "WHICH", as_device_spec, AT(fpgas),
	  "likewise" },
	{ "device", 0, FOR_RUN | FOR_BUILD | FOR_TEST, "KIND=ID|PATH", as_another, AT(devices),
	  "a particular device" },
	{ "xclbin", 0, FOR_RUN | FOR_TEST, "FILE", as_another, AT(xclbins),
	  "refuse to start unless it fits the FPGA" },
	{ "annotation", 0, FOR_RUN, "KEY=VALUE", as_annotation, AT(annotations),
	  "for the site's OCI hooks" },
	{ "memory", 0, FOR_RUN | FOR_BUILD, "SIZE", as_size, AT(memory_bytes),
	  "kill the job above this, as in 4G" },
	{ "cpus", 0, FOR_RUN | FOR_BUILD, "N", as_count, AT(cpus),
	  "hold it to this many CPUs" },
	{ "time", 0, FOR_RUN | FOR_TEST, "TIME", as_duration, AT(seconds),
	  "send TERM after this, as in 90s, 2h, 1:30:00" },
	{ "grace", 0, FOR_RUN | FOR_STOP, "TIME", as_duration, AT(grace_seconds),
	  "from TERM to KILL; default: 30s" },
	{ "unshare", 0, FOR_RUN, "LIST", as_namespaces, AT(namespaces),
	  "further namespaces: pid,net,ipc,uts" },
	{ "read-only", 0, FOR_RUN, NULL, as_switch, AT(read_only),
	  "no writable root" },
	{ "keep", 0, FOR_RUN, "DIR", as_text, AT(keep),
	  "keep all that the job writes to its root and home, in DIR" },
	{ "no-keep", 0, FOR_RUN, NULL, as_switch, AT(no_keep),
	  "keep none of it" },
	{ "root", 0, FOR_RUN, NULL, as_switch, AT(as_root),
	  "appear as root, to install packages" },
	{ "save", 0, FOR_RUN, "FILE", as_text, AT(save),
	  "keep the changed root as a new SIF" },
	{ "overlay", 0, FOR_RUN, "PATH[:ro]", as_another, AT(overlays),
	  "stack a directory or a squashfs on the image" },
	{ "build-arg", 0, FOR_BUILD, "NAME=VALUE", as_another, AT(building.arguments),
	  "the value of {{ NAME }} in the recipe" },
	{ "build-arg-file", 0, FOR_BUILD, "FILE", as_another, AT(building.argument_files),
	  "the same, for each line of FILE" },
	{ "no-test", 0, FOR_BUILD, NULL, as_switch, AT(building.no_test),
	  "do not run the recipe's %test" },
	{ "use-entrypoint", 0, FOR_RUN, NULL, as_switch, AT(use_entrypoint),
	  "hand the words after IMAGE to its entrypoint" },
	{ "unpack", 0, FOR_RUN, NULL, as_switch, AT(unpack),
	  "unpack a SIF instead of mounting it" },
	{ "pull", 0, FOR_RUN | FOR_BUILD, "WHEN", as_policy, AT(pull),
	  "ask the registry: missing, always or never" },
	{ "name", 0, FOR_NAMED | FOR_SUBMIT, "NAME", as_text, AT(name),
	  "the job's name" },
	{ "detach", 'd', FOR_DETACH, NULL, as_switch, AT(detach),
	  "go on in the background, and print the job's id" },
	{ "log", 0, FOR_DETACH, "FILE", as_text, AT(log),
	  "where its output then goes" },
	{ "scheduler", 0, FOR_SUBMIT, "NAME", as_text, AT(queueing.scheduler),
	  "slurm, pbs, openpbs, torque or kubernetes" },
	{ "queue", 0, FOR_SUBMIT, "NAME", as_text, AT(queueing.queue),
	  "the partition or queue" },
	{ "account", 0, FOR_SUBMIT, "NAME", as_text, AT(queueing.account),
	  "the account, or Kubernetes' namespace" },
	{ "nodes", 0, FOR_SUBMIT, "N", as_count, AT(queueing.nodes),
	  "run on this many nodes" },
	{ "tasks", 0, FOR_SUBMIT, "N", as_count, AT(queueing.tasks),
	  "start this many ranks; default: one a node" },
	{ "mpi", 0, FOR_SUBMIT, "TYPE", as_text, AT(queueing.mpi),
	  "for srun: pmi2 or pmix" },
	{ "array", 0, FOR_SUBMIT, "INDICES", as_array, AT(queueing.array),
	  "one job for each, as in 0-9 or 1-99:2%4" },
	{ "native", 0, FOR_SUBMIT, "OPTION", as_another, AT(queueing.native),
	  "one option of the scheduler's own" },
	{ "direct", 0, FOR_SUBMIT, NULL, as_switch, AT(queueing.direct),
	  "make the image the pod's own" },
	{ "wait", 0, FOR_SUBMIT, NULL, as_switch, AT(queueing.wait),
	  "wait for the job, and exit with its status" },
	{ "output", 'o', FOR_PULL, "FILE", as_text, AT(output),
	  "write the SIF here and not to the library" },
	{ "output", 'o', FOR_WRAP, "DIR", as_text, AT(output),
	  "write it below this directory" },
	{ "platform", 0, FOR_RUN | FOR_BUILD | FOR_PULL | FOR_IMAGE, "OS/ARCH", as_platform, AT(platform),
	  "choose among an image's platforms" },
	{ "plain-http", 0, FOR_RUN | FOR_BUILD | FOR_PULL | FOR_IMAGE | FOR_PUSH, NULL, as_switch,
	  AT(plain_http),
	  "allow a registry that has no TLS" },
	{ "all", 0, FOR_PRUNE, NULL, as_switch, AT(all),
	  "also the library's images that have no name" },
	{ "dry-run", 0, FOR_PRUNE | FOR_REMOVE, NULL, as_switch, AT(dry_run),
	  "say what would be removed, and remove nothing" },
	{ "force", 0, FOR_PRUNE | FOR_REMOVE, NULL, as_switch, AT(force),
	  "even what a queued job, a module or a kernel needs" },
	{ "add", 0, FOR_PUBLISH, NULL, as_switch, AT(publishing.add),
	  "publish the newest version's files together with SOURCE" },
	{ "force", 0, FOR_PUBLISH, NULL, as_switch, AT(force),
	  "even if most files of the newest version are gone" },
	{ "force", 0, FOR_RETIRE, NULL, as_switch, AT(force),
	  "delete even if a running job has named the version" },
	{ "version", 0, FOR_PUBLISH, "VERSION", as_text, AT(publishing.version),
	  "its name; default: the next number" },
	{ "description", 0, FOR_PUBLISH, "TEXT", as_text, AT(publishing.description),
	  "what it is" },
	{ "license", 0, FOR_PUBLISH, "TEXT", as_text, AT(publishing.license),
	  "on what terms it may be used" },
	{ "licence", 0, FOR_PUBLISH, "TEXT", as_text, AT(publishing.license),
	  "the same" },
	{ "group", 0, FOR_PUBLISH, "GROUP", as_text, AT(publishing.group),
	  "let only this group read it; or none" },
	{ "pack", 0, FOR_PUBLISH, NULL, as_switch, AT(publishing.pack),
	  "store it as one squashfs" },
	{ "delete", 0, FOR_RETIRE, NULL, as_switch, AT(publishing.delete_data),
	  "delete the data of a version that is retired" },
	{ "restore", 0, FOR_RETIRE, NULL, as_switch, AT(publishing.restore),
	  "offer a retired version again" },
	{ "apparmor-profile", 0, FOR_DOCTOR, NULL, as_switch, AT(apparmor),
	  "only print the profile for this installation" },
	{ "report", 0, FOR_RUN, "FILE", as_text, AT(report),
	  "write what happened, as JSON" },
	{ "dry-run", 0, FOR_RUN, NULL, as_switch, AT(dry_run),
	  "print what would be done, and start nothing" },
	{ "show-secrets", 0, FOR_RUN, NULL, as_switch, AT(show_secrets),
	  "put values that may be secret in plans, labels and scripts" },
	{ "json", 0, FOR_ALL, NULL, as_switch, AT(json),
	  "print any result as JSON" },
	{ "quiet", 'q', FOR_ALL, NULL, as_switch, AT(quiet),
	  "say only why something failed" },
	{ "verbose", 'v', FOR_ALL, NULL, as_switch, AT(verbose),
	  "say more" },
	{ "help", 'h', FOR_ALL, NULL, as_switch, AT(help),
	  "print this" },
	{ 0 },
};
/* clang-format on */
