/* The entry point of berth: finds the command, parses its options and runs it. */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#include "launcher/apptainer/front_end.h"
#include "launcher/commands/command_table.h"
#include "launcher/commands/completion.h"
#include "launcher/request/option_hints.h"
#include "launcher/request/options.h"
#include "launcher/request/verb_options.h"
#include "runtime/base/descriptor.h"
#include "runtime/base/say.h"
#include "runtime/base/spelling.h"
#include "runtime/base/text.h"

static const char *usage_of(const struct verb *command)
{
	return text_trimmed(format("berth %s [OPTION...] %s", command->name, command->operands));
}

static int print_overview(FILE *to, int status)
{
	fputs("usage: berth COMMAND [OPTION...]\n\n", to);
	for (const struct verb *command = verbs; command->name; command++)
		fprintf(to, "  %-17s%s\n", command->name, command->summary);
	fputs("\nFor more: berth COMMAND --help, or man berth.\n", to);
	return status;
}

static int refuse_command(const char *typed)
{
	const char *advice = option_hint_for(typed);
	struct words names = { 0 };

	for (const struct verb *command = verbs; command->name; command++)
		list_add(&names, command->name);

	const char *nearest = text_nearest(typed, &names);

	if (!advice)
		advice = nearest ? format("did you mean %s?", nearest)
				 : format("berth has %s", text_join(&names, ", "));
	say_error("unknown command '%s'; %s", typed, advice);
	return STATUS_FAILED;
}

static int dispatch(const struct verb *command, char *const *arguments)
{
	struct command_line line;
	const struct common_options *common = &line.options.common;
	struct error err;

	if (options_parse(command->syntax, arguments, &line, &err) < 0) {
		say_error("%s", err.text);
		return STATUS_FAILED;
	}
	if (common->help) {
		printf("usage: %s\n%s\n\n", usage_of(command), command->summary);
		options_print_help(command->syntax);
		return 0;
	}
	if (line.operands.count < command->least || line.operands.count > command->most) {
		say_error("%s; the form is %s",
			  line.operands.count > command->most ? "too many words"
			  : !line.operands.count && after(command->operands, "IMAGE")
				  ? "no image is named"
				  : "too few words",
			  usage_of(command));
		return STATUS_FAILED;
	}
	verbosity = common->quiet ? QUIET : common->verbose ? VERBOSE : NORMAL;

	int status = command->run(&line, &err);

	if (status >= 0 && output_finish(&err) < 0)
		status = -1;
	if (status < 0)
		say_error("%s", err.text);
	return status < 0 ? STATUS_FAILED : status;
}

static void exit_as_if_killed(int signal)
{
	_exit(STATUS_SIGNAL + signal);
}

int main(int argc, char **argv)
{
	descriptors_fill_standard();
	/* If SIGCHLD was inherited as ignored, berth could not get any child's status. */
	signal(SIGCHLD, SIG_DFL);
	/* The first process of a pod gets only the signals that it handles. */
	if (getpid() == 1)
		signal(SIGTERM, exit_as_if_killed);
	if (argc && apptainer_is_program_name(argv[0]))
		return apptainer_main(argv);
	if (argc < 2)
		return print_overview(stderr, STATUS_FAILED);
	if (equal(argv[1], "--complete"))
		return completion_print(argv + 2);
	if (text_matches(argv[1], "--version version"))
		return puts("berth " BERTH_VERSION) < 0;

	int words = text_matches(argv[1], VERB_GROUPS) && argc > 2 ? 2 : 1;
	const char *typed = words == 2 ? format("%s %s", argv[1], argv[2]) : argv[1];

	if (text_matches(argv[words], "--help -h help"))
		return print_overview(stdout, 0);
	for (const struct verb *command = verbs; command->name; command++)
		if (equal(typed, command->name))
			return dispatch(command, argv + 1 + words);
	return refuse_command(typed);
}
