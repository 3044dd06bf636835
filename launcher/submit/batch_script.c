#include "launcher/submit/batch_script.h"

#include <stdlib.h>

#include "launcher/submit/queued_command.h"
#include "runtime/base/quoting.h"
#include "runtime/base/text.h"

#define NEWLINE_DEFINITION "nl='\n'"

/* A newline is spelled $nl, or a scheduler might take the line after it for a directive. */
const char *batch_script_word(const char *text)
{
	return text_replace(text_shell_word(text), "\n", "'\"$nl\"'");
}

/* Slurm and PBS both read directives with double quotes and backslashes, and expand nothing. */
static const char *directive_word(const char *text)
{
	if (equal(text, text_shell_word(text)))
		return text;
	return format("\"%s\"", text_replace(text_replace(text, "\\", "\\\\"), "\"", "\\\""));
}

void batch_script_add_directives(struct batch_script *script, const char *prefix,
				 const struct words *options)
{
	list_each (option, options) {
		const char *line = format("%s %s", prefix, directive_word(*option));

		if (option + 1 < options->items + options->count && *option[1] != '-')
			line = format("%s %s", line, directive_word(*++option));
		list_add(&script->head, line);
	}
}

const char *batch_script_time(double seconds)
{
	unsigned whole = (unsigned)(seconds + 0.999);

	return format("%u:%02u:%02u", whole / 3600, whole / 60 % 60, whole % 60);
}

/* A script from --dry-run has no carrier, so it falls back on the variable's own name. */
static void import_secret(struct words *body, const char *name)
{
	const char *carrier = batch_script_carrier(name);

	words_add(
		body,
		format("[ \"${%s+1}${%s+1}\" ] || { echo 'berth: the scheduler has not carried %s "
		       "to the node; let it export the variables, or submit with "
		       "--show-secrets' >&2; exit %d; }",
		       carrier, name, name, STATUS_FAILED),
		format("export %s=\"${%s-$%s}\"; unset %s", name, carrier, name, carrier));
}

const char *batch_script_carrier(const char *secret)
{
	return format("BERTH_ENV_%s", text_before(secret, "="));
}

/* The secrets go into berth's environment, which sbatch or qsub inherits. */
static void export_secrets(const struct submission *submission)
{
	list_each (secret, &submission->secrets)
		setenv(batch_script_carrier(*secret), strchr(*secret, '=') + 1, true);
}

int batch_script_write(struct submission *submission, const struct batch_script *script,
		       struct error *err)
{
	struct words lines = { 0 }, body = { 0 }, command = { 0 };

	queued_command_build(submission);
	export_secrets(submission);
	if (script->launcher && words_contain(&submission->command, ":"))
		return fail(err, "srun and mpirun take an argument that is a lone : for their "
				 "own; put the command in a script");
	list_each (variable, &submission->variables)
		list_add(&body, format("export %s", batch_script_word(*variable)));
	list_each (secret, &submission->secrets)
		import_secret(&body, text_before(*secret, "="));
	list_add(&body, format("cd %s || exit %d", batch_script_word(submission->directory),
			       STATUS_FAILED));
	words_append(&body, &script->prelude);
	/* The command is started with exec, as a scheduler may signal only the process that it
	 * started. A shell that stays has to survive the signals, or the job would lose its grace
	 * time. */
	if (script->epilogue.count)
		list_add(&body, "trap : HUP INT QUIT USR1 USR2 ALRM TERM XCPU");
	words_add(&command, script->epilogue.count ? NULL : "exec", script->launcher);
	list_each (word, &submission->command)
		list_add(&command, batch_script_word(*word));
	list_add(&body, text_join(&command, " "));
	if (script->epilogue.count)
		words_add(&body, "status=$?", text_join(&script->epilogue, "\n"), "exit $status");

	const char *text = text_join(&body, "\n");

	list_add(&lines, "#!/bin/sh");
	words_append(&lines, &script->head);
	words_add(&lines, strstr(text, "\"$nl\"") ? NEWLINE_DEFINITION : NULL, text, "");
	submission->document = text_join(&lines, "\n");
	return 0;
}
