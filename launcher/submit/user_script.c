#include "launcher/submit/user_script.h"

#include "launcher/submit/directives.h"
#include "launcher/view/view.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

static bool is_file(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static const char **script_word(const struct request *request)
{
	return request->command.count ? &request->command.items[request_script_word(request)]
				      : NULL;
}

static int read_directives(struct submission *submission, struct request *request,
			   struct error *err)
{
	const char **word = script_word(request);

	if (!word)
		return 0;

	const char *in_workdir = path_normal(path_absolute(request->options.mounts.workdir
								   ? request->options.mounts.workdir
								   : "."),
					     *word);
	const char *path = is_file(in_workdir) ? in_workdir : path_absolute(*word);

	if (request->pins.script.text)
		submission->directives = directives_of(request->pins.script.text);
	else if (is_file(path) && directives_read(path, &submission->directives, err) < 0)
		return -1;
	if (!request->options.mounts.workdir &&
	    (request->options.mounts.workdir = directives_directory(&submission->directives)))
		*word = path;
	return 0;
}

int user_script_read(struct submission *submission, struct request *request, struct error *err)
{
	submission->default_name = request_default_name(request);
	if (read_directives(submission, request, err) < 0)
		return -1;

	const struct words *lines = &submission->directives;
	const char *name = request->options.name ? request->options.name : directives_name(lines);
	struct words natives = { 0 };
	struct error ignored;

	list_each (native, &submission->queue->native)
		words_add(&natives, format("#SBATCH %s", *native), format("#PBS %s", *native));

	const char *indices = directives_array(directives_array(&natives) ? &natives : lines);

	submission->name = name ? name : submission->default_name;
	submission->indices = submission->queue->array;
	/* The scheduler judges its own options, so a form that berth does not know is no error. */
	if (!submission->indices.text && indices &&
	    array_parse(indices, &submission->indices, &ignored) < 0)
		submission->indices = (struct array){ 0 };
	return 0;
}

int user_script_check_visible(const struct submission *submission, struct error *err)
{
	const struct words *command = &submission->request->command;
	const struct plan *plan = &submission->job->plan;
	const char **word = script_word(submission->request);

	if (!word || word == command->items || submission->request->pins.script.text ||
	    submission->request->options.command.use_entrypoint)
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
