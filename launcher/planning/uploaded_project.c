#include "launcher/planning/uploaded_project.h"

#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

static bool lacks_execute_bit(const char *path, struct stat *status)
{
	return stat(path, status) == 0 &&
	       !(status->st_mode &
		 (status->st_uid == geteuid() ? S_IXUSR : S_IXUSR | S_IXGRP | S_IXOTH));
}

/* A read-only copy mounted on the file would stop the job from converting it. */
static bool job_converts_line_ends(const struct job_scripts *scripts)
{
	list_each (text, &scripts->texts)
		if (text_matches(*text, "*dos2unix* *sed?-i*s?\\\\r*"))
			return true;
	return false;
}

static void restore_execute_bits(const struct job_scripts *scripts, const char *workdir,
				 bool dry_run, struct plan *plan)
{
	struct words restored = { 0 };
	struct stat status;

	list_each (file, &scripts->files) {
		const char *path = path_join(workdir, file->path);

		if (!file->is_executed || !lacks_execute_bit(path, &status))
			continue;
		if (dry_run || chmod(path, (status.st_mode & ALLPERMS) | S_IXUSR) == 0)
			list_add(&restored, file->path);
		else
			list_add(&plan->scripts_to_repair, path_join(plan->directory, file->path));
	}
	if (restored.count)
		say("%s the execute bit to %s, which the job calls",
		    dry_run ? "a real run would give" : "gave", text_some_of(&restored));
}

static void plan_line_ends(const struct job_scripts *scripts, struct plan *plan)
{
	struct words names = { 0 };

	list_each (file, &scripts->files)
		if (file->is_from_windows && (file->is_executed || file->is_shell_text))
			list_add(&names, file->path);
	if (!names.count || job_converts_line_ends(scripts))
		return;
	list_each (name, &names)
		list_add(&plan->scripts_to_repair, path_join(plan->directory, *name));
	say("the job sees a read-only copy without Windows line ends in place of %s; if it is to "
	    "change or check such a file, convert that with dos2unix first",
	    text_some_of(&names));
}

void plan_uploaded_project(const struct job_scripts *scripts, const char *workdir, bool dry_run,
			   struct plan *plan)
{
	restore_execute_bits(scripts, workdir, dry_run, plan);
	plan_line_ends(scripts, plan);
	list_each (problem, &scripts->problems)
		say_error("%s", *problem);
}
