#include "launcher/submit/user_script.h"

#include <ctype.h>
#include <sys/param.h>

#include "launcher/submit/directives.h"
#include "launcher/view/view.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

enum { NAME_LENGTH_MAX = 64 };

static bool is_file(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static const char **script_word(const struct words *command)
{
	bool is_interpreter =
		command->count > 1 &&
		text_matches(path_name(command->items[0]), "sh bash zsh python python3") &&
		*command->items[1] != '-';

	return command->count ? &command->items[is_interpreter] : NULL;
}

static const char *plain_name(const char *path)
{
	char *name = text_span(path_name(path), MIN(strlen(path_name(path)), NAME_LENGTH_MAX));

	for (char *c = name; *c; c++)
		*c = isalnum((unsigned char)*c) || (c > name && strchr(".-", *c)) ? *c : '_';
	return *name ? name : "berth";
}

int user_script_read(struct submission *submission, struct request *request, struct error *err)
{
	const char **word = script_word(&request->command);

	submission->default_name = plain_name(word ? *word : request->image);
	if (!word)
		return 0;

	const char *in_workdir = path_normal(path_absolute(request->options.mounts.workdir
								   ? request->options.mounts.workdir
								   : "."),
					     *word);
	const char *path = is_file(in_workdir) ? in_workdir : path_absolute(*word);

	if (!is_file(path))
		return 0;
	if (directives_read(path, &submission->directives, err) < 0)
		return -1;
	if (!request->options.mounts.workdir &&
	    (request->options.mounts.workdir = directives_directory(&submission->directives)))
		*word = path;
	return 0;
}

int user_script_check_visible(const struct submission *submission, struct error *err)
{
	const struct words *command = &submission->request->command;
	const struct plan *plan = &submission->job->plan;
	const char **word = script_word(command);

	if (!word || word == command->items || submission->request->options.command.use_entrypoint)
		return 0;

	const char *path = path_normal(plan->directory, *word),
		   *on_host = view_on_host(&plan->mounts, path);

	if (on_host && !file_exists(AT_FDCWD, on_host))
		return fail(err, "%s: no such file in the job's directories; check its name",
			    *word);
	/* A script that the host lacks may be in the image. */
	if (!on_host && !is_system_path(path) && is_file(path))
		return fail(err, "the job would not see %s; leave out the %s before it, or give %s",
			    path, command->items[0], view_bind_option(path_parent(path), NULL));
	return 0;
}
