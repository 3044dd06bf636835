#include "launcher/planning/home.h"

#include <unistd.h>

#include "launcher/view/view.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/state/scratch_layout.h"

static bool is_bound(const struct plan *plan, const char *path)
{
	const struct mount *holder = view_holder(&plan->mounts, path);

	return holder && holder->kind == MOUNT_BIND;
}

/* An entry may be a file, such as .netrc, so it is created only if it ends in a slash. */
static void plan_home_path(const char *entry, const struct words *left_out, bool may_create,
			   struct plan *plan)
{
	const char *home = plan->identity.home, *path = path_normal(home, entry);
	const struct mount bind = { MOUNT_BIND,
				    path,
				    path,
				    origin_of(ORIGIN_HOME_PATHS),
				    .keeps_image = true,
				    .writable_parents = true };
	struct error ignored;

	if (is_bound(plan, path) || words_contain(left_out, path))
		return;

	bool is_there = view_add_host(&plan->mounts, bind, &ignored) == 0;

	if (!is_there && access(home, W_OK) < 0)
		return;
	list_add(&plan->home_paths, path);
	if (!is_there && ends_with(entry, "/") && may_create &&
	    make_directories(AT_FDCWD, path, 0777) == 0)
		view_add_host(&plan->mounts, bind, &ignored);
}

int plan_home(const struct mount_options *asked, const struct user *user,
	      const struct words *home_paths, bool may_create_directories, struct plan *plan,
	      struct error *err)
{
	const char *home = plan->identity.home, *real = user->host_home ? path_real(home) : NULL;
	bool in_workdir = real && is_bound(plan, real) && path_below(real, plan->directory);

	if (is_bound(plan, home) && !view_unseen(&plan->mounts, home))
		return 0;
	if (asked->real_home || in_workdir) {
		const struct mount bind = { MOUNT_BIND, home, home,
					    .origin = in_workdir ? origin_of(ORIGIN_WORKDIR)
								 : origin_of(ORIGIN_OPTION,
									     "--home") };

		return view_add_host(&plan->mounts, bind, err) < 0 ? fail_within(err, "--home") : 0;
	}
	view_add(&plan->mounts, (struct mount){ MOUNT_SCRATCH, SCRATCH_HOME, home,
						origin_of(ORIGIN_FEATURE, "the home, thrown away"),
						.keeps_image = true });
	list_each (entry, home_paths)
		if (user->host_home)
			plan_home_path(*entry, &asked->no_mounts, may_create_directories, plan);
	return 0;
}
