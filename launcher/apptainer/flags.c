#include "launcher/apptainer/flags.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/base/text.h"

/* A variable adds to the command line only for ADDED. */
enum shape { SWITCH, VALUE, ADDED };

#define JOB (ON_ACTION | ON_START)
#define FETCH (JOB | ON_PULL | ON_BUILD)
#define NO_PRIVILEGE "berth has no privilege to give or take"
#define NO_CGROUP "ask the scheduler for that limit"
#define NO_NETWORK "berth has the host's network, or none"
#define NO_SANDBOX "berth makes only SIFs; to change one, use berth shell --root --save FILE"
#define NO_CIPHER "berth does not encrypt"

/* clang-format off */
static const struct flag {
	const char *name;
	char letter;
	int verbs;
	enum shape shape;
	const char *variables; /* after APPTAINER_ or SINGULARITY_ */
	const char *refusal;
} flags[] = {
	{ "help", 'h', -1, SWITCH, NULL, NULL },
	{ "version", 0, ON_TOP, SWITCH, NULL, NULL },
	{ "quiet", 'q', ON_TOP, SWITCH, "QUIET", NULL },
	{ "silent", 's', ON_TOP, SWITCH, "SILENT", NULL },
	{ "verbose", 'v', ON_TOP | ON_CACHE, SWITCH, "VERBOSE", NULL },
	{ "debug", 'd', ON_TOP, SWITCH, "DEBUG", NULL },

	{ "app", 0, JOB | ON_INSPECT | ON_HELP, VALUE, "APP", NULL },
	{ "bind", 'B', JOB | ON_BUILD, ADDED, "BIND BINDPATH", NULL },
	{ "cleanenv", 'e', JOB, SWITCH, "CLEANENV", NULL },
	{ "compat", 0, JOB, SWITCH, "COMPAT", NULL },
	{ "contain", 'c', JOB, SWITCH, "CONTAIN", NULL },
	{ "containall", 'C', JOB, SWITCH, "CONTAINALL", NULL },
	{ "cpus", 0, JOB, VALUE, "CPUS", NULL },
	{ "cwd", 0, ON_ACTION, VALUE, "CWD", NULL },
	{ "env", 0, JOB, VALUE, NULL, NULL },
	{ "env-file", 0, JOB, VALUE, "ENV_FILE", NULL },
	{ "fakeroot", 'f', JOB | ON_BUILD, SWITCH, "FAKEROOT", NULL },
	{ "home", 'H', JOB, VALUE, "HOME", NULL },
	{ "hostname", 0, JOB, VALUE, "HOSTNAME", NULL },
	{ "ipc", 'i', JOB, SWITCH, "IPC UNSHARE_IPC", NULL },
	{ "memory", 0, JOB, VALUE, "MEMORY", NULL },
	{ "mount", 0, JOB | ON_BUILD, ADDED, "MOUNT", NULL },
	{ "net", 'n', JOB, SWITCH, "NET UNSHARE_NET", NULL },
	{ "network", 0, JOB, VALUE, "NETWORK", NULL },
	{ "no-eval", 0, JOB, SWITCH, "NO_EVAL", NULL },
	{ "no-home", 0, JOB, SWITCH, "NO_HOME", NULL },
	{ "no-https", 0, FETCH | ON_PUSH, SWITCH, "NO_HTTPS NOHTTPS", NULL },
	{ "nohttps", 0, FETCH | ON_PUSH, SWITCH, NULL, NULL },
	{ "no-init", 0, JOB, SWITCH, "NOSHIMINIT", NULL },
	{ "no-mount", 0, JOB, VALUE, "NO_MOUNT", NULL },
	{ "no-pid", 0, ON_ACTION, SWITCH, "NO_PID", NULL },
	{ "no-umask", 0, JOB, SWITCH, "NO_UMASK", NULL },
	{ "nv", 0, JOB | ON_BUILD, SWITCH, "NV", NULL },
	{ "overlay", 'o', JOB, VALUE, "OVERLAY OVERLAYIMAGE", NULL },
	{ "pid", 'p', ON_ACTION, SWITCH, "PID UNSHARE_PID", NULL },
	{ "pwd", 0, ON_ACTION, VALUE, "PWD TARGET_PWD", NULL },
	{ "rocm", 0, JOB | ON_BUILD, SWITCH, "ROCM", NULL },
	{ "scratch", 'S', JOB, VALUE, "SCRATCH SCRATCHDIR", NULL },
	{ "shell", 's', ON_SHELL, VALUE, "SHELL", NULL },
	{ "unsquash", 0, JOB, SWITCH, "UNSQUASH", NULL },
	{ "uts", 0, JOB, SWITCH, "UTS UNSHARE_UTS", NULL },
	{ "workdir", 'W', JOB, VALUE, "WORKDIR", NULL },
	{ "writable-tmpfs", 0, JOB, SWITCH, "WRITABLE_TMPFS", NULL },
	{ "authfile", 0, FETCH | ON_PUSH, VALUE, "AUTH_FILE", NULL },

	{ "pid-file", 0, ON_START, VALUE, "PID_FILE", NULL },
	{ "all", 'a', ON_STOP, SWITCH, "ALL", NULL },
	{ "force", 'F', ON_STOP | ON_PULL | ON_BUILD, SWITCH, "FORCE", NULL },
	{ "timeout", 't', ON_STOP, VALUE, NULL, NULL },
	{ "signal", 's', ON_STOP, VALUE, "SIGNAL", NULL },
	{ "json", 'j', ON_LIST | ON_INSPECT, SWITCH, NULL, NULL },
	{ "logs", 'l', ON_LIST, SWITCH, NULL, NULL },
	{ "arch", 0, ON_PULL | ON_BUILD, VALUE, "PULL_ARCH", NULL },
	{ "arch-variant", 0, ON_PULL | ON_BUILD, VALUE, "PULL_ARCH_VARIANT", NULL },
	{ "dir", 0, ON_PULL, VALUE, "PULLDIR PULLFOLDER", NULL },
	{ "name", 0, ON_PULL, VALUE, "PULL_NAME", NULL },
	{ "build-arg", 0, ON_BUILD, VALUE, NULL, NULL },
	{ "build-arg-file", 0, ON_BUILD, VALUE, NULL, NULL },
	{ "notest", 'T', ON_BUILD, SWITCH, "NOTEST", NULL },
	{ "deffile", 'd', ON_INSPECT, SWITCH, NULL, NULL },
	{ "environment", 'e', ON_INSPECT, SWITCH, NULL, NULL },
	{ "helpfile", 'H', ON_INSPECT, SWITCH, NULL, NULL },
	{ "labels", 'l', ON_INSPECT, SWITCH, NULL, NULL },
	{ "list-apps", 0, ON_INSPECT, SWITCH, NULL, NULL },
	{ "runscript", 'r', ON_INSPECT, SWITCH, NULL, NULL },
	{ "startscript", 's', ON_INSPECT, SWITCH, NULL, NULL },
	{ "test", 't', ON_INSPECT, SWITCH, NULL, NULL },
	{ "all", 0, ON_INSPECT, SWITCH, NULL, NULL },
	{ "force", 'f', ON_CLEAN, SWITCH, NULL, NULL },
	{ "dry-run", 'n', ON_CLEAN, SWITCH, NULL, NULL },

	/* What these ask for is so anyway. */
	{ "nocolor", 0, ON_TOP, SWITCH, NULL, NULL },
	{ "userns", 'u', JOB, SWITCH, NULL, NULL },
	{ "userns", 0, ON_BUILD, SWITCH, NULL, NULL },
	{ "no-privs", 0, JOB, SWITCH, NULL, NULL },
	{ "no-oci", 0, FETCH, SWITCH, NULL, NULL },
	{ "sharens", 0, ON_ACTION, SWITCH, NULL, NULL },
	{ "disable-cache", 0, ON_PULL, SWITCH, NULL, NULL },
	{ "allow-unsigned", 'U', ON_PULL | ON_PUSH, SWITCH, NULL, NULL },
	{ "ignore-subuid", 0, JOB | ON_BUILD, SWITCH, NULL, NULL },
	{ "ignore-fakeroot-command", 0, JOB | ON_BUILD, SWITCH, NULL, NULL },
	/* This has the registry asked again. */
	{ "disable-cache", 0, JOB | ON_BUILD, SWITCH, "DISABLE_CACHE", NULL },

	{ "config", 'c', ON_TOP, VALUE, "CONFIG_FILE", "berth reads berth.json, or BERTH_CONFIG" },
	{ "writable", 'w', JOB, SWITCH, "WRITABLE", "use --overlay DIR or --writable-tmpfs, or berth run --save FILE" },
	{ "sandbox", 's', ON_BUILD, SWITCH, "SANDBOX", NO_SANDBOX },
	{ "sandbox", 0, ON_PULL, SWITCH, "SANDBOX", NO_SANDBOX },
	{ "update", 'u', ON_BUILD, SWITCH, "UPDATE", NO_SANDBOX },
	{ "fix-perms", 0, ON_BUILD, SWITCH, "FIXPERMS", "a job can read all of its image anyway" },
	{ "section", 0, ON_BUILD, VALUE, "SECTION", "berth builds the whole file" },
	{ "mksquashfs-args", 0, ON_BUILD, VALUE, NULL, "berth writes the squashfs itself" },
	{ "warn-unused-build-args", 0, ON_BUILD, SWITCH, NULL, "give only those that the file uses" },
	{ "writable-tmpfs", 0, ON_BUILD, SWITCH, NULL, "%test has a writable root anyway" },
	{ "json", 0, ON_BUILD, SWITCH, NULL, "berth reads only definition files" },
	{ "no-cleanup", 0, ON_PULL | ON_BUILD, SWITCH, NULL, "berth keeps nothing of a failed build" },
	{ "encrypt", 'e', ON_BUILD, SWITCH, NULL, NO_CIPHER },
	{ "passphrase", 0, JOB | ON_BUILD, SWITCH, "ENCRYPTION_PASSPHRASE", NO_CIPHER },
	{ "pem-path", 0, JOB | ON_BUILD, VALUE, "ENCRYPTION_PEM_PATH", NO_CIPHER },
	{ "library", 0, ON_PULL | ON_PUSH | ON_BUILD, VALUE, NULL, "berth has no library://; use oras://" },
	{ "description", 'D', ON_PUSH, VALUE, NULL, "that is for library://" },
	{ "docker-host", 0, FETCH | ON_PUSH, VALUE, NULL, "berth asks no Docker daemon; use docker save" },
	{ "docker-login", 0, FETCH, SWITCH, "DOCKER_LOGIN", "set APPTAINER_DOCKER_USERNAME and APPTAINER_DOCKER_PASSWORD" },
	{ "oci", 0, FETCH, SWITCH, NULL, "use --compat" },
	{ "nvccli", 0, JOB | ON_BUILD, SWITCH, "NVCCLI", "use --nv alone" },
	{ "fusemount", 0, JOB, VALUE, "FUSESPEC", "mount it on the host, and use --bind" },
	{ "add-caps", 0, JOB, VALUE, "ADD_CAPS", NO_PRIVILEGE },
	{ "drop-caps", 0, JOB, VALUE, "DROP_CAPS", NO_PRIVILEGE },
	{ "keep-privs", 0, JOB, SWITCH, "KEEP_PRIVS", NO_PRIVILEGE },
	{ "allow-setuid", 0, JOB, SWITCH, "ALLOW_SETUID", NO_PRIVILEGE },
	{ "security", 0, JOB, VALUE, "SECURITY", NO_PRIVILEGE },
	{ "boot", 0, ON_START, SWITCH, "BOOT", NO_PRIVILEGE },
	{ "dmtcp-launch", 0, ON_START, VALUE, NULL, "berth makes no checkpoints" },
	{ "dmtcp-restart", 0, ON_START, VALUE, NULL, "berth makes no checkpoints" },
	{ "dns", 0, JOB, VALUE, "DNS", "bind a file on /etc/resolv.conf" },
	{ "netns-path", 0, JOB, VALUE, "NETNS_PATH", NO_NETWORK },
	{ "network-args", 0, JOB, VALUE, "NETWORK_ARGS", NO_NETWORK },
	{ "apply-cgroups", 0, JOB, VALUE, "APPLY_CGROUPS", NO_CGROUP },
	{ "blkio-weight", 0, JOB, VALUE, "BLKIO_WEIGHT", NO_CGROUP },
	{ "blkio-weight-device", 0, JOB, VALUE, "BLKIO_WEIGHT_DEVICE", NO_CGROUP },
	{ "cpu-shares", 0, JOB, VALUE, "CPU_SHARES", NO_CGROUP },
	{ "cpuset-cpus", 0, JOB, VALUE, "CPUSET_CPUS", "start it with taskset" },
	{ "cpuset-mems", 0, JOB, VALUE, "CPUSET_MEMS", "start it with numactl" },
	{ "memory-reservation", 0, JOB, VALUE, "MEMORY_RESERVATION", NO_CGROUP },
	{ "memory-swap", 0, JOB, VALUE, "MEMORY_SWAP", NO_CGROUP },
	{ "oom-kill-disable", 0, JOB, SWITCH, "OOM_KILL_DISABLE", NO_CGROUP },
	{ "pids-limit", 0, JOB, VALUE, "PIDS_LIMIT", "use ulimit -u" },
	{ "user", 'u', ON_STOP | ON_LIST, VALUE, NULL, "berth sees only your own jobs" },
	{ "all", 'a', ON_LIST, SWITCH, NULL, "berth ps shows all of your jobs" },
	{ "days", 'D', ON_CLEAN, VALUE, NULL, "berth's cache drops the oldest by itself" },
	{ "type", 'T', ON_CLEAN | ON_CACHE, VALUE, NULL, "berth's cache has one type" },
};
/* clang-format on */

static bool is_true(const char *value)
{
	return value && !text_matches(value, "0 f F false False FALSE");
}

static int misuse(struct error *err)
{
	err->number = EINVAL;
	return -1;
}

static int take(const struct flag *flag, const char *spelling, const char *value,
		struct invocation *invocation, struct error *err)
{
	if (flag->refusal && (flag->shape != SWITCH || is_true(value)))
		return fail(err, "%s is not supported by berth; %s", spelling, flag->refusal);
	list_add(&invocation->given, format("%s=%s", flag->name, value));
	return 0;
}

static const struct flag *find(int verbs, const char *name, char letter)
{
	array_each (flag, flags)
		if ((flag->verbs & verbs) &&
		    (name ? equal(flag->name, name) : flag->letter == letter))
			return flag;
	return NULL;
}

/* attached is what follows the flag in its own word, or NULL. */
static int take_typed(const struct flag *flag, const char *attached, const char *const **next,
		      struct invocation *invocation, struct error *err)
{
	const char *value = attached ? attached : flag->shape == SWITCH ? "true" : *(*next)++;

	if (!value)
		return error_set(err, "flag needs an argument: --%s", flag->name), misuse(err);
	return take(flag, format("--%s", flag->name), value, invocation, err);
}

static int take_word(int verbs, const char *word, const char *const **next,
		     struct invocation *invocation, struct error *err)
{
	if (word[1] == '-') {
		const char *name = text_span(word + 2, strcspn(word + 2, "="));
		const struct flag *flag = find(verbs, name, 0);

		if (!flag)
			return error_set(err, "unknown flag: --%s", name), misuse(err);
		return take_typed(flag, strchr(word, '=') ? strchr(word, '=') + 1 : NULL, next,
				  invocation, err);
	}
	for (const char *letter = word + 1; *letter; letter++) {
		const struct flag *flag = find(verbs, NULL, *letter);

		if (!flag)
			return error_set(err, "unknown shorthand flag: '%c' in %s", *letter, word),
			       misuse(err);
		if (letter[1] == '=' || flag->shape != SWITCH)
			return take_typed(flag,
					  letter[1] == '=' ? letter + 2
					  : letter[1]	   ? letter + 1
							   : NULL,
					  next, invocation, err);
		if (take_typed(flag, NULL, next, invocation, err) < 0)
			return -1;
	}
	return 0;
}

static int take_variables(const struct flag *flag, struct invocation *invocation, struct error *err)
{
	struct words names = text_split(flag->variables, ' ');

	if (flag->shape != ADDED && flag_value(invocation, flag->name))
		return 0;
	list_each (name, &names) {
		const char *variable = format("APPTAINER_%s", *name);

		variable = getenv(variable) ? variable : format("SINGULARITY_%s", *name);
		if (getenv_filled(variable) &&
		    take(flag, variable, getenv(variable), invocation, err) < 0)
			return -1;
	}
	return 0;
}

int flags_parse(int verbs, const char *const *words, struct invocation *invocation,
		struct error *err)
{
	bool ended = false;

	invocation->operands = (struct words){ 0 };
	while (*words) {
		const char *word = *words++;

		if (ended || *word != '-' || !word[1]) {
			list_add(&invocation->operands, word);
			ended |= verbs & (ON_TOP | JOB);
		} else if (equal(word, "--")) {
			ended = true;
		} else if (take_word(verbs, word, &words, invocation, err) < 0) {
			return -1;
		}
	}
	array_each (flag, flags)
		if ((flag->verbs & verbs) && flag->variables &&
		    take_variables(flag, invocation, err) < 0)
			return -1;
	return 0;
}

void flags_print_help(int verbs)
{
	array_each (flag, flags)
		if ((flag->verbs & verbs) && !flag->refusal)
			printf("  %-4s--%s%s\n", flag->letter ? format("-%c,", flag->letter) : "",
			       flag->name, flag->shape == SWITCH ? "" : " VALUE");
}

const char *flag_value(const struct invocation *invocation, const char *name)
{
	struct words values = flag_values(invocation, name);

	return values.count ? values.items[values.count - 1] : NULL;
}

bool flag_is_on(const struct invocation *invocation, const char *name)
{
	return is_true(flag_value(invocation, name));
}

struct words flag_values(const struct invocation *invocation, const char *name)
{
	struct words values = { 0 };

	list_each (pair, &invocation->given) {
		const char *rest = after(*pair, name);

		if (rest && *rest == '=')
			list_add(&values, rest + 1);
	}
	return values;
}

struct words flag_items(const struct invocation *invocation, const char *name)
{
	struct words values = flag_values(invocation, name), items = { 0 };

	list_each (value, &values) {
		struct words fields = csv_fields(*value);

		list_each (field, &fields)
			if (**field)
				list_add(&items, *field);
	}
	return items;
}

struct words csv_fields(const char *row)
{
	struct words fields = { 0 };

	for (char *end = lasting(strlen(row) + 1); end; row++) {
		bool is_quoted = *row == '"';

		list_add(&fields, end);
		for (row += is_quoted; *row && (is_quoted || *row != ','); row++) {
			if (is_quoted && *row == '"' && row[1] != '"')
				is_quoted = false;
			else
				*end++ = *(row += is_quoted && *row == '"');
		}
		end = *row ? end + 1 : NULL;
	}
	return fields;
}
