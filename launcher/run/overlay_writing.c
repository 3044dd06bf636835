#include "launcher/run/overlay_writing.h"

#include "launcher/image/image.h"
#include "launcher/image/overlay_file.h"
#include "launcher/planning/overlays.h"
#include "launcher/run/whiteouts.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/workspace_layout.h"
#include "runtime/state/job_state.h"

bool overlay_writing_is_asked(const struct request *request, const struct config *config)
{
	const struct root_options *asked = &request->options.root;

	return !asked->save &&
	       (overlays_include_written_file(asked) ||
		(asked->writable && !is_directory(AT_FDCWD, image_word(config, request->image))));
}

static bool has_changes(const struct workspace *workspace)
{
	struct words names;

	return directory_names(workspace->locked_dir.fd, WORKSPACE_UPPER, &names) < 0 ||
	       names.count;
}

void overlay_writing_finish(const struct planned_job *job, struct workspace *workspace,
			    struct outcome *outcome)
{
	const struct overlay *written = overlays_written_file(&job->plan);
	struct error err;

	if (!written || outcome->ended_by == ENDED_BY_ERROR || !has_changes(workspace)) {
		workspace_discard(workspace);
		return;
	}
	if (isatty(STDERR_FILENO))
		say("storing the changes in %s", written->path);
	job_state_add(job->plan.job_state, JOB_STORES_IN, written->path);

	/* This comes first, so that the changes are not swept away if berth is killed. */
	const char *kept = workspace_set_aside(workspace);

	whiteouts_note_needless(&job->plan, kept);
	if (overlay_file_write(written->file, written->path, kept, WRITE_AFTER_JOB, &err) == 0)
		return;
	error_append(&err,
		     "the changes are still on this node: store them with berth overlay merge "
		     "%s %s, or remove that directory",
		     text_shell_word(written->path), text_shell_word(kept));
	job_state_add(job->plan.job_state, JOB_NOT_STORED, err.text);
	list_add(&outcome->input_errors, text_copy(err.text));
	outcome->exit_status = outcome->exit_status ? outcome->exit_status : STATUS_FAILED;
}

int overlay_writing_repeat(const char *file, const char *directory, bool force, struct error *err)
{
	bool has_scripts = false;

	/* The directory is removed afterwards, so it must be one of berth's. */
	if (!is_directory(AT_FDCWD, path_join(directory, WORKSPACE_UPPER)) ||
	    !file_exists(AT_FDCWD, path_join(directory, WORKSPACE_INJECTED)) ||
	    file_exists(AT_FDCWD, path_join(directory, WORKSPACE_COPIED)))
		return fail(
			err,
			"%s holds no changes that a job has left; give the directory that berth "
			"named, on the node where the job ran",
			directory);

	auto_close int fd = overlay_file_open(file, OVERLAY_WRITTEN, &has_scripts, err);

	if (fd < 0)
		return fail_within(err, "the overlay %s", file);
	if (overlay_file_write(fd, file, path_absolute(directory),
			       force ? WRITE_FORCED_MERGE : WRITE_MERGE, err) < 0)
		return fail_advice(err, "the changes are still in %s", directory);
	return 0;
}
