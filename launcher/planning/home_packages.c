#include "launcher/planning/home_packages.h"

#include "launcher/view/view.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/plan/environment.h"

#define ORIGIN                                                                                     \
	origin_of(ORIGIN_FEATURE, "berth, so that the home's packages do not shadow the image's")

/* These are hidden by a mount, as no variable disables them without the language's other paths. */
static const char *const package_directories[] = { ".julia/environments", ".gem/ruby",
						   ".local/share/gem/ruby", ".luarocks/share" };

/* R reads these files from the current directory, or else from the home, where they often name a
 * package library. */
static const struct {
	const char *file, *variable;
} r_settings[] = { { ".Renviron", "R_ENVIRON_USER" }, { ".Rprofile", "R_PROFILE_USER" } };

static bool job_has(const struct plan *plan, const char *directory, const char *name)
{
	const char *path = view_on_host(&plan->mounts, path_join(directory, name));

	return path && file_exists(AT_FDCWD, path);
}

void plan_without_home_packages(struct plan *plan)
{
	struct environment *environment = &plan->environment;
	const char *home = plan->identity.home;

	environment_put(environment, "PYTHONNOUSERSITE=1", FROM_BERTH, ORIGIN);
	environment_default(environment, "R_LIBS_USER", "/nonexistent", ORIGIN);
	array_each (setting, r_settings)
		if (job_has(plan, home, setting->file) &&
		    (equal(plan->directory, home) ||
		     !job_has(plan, plan->directory, setting->file)))
			environment_default(environment, setting->variable, "/dev/null", ORIGIN);
	array_each (directory, package_directories)
		if (job_has(plan, home, *directory) &&
		    !view_holds_mounts(&plan->mounts, path_join(home, *directory)))
			view_add(&plan->mounts,
				 (struct mount){ MOUNT_TMPFS, .target = path_join(home, *directory),
						 .origin = ORIGIN, .read_only = true });
}
