#include "launcher/request/option_table.h"

#include "launcher/request/verb_options.h"

#define JOB(field) offsetof(struct job_options, field)
#define IMAGE(field) offsetof(struct image_options, field)
#define AT(field) offsetof(struct verb_options, field)

/* clang-format off */
static const struct option job_options[] = {
	{ "workdir", 'w', "DIR", option_as_text, JOB(mounts.workdir), DROP_IN_QUEUE | PATH_VALUE,
	  "the job's directory; default: the current one" },
	{ "chdir", 0, "DIR", option_as_text, JOB(start_directory),
	  DROP_IN_QUEUE | ONE_JOB_ONLY | DROP_IN_HISTORY,
	  "act as if berth had been started there" },
	{ "pwd", 0, "DIR", option_as_text, JOB(command.pwd), 0,
	  "start the command in this directory of the job's" },
	{ "bind", 'b', "SRC[:DST[:ro|rw]]", option_append, JOB(mounts.binds),
	  IN_BUILD | IN_DEVICE_TEST | PATH_BEFORE_COLON | COLON_IS_ESCAPED,
	  "one more path of the host's" },
	{ "no-mount", 0, "PATH", option_append_path, JOB(mounts.no_mounts), 0,
	  "leave out /datasets, a home_paths entry or a site's bind" },
	{ "home", 0, NULL, option_as_switch, JOB(mounts.real_home), 0,
	  "show the real home" },
	{ "dataset", 0, "NAME[@VERSION]", option_append, JOB(datasets), IN_BUILD,
	  "show only the named datasets" },
	{ "stage", 0, NULL, option_as_switch, JOB(stage), NEEDS_BERTH,
	  "copy those to this node first" },
	{ "env", 'e', "NAME[=VALUE]", option_append_variable, JOB(environment.env),
	  IN_BUILD | IN_DEVICE_TEST, "set a variable, or pass the host's on" },
	{ "env-file", 0, "FILE", option_append, JOB(environment.env_files), PATH_VALUE,
	  "the same, for each line of FILE" },
	{ "unset-env", 0, "NAME", option_append_name_pattern, JOB(environment.unset_env), 0,
	  "leave a variable out; NAME may be a pattern, as 'SLURM_*'" },
	{ "clean-env", 0, NULL, option_as_switch, JOB(environment.clean_env), 0,
	  "leave out the host's variables" },
	{ "gpus", 0, "WHICH", option_as_device_spec, JOB(devices.gpus),
	  IN_BUILD | IN_DEVICE_TEST | DROP_IN_QUEUE, "all, none, COUNT or MODEL:COUNT" },
	{ "fpgas", 0, "WHICH", option_as_device_spec, JOB(devices.fpgas),
	  IN_DEVICE_TEST | DROP_IN_QUEUE, "likewise" },
	{ "device", 0, "KIND=ID|PATH", option_append, JOB(devices.devices),
	  IN_BUILD | IN_DEVICE_TEST | NEEDS_BERTH, "a particular device" },
	{ "xclbin", 0, "FILE", option_append, JOB(devices.xclbins),
	  IN_DEVICE_TEST | NEEDS_BERTH | PATH_VALUE, "refuse to start unless it fits the FPGA" },
	{ "annotation", 0, "KEY=VALUE", option_as_annotation, JOB(devices.annotations), NEEDS_BERTH,
	  "for the site's OCI hooks" },
	{ "memory", 0, "SIZE", option_as_size, JOB(limits.memory_bytes), IN_BUILD | DROP_IN_QUEUE,
	  "kill the job above this, as in 4G" },
	{ "cpus", 0, "N", option_as_count, JOB(limits.cpus), IN_BUILD | DROP_IN_QUEUE,
	  "hold it to this many CPUs" },
	{ "time", 0, "TIME", option_as_duration, JOB(limits.time), IN_DEVICE_TEST | DROP_IN_QUEUE,
	  "send TERM after this, as in 90s, 2h, 1:30:00" },
	{ "grace", 0, "TIME", option_as_duration, JOB(limits.grace), 0,
	  "from TERM to KILL; default: 30s" },
	{ "unshare", 0, "LIST", option_as_namespaces, JOB(namespaces), NEEDS_BERTH,
	  "further namespaces: pid,net,ipc,uts" },
	{ "read-only", 0, NULL, option_as_switch, JOB(root.read_only), 0,
	  "no writable root" },
	{ "keep", 0, "DIR", option_as_text, JOB(results.keep), NEEDS_BERTH | PATH_VALUE,
	  "keep all that the job writes to its root and home, in DIR" },
	{ "no-keep", 0, NULL, option_as_switch, JOB(results.no_keep), 0,
	  "keep none of it" },
	{ "root", 0, NULL, option_as_switch, JOB(root.as_root), NEEDS_BERTH,
	  "appear as root, to install packages" },
	{ "save", 0, "FILE", option_as_text, JOB(root.save), ONE_JOB_ONLY | NEEDS_BERTH,
	  "keep the changed root as a new SIF" },
	{ "overlay", 0, "PATH[:ro]", option_append, JOB(root.overlays),
	  NEEDS_BERTH | PATH_BEFORE_COLON, "stack a directory, a squashfs or an ext3 file on the image" },
	{ "writable", 0, NULL, option_as_switch, JOB(root.writable), NEEDS_BERTH,
	  "change the image itself: a sandbox, or a SIF's overlay" },
	{ "use-entrypoint", 0, NULL, option_as_switch, JOB(command.use_entrypoint), 0,
	  "hand the words after IMAGE to its entrypoint" },
	{ "app", 0, "NAME", option_as_text, JOB(command.app), NEEDS_BERTH,
	  "use this app of an image that has %app sections" },
	{ "unpack", 0, NULL, option_as_switch, JOB(image.unpack), NEEDS_BERTH,
	  "unpack a SIF instead of mounting it" },
	{ "pull", 0, "WHEN", option_as_pull_policy, JOB(image.pull),
	  IN_BUILD | DROP_IN_QUEUE | DROP_IN_WRAPPER | DROP_IN_HISTORY,
	  "ask the registry: missing, always or never" },
	{ "report", 0, "FILE", option_as_text, JOB(results.report), NEEDS_BERTH | PATH_VALUE,
	  "write what happened, as JSON" },
	{ "dry-run", 0, NULL, option_as_switch, JOB(dry_run), DROP_IN_QUEUE | ONE_JOB_ONLY,
	  "print what would be done, and start nothing" },
	{ "show-secrets", 0, NULL, option_as_switch, JOB(show_secrets),
	  DROP_IN_QUEUE | DROP_IN_HISTORY,
	  "put values that may be secret in plans, labels and scripts" },
	{ 0 },
};

static const struct option image_options[] = {
	{ "platform", 0, "OS/ARCH", option_as_platform, IMAGE(platform), 0,
	  "choose among an image's platforms" },
	{ "plain-http", 0, NULL, option_as_switch, IMAGE(plain_http), 0,
	  "allow a registry that has no TLS" },
	{ 0 },
};

static const struct option name_options[] = {
	{ "name", 0, "NAME", option_as_text, JOB(name), DROP_IN_QUEUE,
	  "the job's name" },
	{ 0 },
};

static const struct option detach_options[] = {
	{ "detach", 'd', NULL, option_as_switch, AT(run.detach.is_detached), DROP_IN_HISTORY,
	  "go on in the background, and print the job's id" },
	{ "log", 0, "FILE", option_as_text, AT(run.detach.log), DROP_IN_HISTORY,
	  "where its output then goes" },
	{ 0 },
};

static const struct option queue_options[] = {
	{ "scheduler", 0, "NAME", option_as_text, AT(submit.queue.scheduler), 0,
	  "slurm, pbs, openpbs, torque or kubernetes" },
	{ "queue", 0, "NAME", option_as_text, AT(submit.queue.queue), 0,
	  "the partition or queue" },
	{ "account", 0, "NAME", option_as_text, AT(submit.queue.account), 0,
	  "the account, or Kubernetes' namespace" },
	{ "nodes", 0, "N", option_as_count, AT(submit.queue.nodes), 0,
	  "run on this many nodes" },
	{ "tasks", 0, "N", option_as_count, AT(submit.queue.tasks), 0,
	  "start this many ranks; default: one a node" },
	{ "mpi", 0, "TYPE", option_as_text, AT(submit.queue.mpi), 0,
	  "for srun: pmi2 or pmix" },
	{ "array", 0, "INDICES", option_as_array, AT(submit.queue.array), 0,
	  "one job for each, as in 0-9 or 1-99:2%4" },
	{ "native", 0, "OPTION", option_append, AT(submit.queue.native), 0,
	  "one option of the scheduler's own" },
	{ "direct", 0, NULL, option_as_switch, AT(submit.queue.direct), 0,
	  "make the image the pod's own" },
	{ "interactive", 0, NULL, option_as_switch, AT(submit.queue.interactive), 0,
	  "work in a shell on the node, until you leave" },
	{ "jupyter", 0, NULL, option_as_switch, AT(submit.queue.jupyter), 0,
	  "run a Jupyter server there, until Ctrl-C" },
	{ "snapshot", 0, NULL, option_as_switch, AT(submit.queue.snapshot), NEEDS_BERTH,
	  "run on a frozen copy of the files that git tracks" },
	{ "resume", 0, "N", option_as_count, AT(submit.queue.resumes), NEEDS_BERTH,
	  "queue it again after a time limit or a preemption, up to N times" },
	{ "wait", 0, NULL, option_as_switch, AT(submit.queue.wait), DROP_IN_HISTORY,
	  "wait for the job, and exit with its status" },
	{ 0 },
};

static const struct option rerun_options[] = {
	{ "failed", 0, NULL, option_as_switch, AT(submit.rerun.only_failed), 0,
	  "only the tasks of an array that did not complete" },
	{ "current-code", 0, NULL, option_as_switch, AT(submit.rerun.current_code), 0,
	  "run the code and the script as they are now" },
	{ "image", 0, "IMAGE", option_as_text, AT(submit.rerun.image), 0,
	  "run in this image instead" },
	{ "here", 0, NULL, option_as_switch, AT(submit.rerun.runs_here), 0,
	  "run it on this node, and not through the scheduler" },
	{ "yes", 'y', NULL, option_as_switch, AT(submit.rerun.is_confirmed), 0,
	  "run an exported job without asking" },
	{ 0 },
};

static const struct option list_options[] = {
	{ "since", 0, "TIME|DATE", option_as_moment, AT(history.since), 0,
	  "all jobs since then, as in 2d or 2025-03-01" },
	{ "failed", 0, NULL, option_as_switch, AT(history.only_failed), 0,
	  "only the jobs that did not complete" },
	{ "all", 0, NULL, option_as_switch, AT(history.all), 0,
	  "all jobs, and not only the newest" },
	{ 0 },
};

static const struct option logs_options[] = {
	{ "follow", 'f', NULL, option_as_switch, AT(history.follow), 0,
	  "go on printing until the job has ended" },
	{ 0 },
};

static const struct option wrapper_options[] = {
	{ "output", 'o', "DIR", option_as_text, AT(wrapper.output), DROP_IN_WRAPPER,
	  "write it below this directory" },
	{ 0 },
};

static const struct option build_options[] = {
	{ "tag", 't', "NAME", option_append, AT(build.tags), 0,
	  "store the image in the library under this name" },
	{ "output", 'o', "FILE", option_as_text, AT(build.output), 0,
	  "write it as one SIF" },
	{ "sandbox", 0, "DIR", option_as_text, AT(build.sandbox), 0,
	  "write it as a directory, for berth run --writable" },
	{ "file", 'f', "FILE", option_as_text, AT(build.file), 0,
	  "the recipe, if it is not the directory's Dockerfile" },
	{ "from", 0, "IMAGE", option_as_text, AT(build.from), 0,
	  "the base for a requirements.txt or an environment.yml" },
	{ "target", 0, "STAGE", option_as_text, AT(build.target), 0,
	  "build this stage and not the last" },
	{ "secret", 0, "id=ID,src=FILE", option_append, AT(build.secrets), 0,
	  "for RUN --mount=type=secret" },
	{ "ssh", 0, "default", option_as_text, AT(build.ssh), 0,
	  "your SSH agent, for RUN --mount=type=ssh" },
	{ "no-cache", 0, NULL, option_as_switch, AT(build.no_cache), 0,
	  "run every step again" },
	{ "check", 0, NULL, option_as_switch, AT(build.check), 0,
	  "only read the recipe, and list its steps" },
	{ "shell", 0, NULL, option_as_switch, AT(build.shell), 0,
	  "open a shell at the step that fails" },
	{ "build-arg", 0, "NAME=VALUE", option_append, AT(build.arguments), 0,
	  "the value of an ARG, or of {{ NAME }}" },
	{ "build-arg-file", 0, "FILE", option_append, AT(build.argument_files), 0,
	  "the same, for each line of FILE" },
	{ "no-test", 0, NULL, option_as_switch, AT(build.no_test), 0,
	  "do not run the recipe's %test" },
	{ 0 },
};

static const struct option exec_options[] = {
	{ "workdir", 'w', "DIR", option_as_text, AT(exec.workdir), 0,
	  "the job's directory; default: the current one" },
	{ "env", 'e', "NAME[=VALUE]", option_append_variable, AT(exec.env), 0,
	  "set a variable, or pass the host's on" },
	{ 0 },
};

static const struct option stop_options[] = {
	{ "grace", 0, "TIME", option_as_duration, AT(stop.grace), 0,
	  "from TERM to KILL; default: 30s" },
	{ 0 },
};

static const struct option pull_options[] = {
	{ "output", 'o', "FILE", option_as_text, AT(store.output), 0,
	  "write the SIF here and not to the library" },
	{ 0 },
};

static const struct option warm_options[] = {
	{ "dataset", 0, "NAME[@VERSION]", option_append, AT(warm.datasets), 0,
	  "a dataset to copy" },
	{ "for-all", 0, NULL, option_as_switch, AT(warm.for_all), 0,
	  "make the copies for all users of this node" },
	{ 0 },
};

static const struct option export_options[] = {
	{ "force", 0, NULL, option_as_switch, AT(store.force), 0,
	  "replace FILE whatever it holds" },
	{ 0 },
};

static const struct option sign_options[] = {
	{ "key", 0, "FILE", option_append, AT(store.keys), 0,
	  "the private key, in PEM format" },
	{ 0 },
};

static const struct option verify_options[] = {
	{ "key", 0, "FILE", option_append, AT(store.keys), 0,
	  "also require a signature by this public key" },
	{ "trusted", 0, NULL, option_as_switch, AT(store.trusted), 0,
	  "likewise, by one of the config's trusted_keys" },
	{ 0 },
};

static const struct option login_options[] = {
	{ "username", 'u', "USER", option_as_text, AT(login.user), 0,
	  "log in as this user; default: ask" },
	{ "password-stdin", 0, NULL, option_as_switch, AT(login.reads_password), 0,
	  "read the password or token from standard input" },
	{ "plain-http", 0, NULL, option_as_switch, AT(login.plain_http), 0,
	  "allow a registry that has no TLS" },
	{ 0 },
};

static const struct option auth_file_options[] = {
	{ "authfile", 0, "FILE", option_as_text, AT(login.auth_file), 0,
	  "default: ~/.config/containers/auth.json" },
	{ 0 },
};

static const struct option removal_options[] = {
	{ "dry-run", 0, NULL, option_as_switch, AT(store.dry_run), 0,
	  "say what would be removed, and remove nothing" },
	{ "force", 0, NULL, option_as_switch, AT(store.force), 0,
	  "even what a job, a module, a kernel or another user may need" },
	{ 0 },
};

static const struct option prune_options[] = {
	{ "all", 0, NULL, option_as_switch, AT(store.all), 0,
	  "also the library's images that have no name" },
	{ 0 },
};

static const struct option publish_options[] = {
	{ "add", 0, NULL, option_as_switch, AT(dataset.add), 0,
	  "publish the newest version's files together with SOURCE" },
	{ "force", 0, NULL, option_as_switch, AT(dataset.force), 0,
	  "even if most files of the newest version are gone" },
	{ "version", 0, "VERSION", option_as_text, AT(dataset.version), 0,
	  "its name; default: the next number" },
	{ "description", 0, "TEXT", option_as_text, AT(dataset.description), 0,
	  "what it is" },
	{ "license", 0, "TEXT", option_as_text, AT(dataset.license), 0,
	  "on what terms it may be used" },
	{ "licence", 0, "TEXT", option_as_text, AT(dataset.license), 0,
	  "the same" },
	{ "group", 0, "GROUP", option_as_text, AT(dataset.group), 0,
	  "let only this group read it; or none" },
	{ "pack", 0, NULL, option_as_switch, AT(dataset.pack), 0,
	  "store it as one squashfs" },
	{ 0 },
};

static const struct option retire_options[] = {
	{ "force", 0, NULL, option_as_switch, AT(dataset.force), 0,
	  "delete even if a running job has named the version" },
	{ "delete", 0, NULL, option_as_switch, AT(dataset.delete_data), 0,
	  "delete the data of a version that is retired" },
	{ "restore", 0, NULL, option_as_switch, AT(dataset.restore), 0,
	  "offer a retired version again" },
	{ 0 },
};

static const struct option merge_options[] = {
	{ "force", 0, NULL, option_as_switch, AT(overlay.force), 0,
	  "even over newer work, or into another overlay" },
	{ 0 },
};

static const struct option overlay_options[] = {
	{ "size", 0, "SIZE", option_as_size, AT(overlay.size), 0,
	  "as in 20G; default: 1G" },
	{ "sparse", 0, NULL, option_as_switch, AT(overlay.sparse), 0,
	  "take room on the disk only as it is filled" },
	{ "create-dir", 0, "DIR", option_append, AT(overlay.directories), 0,
	  "a directory that it starts with" },
	{ 0 },
};

static const struct option doctor_options[] = {
	{ "apparmor-profile", 0, NULL, option_as_switch, AT(doctor.apparmor_profile), 0,
	  "only print the profile for this installation" },
	{ 0 },
};

const struct option common_options[] = {
	{ "json", 0, NULL, option_as_switch, AT(common.json),
	  DROP_IN_QUEUE | DROP_IN_WRAPPER | DROP_IN_HISTORY,
	  "print any result as JSON" },
	{ "quiet", 'q', NULL, option_as_switch, AT(common.quiet), DROP_IN_WRAPPER | DROP_IN_HISTORY,
	  "say only why something failed" },
	{ "verbose", 'v', NULL, option_as_switch, AT(common.verbose),
	  DROP_IN_WRAPPER | DROP_IN_HISTORY,
	  "say more" },
	{ "help", 'h', NULL, option_as_switch, AT(common.help), 0,
	  "print this" },
	{ 0 },
};

#define JOB_AT(job, flag) \
	{ job_options, AT(job), .required_flag = (flag) }, \
	{ image_options, .offset = AT(job.image) }

const struct syntax plain_syntax = { 0 };
const struct syntax run_syntax = {
	{ JOB_AT(run.job, 0), { name_options, .offset = AT(run.job) },
	  { .table = detach_options } },
	.last_operand = 1 };
const struct syntax shell_syntax = {
	{ JOB_AT(run.job, 0), { name_options, .offset = AT(run.job) } },
	.last_operand = 1 };
const struct syntax submit_syntax = {
	{ JOB_AT(submit.job, 0), { name_options, .offset = AT(submit.job) },
	  { queue_options, .added_flags = DROP_IN_QUEUE } },
	.last_operand = 1, .hints_at_schedulers = true };
const struct syntax rerun_syntax = {
	{ JOB_AT(submit.job, 0), { name_options, .offset = AT(submit.job) },
	  { queue_options, .added_flags = DROP_IN_QUEUE },
	  { rerun_options, .added_flags = ONLY_IN_RERUN } },
	.hints_at_schedulers = true };
const struct syntax job_list_syntax = { .sets = { { .table = list_options } } };
const struct syntax job_logs_syntax = { .sets = { { .table = logs_options } } };
const struct syntax wrapper_syntax = {
	{ JOB_AT(wrapper.job, 0), { .table = wrapper_options } },
	.last_operand = 2 };
const struct syntax build_syntax = {
	.sets = { JOB_AT(build.job, IN_BUILD), { .table = build_options } } };
const struct syntax device_test_syntax = {
	.sets = { { job_options, AT(device_test), .required_flag = IN_DEVICE_TEST } } };
const struct syntax exec_syntax = { { { .table = exec_options } }, .last_operand = 1 };
const struct syntax stop_syntax = { .sets = { { .table = stop_options } } };
const struct syntax pull_syntax = {
	.sets = { { .table = pull_options }, { image_options, .offset = AT(store.image) } } };
const struct syntax warm_syntax = {
	.sets = { { .table = warm_options }, { image_options, .offset = AT(warm.image) } } };
const struct syntax export_syntax = {
	.sets = { { image_options, .offset = AT(store.image) }, { .table = export_options } } };
const struct syntax image_syntax = { .sets = { { image_options, .offset = AT(store.image) } } };
const struct syntax sign_syntax = { .sets = { { .table = sign_options } } };
const struct syntax verify_syntax = {
	.sets = { { .table = verify_options }, { image_options, .offset = AT(store.image) } } };
const struct syntax login_syntax = {
	.sets = { { .table = login_options }, { .table = auth_file_options } } };
const struct syntax logout_syntax = { .sets = { { .table = auth_file_options } } };
const struct syntax remove_syntax = {
	.sets = { { image_options, .offset = AT(store.image) }, { .table = removal_options } } };
const struct syntax prune_syntax = {
	.sets = { { .table = prune_options }, { .table = removal_options } } };
const struct syntax publish_syntax = { .sets = { { .table = publish_options } } };
const struct syntax retire_syntax = { .sets = { { .table = retire_options } } };
const struct syntax overlay_syntax = { .sets = { { .table = overlay_options } } };
const struct syntax merge_syntax = { .sets = { { .table = merge_options } } };
const struct syntax doctor_syntax = { .sets = { { .table = doctor_options } } };
/* clang-format on */
