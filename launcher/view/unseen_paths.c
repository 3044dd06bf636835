#include "launcher/view/unseen_paths.h"

#include "launcher/view/view.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

/* A glob may have given the command thousands of files, which then lie in a few directories. */
enum { HINTS_MAX = 4, ARGUMENTS_MAX = 200 };

bool unseen_paths_host_has(struct unseen_paths *self, const char *path)
{
	return !servers_outage(self->servers, path) && file_exists(AT_FDCWD, path);
}

void unseen_paths_consider(struct unseen_paths *self, const char *path, const char *mention)
{
	const struct plan *plan = self->plan;
	const char *unseen = view_unseen(&plan->mounts, path_normal(plan->directory, path));

	if (!unseen || self->hints.count == HINTS_MAX || is_system_path(unseen) ||
	    text_matches(unseen, "/run/* /var/run/* /var/lock*") ||
	    servers_outage(self->servers, unseen))
		return;

	const char *bind = file_exists(AT_FDCWD, unseen) ? unseen : path_parent(unseen);
	const struct mount *holder = view_holder(&plan->mounts, bind);

	if (!file_exists(AT_FDCWD, bind) || would_hide_image(bind) ||
	    (holder && equal(holder->target, bind)) || words_contain(&self->binds, bind))
		return;
	list_add(&self->binds, bind);

	/* A job that changes its image may well add a file to a directory that the image has. */
	const char *missing = plan->root.is_sandbox || plan->root.upper ? bind : unseen;

	list_add(&self->hints, { missing, format("the job cannot see %s, which %s; add %s", bind,
						 mention, view_bind_option(bind, NULL)) });
}

/* Paths are also found in --input=PATH, and among the words of sh -c. */
static void consider_argument(struct unseen_paths *self, const char *argument)
{
	if (*argument == '/' && strpbrk(argument, " =,;") &&
	    view_unseen(&self->plan->mounts, path_normal("/", argument)) &&
	    unseen_paths_host_has(self, argument)) {
		unseen_paths_consider(self, argument, "its command names");
		return;
	}
	for (char *rest = text_copy(argument); rest;) {
		const char *word = strsep(&rest, " \t\n=,;'\"<>");

		if (*word == '/' || after(word, "../"))
			unseen_paths_consider(self, word, "its command names");
	}
}

struct path_hints unseen_paths_in_command(const struct words *command, const struct plan *plan,
					  struct servers *servers)
{
	struct unseen_paths unseen = { .plan = plan, .servers = servers };

	for (size_t i = 0; i < command->count && i < ARGUMENTS_MAX; i++)
		consider_argument(&unseen, command->items[i]);
	return unseen.hints;
}
