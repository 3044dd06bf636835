#include "launcher/planning/pinned_code.h"

#include "launcher/code/snapshot.h"
#include "launcher/view/view.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/base/user_text.h"

#define PLACE_FOR_MISSING_SCRIPT "/.berth/script"

/* Returns the script's path on the host, or NULL if the job would run a file of the image. */
static const char *find_script(const char *word, const struct plan *plan, const char **in_job)
{
	*in_job = path_normal(plan->directory, word);

	const char *on_host = view_on_host(&plan->mounts, *in_job);

	if (on_host && (file_exists(AT_FDCWD, on_host) || !strchr(word, '/')))
		return on_host;
	/* berth mounts a script that lies outside the job's directories at its own path. */
	on_host = *word == '/' ? *in_job : path_real(word);
	*in_job = on_host;
	return on_host && !is_system_path(on_host) ? on_host : NULL;
}

struct frozen_script frozen_script_read(const struct request *request, const struct plan *plan)
{
	size_t word = request_script_word(request);
	const char *in_job = NULL,
		   *on_host = request->command.count && !request->options.command.use_entrypoint
				      ? find_script(request->command.items[word], plan, &in_job)
				      : NULL;
	struct text_head head;
	struct stat status;
	struct bytes text;

	if (!on_host || stat(on_host, &status) < 0 || !S_ISREG(status.st_mode) ||
	    user_text_read_head(on_host, FROZEN_SCRIPT_MAX, &head) < 0 || head.form > TEXT_WINDOWS)
		return (struct frozen_script){ 0 };

	const char *relative = path_below(in_job, plan->directory);

	return (struct frozen_script){ file_read(AT_FDCWD, on_host, FROZEN_SCRIPT_MAX, &text) == 0
					       ? text.data
					       : NULL,
				       relative ? relative : in_job, word };
}

void plan_snapshot(const struct pins *pins, const char *workdir, struct plan *plan)
{
	const struct origin origin = origin_of(ORIGIN_OPTION, "--snapshot");

	view_add(&plan->mounts,
		 (struct mount){ MOUNT_BIND, path_join(pins->snapshot, SNAPSHOT_CODE),
				 plan->directory, .origin = origin });
	view_add(&plan->mounts,
		 (struct mount){ MOUNT_BIND, workdir, SNAPSHOT_LIVE, .origin = origin });
	list_each (directory, &pins->untracked)
		view_add(&plan->mounts, (struct mount){ MOUNT_BIND, path_join(workdir, *directory),
							path_join(plan->directory, *directory),
							.origin = origin });
}

void plan_frozen_script(const struct frozen_script *script, struct plan *plan)
{
	if (!script->text || script->word >= plan->command.count)
		return;

	const char *path = path_normal(plan->directory, script->path),
		   *bound = view_on_host(&plan->mounts, path);
	struct stat status;

	/* In its own place, the script finds the files and modules that lie beside it. */
	if (stat(bound ? bound : path, &status) == 0 && S_ISREG(status.st_mode)) {
		bool may_be_images = !bound || view_holder(&plan->mounts, path)->unless_in_image;

		plan->frozen_script = (struct script_cover){ path, script->text,
							     may_be_images ? status.st_dev : 0 };
		return;
	}
	/* The file is gone, and a mount point for it would stay in the user's directory. */
	path = path_join(PLACE_FOR_MISSING_SCRIPT, path_name(path));
	view_add(&plan->mounts, (struct mount){ MOUNT_FILE, "", path,
						origin_of(ORIGIN_FEATURE, "the submitted script"),
						.is_file = true });
	plan->frozen_script = (struct script_cover){ path, .text = script->text };
	plan->command.items[script->word] = path;
}
