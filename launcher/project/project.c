#include "launcher/project/project.h"

#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

const char *project_find_workdir(const char *typed, struct error *err)
{
	const char *name = typed ? typed : ".", *real = path_real(name);

	if (real && is_directory(AT_FDCWD, format("%s/.", name)))
		return real;
	error_set_errno(err, "the working directory %s", name);
	error_append(err, "name a directory that exists with --workdir");
	return NULL;
}

const struct job_scripts *project_read_scripts(struct project *project, const struct plan *plan)
{
	if (!project->scripts.texts.count && project->command.count && project->is_mounted)
		project->scripts = job_scripts_find(plan, project->workdir, &project->command);
	return &project->scripts;
}
