#include "launcher/planning/command.h"

#include "launcher/view/view.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/base/user_text.h"
#include "runtime/plan/apps.h"
#include "runtime/plan/environment.h"

/* Only scripts are mounted, because a binary from the host would lack its libraries. */
static bool is_script(const char *path)
{
	struct text_head head;
	struct stat status;

	/* The type is checked first: opening a FIFO and closing it again would end its writer. */
	return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
	       user_text_read_head(path, 256, &head) == 0 && head.form != TEXT_BINARY;
}

/* Whether the script's #! line names program. That happens when the host starts a script whose
 * interpreter is a wrapper from berth module. */
static bool is_run_by(struct servers *servers, const char *path, const char *program)
{
	char head[256];

	return strchr(path, '/') && !servers_outage(servers, path) && is_script(path) &&
	       file_read_head(AT_FDCWD, path, head, sizeof head) == 0 && after(head, "#!") &&
	       ends_with(text_trimmed(text_before(head, "\n")), path_name(program));
}

/* Mounts the script if the job would not see it. Returns the name to run it by. */
static const char *mount_script(const char *name, const char *workdir, struct plan *plan)
{
	const char *on_host = *name == '/' ? name : path_join(workdir, name);
	struct error ignored;

	/* With --workdir, a relative path may well be meant from where berth was started. */
	if (strchr(name, '/') && !file_exists(AT_FDCWD, on_host) && is_script(name))
		on_host = name = path_real(name);

	const char *unseen = view_unseen(&plan->mounts, path_normal(plan->directory, name));

	if (unseen && !is_system_path(unseen) && is_script(on_host))
		view_add_host(&plan->mounts,
			      (struct mount){ MOUNT_BIND, on_host, unseen,
					      origin_of(ORIGIN_FEATURE, "the command"),
					      .read_only = true, .unless_in_image = true },
			      &ignored);
	return name;
}

static void plan_typed_command(const struct project *project, struct servers *servers,
			       struct plan *plan)
{
	const struct words *typed = &project->command;

	list_each (word, typed)
		list_add(&plan->command,
			 word == typed->items || (word == typed->items + 1 &&
						  is_run_by(servers, *word, word[-1]))
				 ? mount_script(*word, project->workdir, plan)
				 : *word);
}

static int plan_images_command(const struct image_record *image, struct plan *plan,
			       struct error *err)
{
	plan->command_origin = origin_of(ORIGIN_IMAGE);
	plan->command = image->cmd;
	if (!plan->start.directory)
		plan->start = (struct start){ record_working_directory(image),
					      origin_of(ORIGIN_IMAGE), .unless_empty = true };
	if (!image->entrypoint.count && !image->cmd.count)
		return fail(err, "image %s has no command of its own; name one after it",
			    image->reference);
	return 0;
}

/* An app's runscript takes the place of the image's command. */
static const struct image_record *plan_app(const char *app, const struct image_record *image,
					   struct plan *plan)
{
	struct image_record *as_app = allocate_permanent(sizeof *as_app);

	*as_app = (struct image_record){ .reference = image->reference,
					 .entrypoint = words_of(format(
						 APPS_DIRECTORY "/%s/scif/runscript", app)) };
	plan->app = app;
	environment_put(&plan->environment, format("SINGULARITY_APPNAME=%s", app), FROM_BERTH,
			origin_of(ORIGIN_OPTION, "--app"));
	environment_put(&plan->environment, format("APPTAINER_APPNAME=%s", app), FROM_BERTH,
			origin_of(ORIGIN_OPTION, "--app"));
	return as_app;
}

int plan_command(const struct command_options *asked, const struct project *project,
		 const struct image_record *image, struct servers *servers, struct plan *plan,
		 struct error *err)
{
	bool is_images = !project->command.count && !plan->choices.count;

	if (asked->app)
		image = plan_app(asked->app, image, plan);
	if (asked->pwd)
		plan->start = (struct start){ .directory = path_normal(plan->directory, asked->pwd),
					      .origin = origin_of(ORIGIN_OPTION, "--pwd") };
	if (is_images || asked->use_entrypoint)
		plan->entrypoint =
			(struct entrypoint){ image->entrypoint, record_working_directory(image),
					     .takes_job_script = project->command.count };
	if (is_images)
		return plan_images_command(image, plan, err);
	if (plan->choices.count) {
		plan->command = plan->choices.items[0];
		plan->command_origin = origin_of(
			ORIGIN_FEATURE,
			plan->is_shell ? "berth shell, which takes the best that the image has"
				       : "berth, which takes the best that the image has");
		return 0;
	}
	plan->command_origin = origin_of(ORIGIN_COMMAND_LINE,
					 plan->entrypoint.words.count
						 ? "the image's entrypoint and the command line"
						 : NULL);
	plan_typed_command(project, servers, plan);
	return 0;
}
