#include "launcher/reporting/unseen.h"

#include "launcher/planning/unseen_paths.h"
#include "launcher/planning/view.h"
#include "runtime/base/path.h"
#include "runtime/base/root.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/environment.h"

/* The working directory may be a home with millions of files, on NFS. */
enum { ENTRIES_MAX = 2000, DIRECTORIES_MAX = 40, DROPPED_NAMED_MAX = 3 };

/* Breadth first, as links to data lie near the top. */
static void consider_links(const char *workdir, struct unseen_paths *unseen)
{
	struct words directories = words_of("");
	size_t entries = 0;

	for (size_t i = 0; i < directories.count && i < DIRECTORIES_MAX; i++) {
		auto_closedir DIR *listing =
			directory_open(AT_FDCWD, path_join(workdir, directories.items[i]));

		for (const struct dirent *entry;
		     listing && entries++ < ENTRIES_MAX && (entry = directory_next(listing));) {
			const char *path = format("%s%s", directories.items[i], entry->d_name);

			if (entry->d_type == DT_LNK &&
			    unseen_paths_host_has(unseen, path_join(workdir, path)))
				unseen_paths_consider(unseen, path,
						      format("the link %s leads to", path));
			else if (entry->d_type == DT_DIR && *entry->d_name != '.')
				list_add(&directories, format("%s/", path));
		}
	}
}

/* A host has many variables that name paths, so only those count that the job was given or uses. */
static void consider_variables(const struct planner *planner, struct unseen_paths *unseen)
{
	list_each (variable, &planner->plan.environment)
		if (variable->value && *variable->value == '/' &&
		    variable_may_be_secret(variable) &&
		    (variable->precedence >= FROM_ENV_FILE ||
		     job_scripts_mention(&planner->scripts, variable->name)))
			unseen_paths_consider(unseen, variable->value,
					      format("$%s names", variable->name));
}

static bool runs_python(const struct job_scripts *scripts)
{
	list_each (text, &scripts->texts)
		if (strstr(*text, "python") || ends_with(*text, ".py"))
			return true;
	return false;
}

/* NULL if the job got the host's value, or has no use for it. */
static const char *advice_on_dropped(const struct planner *planner, const char *name)
{
	const char *hosts = getenv_filled(name),
		   *jobs = environment_get(&planner->plan.environment, name);
	bool is_environment = text_matches(name, "VIRTUAL_ENV CONDA_PREFIX");

	if (!hosts || *hosts != '/' || (jobs && strstr(jobs, hosts)) ||
	    (jobs && !equal(name, "PYTHONPATH")))
		return NULL;
	if (is_environment || equal(name, "PYTHONPATH")
		    ? !runs_python(&planner->scripts)
		    : !job_scripts_mention(&planner->scripts, name))
		return NULL;
	if (is_environment)
		return format(
			"the job went without the host's environment in %s, whose packages are for "
			"the "
			"host's Python; install them in the image, with berth build or --save",
			hosts);

	const char *first = path_normal("/", text_before(hosts, ":"));
	bool needs_bind = view_unseen(&planner->plan, first) && !would_hide_image(first);

	return format("the job went without the host's $%s; if it needs that, add --env %s%s", name,
		      name, needs_bind ? format(" %s", view_bind_option(first, NULL)) : "");
}

static void name_dropped_variables(const struct planner *planner)
{
	unsigned count = 0;

	list_each (variable, &planner->plan.environment) {
		const char *advice =
			count < DROPPED_NAMED_MAX && variable->precedence <= FROM_IMAGE &&
					!text_matches(variable->name, "_ SHELL OLDPWD") &&
					(!variable->value || equal(variable->name, "PYTHONPATH"))
				? advice_on_dropped(planner, variable->name)
				: NULL;

		if (advice)
			say("%s", advice);
		count += advice != NULL;
	}
}

void unseen_suggest_binds(const struct planner *planner)
{
	/* -1 for a mounted one, which has gone. */
	auto_close int image = open(planner->image.path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct unseen_paths unseen = { .plan = &planner->plan, .servers = &(struct servers){ 0 } };
	struct stat status;

	consider_variables(planner, &unseen);
	consider_links(planner->workdir, &unseen);
	list_each (hint, &unseen.hints)
		if (root_stat(image, hint->path, &status) < 0)
			say("%s", hint->text);
	name_dropped_variables(planner);
}
