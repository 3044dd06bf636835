#include "launcher/apptainer/front_end.h"

#include <errno.h>
#include <stdio.h>

#include "launcher/apptainer/flag_table.h"
#include "launcher/apptainer/flags.h"
#include "launcher/apptainer/verbs.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

/* The Apptainer release that berth behaves as. Workflow engines take the last word of the output
 * for the version, and read its digits. */
#define VERSION "1.4.5+berth." BERTH_VERSION
#define OTHER_VERBS                                                                                \
	"capability checkpoint completion config delete key keyserver oci plugin "                 \
	"registry registry?list remote remote?* search sif"

static int verb_version(const struct invocation *invocation, struct error *err)
{
	(void)invocation;
	return puts(VERSION) < 0 ? fail_errno(err, "print the version") : 0;
}

static const struct apptainer_verb {
	const char *name, *operands;
	size_t least, most;
	int flags;
	verb_function *run;
} verbs[] = {
	{ "exec", "IMAGE COMMAND [ARG...]", 2, SIZE_MAX, ON_ACTION, verb_action },
	{ "run", "IMAGE [ARG...]", 1, SIZE_MAX, ON_ACTION, verb_action },
	{ "shell", "IMAGE", 1, SIZE_MAX, ON_ACTION | ON_SHELL, verb_action },
	{ "test", "IMAGE [ARG...]", 1, SIZE_MAX, ON_ACTION, verb_action },
	{ "instance start", "IMAGE NAME [ARG...]", 2, SIZE_MAX, ON_START, verb_instance_start },
	{ "instance run", "IMAGE NAME [ARG...]", 2, SIZE_MAX, ON_START, verb_instance_start },
	{ "instance stats", "NAME", 1, 1, ON_STATS, verb_instance_stats },
	{ "instance list", "[PATTERN]", 0, 1, ON_LIST, verb_instance_list },
	{ "instance stop", "[PATTERN]", 0, 1, ON_STOP, verb_instance_stop },
	{ "pull", "[FILE] URI", 1, 2, ON_PULL, verb_pull },
	{ "push", "FILE URI", 2, 2, ON_PUSH, verb_push },
	{ "build", "FILE RECIPE", 2, 2, ON_BUILD, verb_build },
	{ "overlay create", "FILE", 1, 1, ON_OVERLAY, verb_overlay_create },
	{ "inspect", "IMAGE", 1, 1, ON_INSPECT, verb_inspect },
	{ "run-help", "IMAGE", 1, 1, ON_HELP, verb_run_help },
	{ "sign", "FILE", 1, 1, ON_SIGN, verb_sign },
	{ "verify", "FILE", 1, 1, ON_VERIFY, verb_verify },
	{ "registry login", "URI", 1, 1, ON_LOGIN, verb_login },
	{ "registry logout", "URI", 1, 1, ON_LOGOUT, verb_login },
	{ "remote login", "URI", 1, 1, ON_LOGIN, verb_login },
	{ "remote logout", "URI", 1, 1, ON_LOGOUT, verb_login },
	{ "cache list", "", 0, 0, ON_CACHE, verb_cache_list },
	{ "cache clean", "", 0, 0, ON_CLEAN, verb_cache_clean },
	{ "version", "", 0, 0, ON_TOP, verb_version },
};

bool apptainer_is_program_name(const char *program)
{
	return text_matches(path_name(program), "apptainer singularity run-singularity");
}

static int print_verbs(FILE *to, int status)
{
	fputs("This is berth, standing in for Apptainer; see man berth-apptainer.\n\nUsage:\n", to);
	array_each (verb, verbs)
		fprintf(to, "  apptainer [FLAG...] %s [FLAG...] %s\n", verb->name, verb->operands);
	return status;
}

static int fail_with(const char *verb, const struct error *err)
{
	if (err->kind != ERROR_USAGE) {
		say_error("%s", err->text);
		return STATUS_FATAL;
	}
	fprintf(stderr, "Error for command \"%s\": %s\n", verb, text_printable(err->text));
	return STATUS_USAGE;
}

static int dispatch(const struct apptainer_verb *verb, const char *const *words,
		    struct invocation *invocation)
{
	struct error err;

	invocation->verb = verb->name;
	if (flags_parse(verb->flags, words, invocation, &err) < 0)
		return fail_with(verb->name, &err);
	if (flag_is_on(invocation, "help")) {
		printf("Usage:\n  apptainer %s [FLAG...] %s\n\n", verb->name, verb->operands);
		flags_print_help(verb->flags);
		return 0;
	}
	if (invocation->operands.count < verb->least || invocation->operands.count > verb->most) {
		fprintf(stderr, "Error for command \"%s\": the form is apptainer %s [FLAG...] %s\n",
			verb->name, verb->name, verb->operands);
		return STATUS_USAGE;
	}

	int status = verb->run(invocation, &err);

	if (status >= 0 && output_finish(&err) < 0)
		status = -1;
	if (status < 0)
		say_error("%s", err.text);
	return status < 0 ? STATUS_FATAL : status;
}

int apptainer_main(char **argv)
{
	struct invocation invocation = { 0 };
	struct words words = { 0 };
	struct error err;

	say_error_prefix = "FATAL:   ";
	say_prefix = "INFO:    ";
	/* The #! line of a SIF names run-singularity. */
	words_add(&words, equal(path_name(*argv), "run-singularity") ? "run" : NULL);
	while (*++argv)
		list_add(&words, *argv);
	if (!words.count)
		return print_verbs(stderr, STATUS_USAGE);
	if (flags_parse(ON_TOP, words.items, &invocation, &err) < 0)
		return fail_with("apptainer", &err);
	if (flag_is_on(&invocation, "version"))
		return puts("apptainer version " VERSION) < 0;
	words = invocation.operands;
	if (!words.count || equal(words.items[0], "help"))
		return flag_is_on(&invocation, "help") || words.count
			       ? print_verbs(stdout, 0)
			       : print_verbs(stderr, STATUS_USAGE);
	verbosity = flag_is_on(&invocation, "quiet") || flag_is_on(&invocation, "silent") ? QUIET
		    : flag_is_on(&invocation, "verbose") || flag_is_on(&invocation, "debug")
			    ? VERBOSE
			    : NORMAL;

	size_t length = words.count > 1 && text_matches(words.items[0],
							"registry remote instance overlay cache")
				? 2
				: 1;
	const char *typed =
		length == 2 ? format("%s %s", words.items[0], words.items[1]) : words.items[0];

	array_each (verb, verbs)
		if (equal(typed, verb->name))
			return dispatch(verb, words.items + length, &invocation);
	if (text_matches(typed, OTHER_VERBS)) {
		say_error("the command %s is not supported by berth; see man berth-apptainer",
			  typed);
		return STATUS_FATAL;
	}
	fprintf(stderr, "Error: unknown command \"%s\" for \"apptainer\"\n", text_printable(typed));
	return print_verbs(stderr, STATUS_USAGE);
}
