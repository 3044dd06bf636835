/* An upload loses execute bits and may bring CRLF, and a script goes on after a call that fails. */
#include "launcher/planning/planner.h"

#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

enum { NAMES_SHOWN = 8 };

static const char *some_of(const struct words *names)
{
	const struct words first = { names->items,
				     names->count < NAMES_SHOWN ? names->count : NAMES_SHOWN };

	return format("%s%s", text_join(&first, ", "),
		      names->count > first.count
			      ? format(" and %zu more", names->count - first.count)
			      : "");
}

static bool lacks_execute_bit(const char *path, struct stat *status)
{
	return stat(path, status) == 0 &&
	       !(status->st_mode &
		 (status->st_uid == geteuid() ? S_IXUSR : S_IXUSR | S_IXGRP | S_IXOTH));
}

void plan_uploaded_project(struct planner *planner)
{
	const struct request *request = &planner->request;
	struct plan *plan = &planner->plan;
	struct words restored = { 0 };
	struct stat status;

	if (!request->command.count || request->outlook.no_workdir)
		return;
	planner->scripts = job_scripts_find(plan, planner->workdir, &request->command);
	list_each (file, &planner->scripts.files) {
		const char *on_host = path_join(planner->workdir, file->path);
		const char *in_job = path_join(plan->directory, file->path);

		/* A mount on it would be in the way of the job's own sed -i. */
		if (file->is_from_windows && (file->is_executed || file->is_shell_text) &&
		    !file->is_mended_by_job)
			list_add(&plan->scripts_to_mend, in_job);
		if (!file->is_executed || !lacks_execute_bit(on_host, &status))
			continue;
		if (request->dry_run || chmod(on_host, (status.st_mode & ALLPERMS) | S_IXUSR) == 0)
			list_add(&restored, file->path);
		else if (!file->is_mended_by_job && !words_contain(&plan->scripts_to_mend, in_job))
			list_add(&plan->scripts_to_mend, in_job);
	}
	if (restored.count)
		say("%s the execute bit to %s, which the job calls",
		    request->dry_run ? "a real run would give" : "gave", some_of(&restored));
}
