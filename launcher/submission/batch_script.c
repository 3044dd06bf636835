#include "launcher/submission/batch_script.h"

#include "launcher/submission/queued_command.h"
#include "runtime/base/quoting.h"
#include "runtime/base/text.h"

#define NEWLINE_DEFINITION "nl='\n'"

/* A newline is spelled $nl, or a scheduler might take the line after it for a directive. */
const char *batch_script_word(const char *text)
{
	return text_replace(text_shell_word(text), "\n", "'\"$nl\"'");
}

/* Both read directives with double quotes and backslashes, and expand nothing. */
static const char *directive_word(const char *text)
{
	if (equal(text, text_shell_word(text)))
		return text;
	return format("\"%s\"", text_replace(text_replace(text, "\\", "\\\\"), "\"", "\\\""));
}

void batch_script_direct(struct batch_script *script, const char *prefix,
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

int batch_script_write(struct submission *submission, const struct batch_script *script,
		       struct error *err)
{
	struct words lines = { 0 }, body = { 0 }, command = { 0 };

	queued_command_build(submission);
	if (script->launcher && words_contain(&submission->command, ":"))
		return fail(err, "srun and mpirun take an argument that is a lone : for their "
				 "own; put the command in a script");
	list_each (variable, &submission->variables)
		list_add(&body, format("export %s", batch_script_word(*variable)));
	list_add(&body, format("cd %s || exit %d", batch_script_word(submission->directory),
			       STATUS_FAILED));
	words_append(&body, &script->prelude);
	/* exec, as a scheduler may signal only the process that it started. A shell that stays has
	 * to outlive the signals, or the job would lose its grace time. */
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
