#include "runtime/command/start_directory.h"

#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/command/command.h"
#include "runtime/plan/environment.h"

static bool leads_to_mount(const struct plan *plan, const char *path)
{
	list_each (mount, &plan->mounts)
		if (path_below(mount->target, path))
			return true;
	return false;
}

/*
 * An empty directory is only a mount point for user data. Mount points and dot files do not count.
 */
static bool holds_files(const struct plan *plan, const char *directory)
{
	auto_closedir DIR *listing = directory_open(AT_FDCWD, directory);

	for (const struct dirent *entry; listing && (entry = directory_next(listing));)
		if (*entry->d_name != '.' &&
		    !leads_to_mount(plan, path_join(directory, entry->d_name)))
			return true;
	return false;
}

static void find_in_working_directory(const struct plan *plan,
				      const struct environment *environment, struct words *command)
{
	const char *name = command->items[0], *path = path_normal(plan->directory, name);
	struct words found = words_of(path);

	if (file_exists(AT_FDCWD, name) || !file_exists(AT_FDCWD, path) ||
	    (!strchr(name, '/') && command_search(environment, name)))
		return;
	words_add_some(&found, command->items + 1, command->count - 1);
	*command = found;
}

int start_directory_enter(const struct plan *plan, struct environment *environment,
			  struct words *command, struct error *err)
{
	const struct start *start = &plan->start;

	if (!start->directory || (start->unless_empty && !holds_files(plan, start->directory)))
		return 0;
	if (chdir(start->directory) < 0) {
		error_set_errno(err, "enter %s, from %s, in the job", start->directory,
				origin_text(start->origin));
		return fail_advice(err, "give --pwd a directory that the image or a bind has");
	}
	environment_set(environment, (struct variable){ "PWD", start->directory, FROM_BERTH,
							origin_of(ORIGIN_BERTH) });
	if (command->count && !start->unless_empty)
		find_in_working_directory(plan, environment, command);
	return 0;
}
