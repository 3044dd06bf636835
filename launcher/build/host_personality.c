#include "launcher/build/host_personality.h"

#include <stdio.h>
#include <unistd.h>

#include "launcher/planning/binds.h"
#include "launcher/planning/variables.h"
#include "launcher/recipes/recipe.h"
#include "launcher/view/view.h"
#include "runtime/base/directory.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/plan/environment.h"

#define ORIGIN origin_of(ORIGIN_FEATURE, "the host's, for a script of the recipe")
#define SYSTEM_DIRECTORIES "/usr /bin /sbin /lib /lib32 /lib64 /etc /opt"
#define NOT_PASSED "BERTH_REGISTRY_* APPTAINER_DOCKER_* SINGULARITY_DOCKER_*"

static void note_mount_point(const struct personality_inputs *in, const struct mounts *mounts,
			     const char *path)
{
	const struct host_settings *settings = in->settings;

	for (const char *made; (made = view_on_host(mounts, path)) && !file_exists(AT_FDCWD, made);
	     path = path_parent(path))
		list_add(settings->mount_points, made);
}

/* What the host lacks is left out, and so is what would cover a mount of the job's own. */
static void show(const struct personality_inputs *in, const char *path, struct mounts *mounts)
{
	const struct mount *holder = view_holder(mounts, path);
	struct error ignored;

	if (equal(path, "/") || (holder && (holder->read_only || equal(holder->target, path))) ||
	    servers_outage(in->servers, path) || !file_exists(AT_FDCWD, path))
		return;
	note_mount_point(in, mounts, path);
	view_add_host(mounts,
		      (struct mount){ MOUNT_BIND, path, path, ORIGIN, .read_only = true,
				      .writable_parents = true },
		      &ignored);
}

/* The script has a /tmp of its own, so a recipe in the host's finds only the user's files there. */
static void show_directory(const struct personality_inputs *in, const char *path,
			   struct mounts *mounts)
{
	struct words names = { 0 };
	struct stat status;

	show(in, path, mounts);
	if (equal(path, "/tmp"))
		directory_names(AT_FDCWD, path, &names);
	list_each (name, &names) {
		const char *entry = path_join(path, *name);

		if (lstat(entry, &status) == 0 && status.st_uid == getuid() &&
		    (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
			show(in, entry, mounts);
	}
}

/* A module's programs need the libraries beside them. The rest of a prefix may hold logins. */
static void show_search_path(const struct personality_inputs *in, const char *variable,
			     struct mounts *mounts)
{
	static const char *const siblings[] = { "lib", "lib64", "libexec" };
	struct words entries = text_split(getenv(variable) ? getenv(variable) : "", ':');

	list_each (entry, &entries) {
		const char *path = path_normal("/", *entry);

		if (**entry != '/')
			continue;
		show(in, path, mounts);
		array_each (name, siblings)
			if (text_matches(path_name(path), "bin sbin"))
				show(in, path_join(path_parent(path), *name), mounts);
	}
}

static void add_devices_to_root(struct mounts *mounts)
{
	for (size_t i = 0, count = mounts->count; i < count; i++) {
		struct mount copy = mounts->items[i];

		if (!equal(copy.target, "/dev") && copy.kind != MOUNT_DEVICE)
			continue;
		copy.target = format(HOST_JOB_ROOT "%s", copy.target);
		list_add(mounts, copy);
	}
}

static int plan_view(const struct personality_inputs *in, struct plan *plan, struct error *err)
{
	const struct host_settings *settings = in->settings;
	struct words system = text_split(SYSTEM_DIRECTORIES, ' ');
	const char *resolver = path_real("/etc/resolv.conf");
	struct mounts *mounts = &plan->mounts;

	view_remove(mounts, "/etc");
	view_add(mounts, (struct mount){ MOUNT_TMPFS, .target = "/dev/shm", .origin = ORIGIN });
	view_add(mounts, (struct mount){ MOUNT_ROOT, .target = HOST_JOB_ROOT, .origin = ORIGIN });
	if (settings->root_has_devices)
		add_devices_to_root(mounts);
	list_each (mount, &settings->mounts)
		if (view_add_host(mounts, *mount, err) < 0)
			return -1;
	list_each (path, &system)
		show(in, *path, mounts);
	list_each (path, &settings->directories)
		show_directory(in, *path, mounts);
	if (resolver)
		show(in, resolver, mounts);
	show_search_path(in, "PATH", mounts);
	show_search_path(in, "LD_LIBRARY_PATH", mounts);
	return plan_bind_options(&in->request->options.mounts.binds, mounts, err);
}

static int plan_process(const struct personality_inputs *in, const struct image *image,
			struct plan *plan, struct error *err)
{
	static const char *const own[] = { "APPTAINER_ROOTFS=" HOST_JOB_ROOT,
					   "SINGULARITY_ROOTFS=" HOST_JOB_ROOT, "TMPDIR=/tmp" };

	(void)image;
	for (char **assignment = environ; *assignment; assignment++)
		if (strchr(*assignment, '=') && !text_matches(*assignment, NOT_PASSED))
			environment_put(&plan->environment, *assignment, FROM_HOST,
					origin_of(ORIGIN_HOST));
	array_each (assignment, own)
		environment_put(&plan->environment, *assignment, FROM_BERTH,
				origin_of(ORIGIN_BERTH));
	plan->root.run_env_scripts = false;
	plan->command = in->request->command;
	plan->command_origin = origin_of(ORIGIN_FEATURE, "the build");
	return plan_user_environment(&in->request->options.environment, &in->context->config.env,
				     &plan->environment, err);
}

struct personality host_personality(const struct host_settings *settings)
{
	return (struct personality){ plan_view, plan_process, .settings = settings };
}

/* A parent is listed again after each of its entries, so it goes with the last of them. */
void host_settings_clean_up(const struct host_settings *settings)
{
	list_each (path, settings->mount_points)
		remove(*path);
}
