#include "launcher/reporting/unseen_advice.h"

#include "launcher/project/project_listing.h"
#include "launcher/view/unseen_paths.h"
#include "launcher/view/view.h"
#include "runtime/base/path.h"
#include "runtime/base/root.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/plan/environment.h"

enum { DROPPED_NAMED_MAX = 3, SCRIPT_PATHS_MAX = 200 };

static void consider_links(const char *workdir, struct unseen_paths *unseen)
{
	struct project_listing listing = project_listing_read(workdir);

	list_each (link, &listing.links)
		if (unseen_paths_host_has(unseen, path_join(workdir, *link)))
			unseen_paths_consider(unseen, *link, format("the link %s leads to", *link));
}

/* The command's own words were looked at before the start. */
static void consider_scripts(const struct planned_job *job, struct unseen_paths *unseen)
{
	const struct words *texts = &job->project.scripts.texts;
	size_t count = 0;

	for (size_t i = 0; i < job->project.scripts.script_count; i++)
		for (char *rest = text_copy(texts->items[i]); rest && count < SCRIPT_PATHS_MAX;) {
			const char *word = strsep(&rest, " \t\n=,;'\"<>()");

			if (text_matches(word, "/?*/?*") && ++count &&
			    unseen_paths_host_has(unseen, word))
				unseen_paths_consider(unseen, word, "one of its scripts names");
		}
}

/* A host has many variables that name paths. Only those that the job was given or uses count. */
static void consider_variables(const struct planned_job *job, struct unseen_paths *unseen)
{
	list_each (variable, &job->plan.environment)
		if (variable->value && *variable->value == '/' &&
		    variable_may_be_secret(variable) &&
		    (variable->precedence >= FROM_ENV_FILE ||
		     job_scripts_mention(&job->project.scripts, variable->name)))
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

/* Returns NULL if the job got the host's value, or has no use for it. */
static const char *advice_on_dropped(const struct planned_job *job, const char *name)
{
	const char *hosts = getenv_filled(name),
		   *jobs = environment_get(&job->plan.environment, name);
	bool is_environment = text_matches(name, "VIRTUAL_ENV CONDA_PREFIX");

	if (!hosts || *hosts != '/' || (jobs && strstr(jobs, hosts)) ||
	    (jobs && !equal(name, "PYTHONPATH")))
		return NULL;
	if (is_environment || equal(name, "PYTHONPATH")
		    ? !runs_python(&job->project.scripts)
		    : !job_scripts_mention(&job->project.scripts, name))
		return NULL;
	if (is_environment)
		return format("the job went without the active environment in %s; if that was made "
			      "with this image, start its bin/python, and else install its "
			      "packages in the image, with berth build or --save",
			      hosts);

	const char *first = path_normal("/", text_before(hosts, ":"));
	bool needs_bind = view_unseen(&job->plan.mounts, first) && !would_hide_image(first);

	return format("the job went without the host's $%s; if it needs that, add --env %s%s", name,
		      name, needs_bind ? format(" %s", view_bind_option(first, NULL)) : "");
}

static void name_dropped_variables(const struct planned_job *job)
{
	unsigned count = 0;

	list_each (variable, &job->plan.environment) {
		const char *advice =
			count < DROPPED_NAMED_MAX && variable->precedence <= FROM_IMAGE &&
					!text_matches(variable->name, "_ SHELL OLDPWD") &&
					(!variable->value || equal(variable->name, "PYTHONPATH"))
				? advice_on_dropped(job, variable->name)
				: NULL;

		if (advice)
			say("%s", advice);
		count += advice != NULL;
	}
}

static void name_home_packages(const struct planned_job *job)
{
	const char *home = job->context->user.host_home;
	const struct variable *guard = environment_find(&job->plan.environment, "PYTHONNOUSERSITE");

	if (guard && guard->precedence == FROM_BERTH && home &&
	    runs_python(&job->project.scripts) &&
	    is_directory(AT_FDCWD, path_join(home, ".local/lib")))
		say("the job went without your Python packages in ~/.local; if it needs them, add "
		    "--home");
}

void unseen_advice_print(const struct planned_job *job)
{
	/* This is -1 for an image file, whose mount is gone by now. */
	auto_close int image = open(job->image.path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct unseen_paths unseen = { .plan = &job->plan, .servers = &(struct servers){ 0 } };
	struct stat status;

	consider_variables(job, &unseen);
	consider_scripts(job, &unseen);
	consider_links(job->project.workdir, &unseen);
	list_each (hint, &unseen.hints)
		if (root_stat(image, hint->path, &status) < 0)
			say("%s", hint->text);
	name_dropped_variables(job);
	name_home_packages(job);
}
