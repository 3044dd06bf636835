#include "launcher/reporting/unseen.h"

#include "launcher/planning/view.h"
#include "launcher/servers/servers.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/root.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"

/* The working directory may be a home with millions of files, on NFS. */
enum { SUGGESTIONS_MAX = 4, ENTRIES_MAX = 2000, DIRECTORIES_MAX = 40 };

struct search {
	const struct planner *planner;
	int image; /* -1 for a mounted one, which has gone */
	struct words suggested;
	struct servers servers;
};

static bool exists_on_host(struct search *search, const char *path)
{
	return !servers_silence(&search->servers, path) && file_exists(AT_FDCWD, path);
}

static void consider(struct search *search, const char *path, const char *mention)
{
	const struct plan *plan = &search->planner->plan;
	const char *unseen = view_unseen(plan, path_normal(plan->directory, path));
	struct stat status;

	if (!unseen || servers_silence(&search->servers, unseen) ||
	    root_stat(search->image, unseen, &status) == 0)
		return;
	/* What does not exist yet may be an output. */
	if (!file_exists(AT_FDCWD, unseen))
		unseen = path_parent(unseen);

	const struct mount *holder = view_holder(plan, unseen);

	if (!file_exists(AT_FDCWD, unseen) || would_hide_image(unseen) ||
	    (holder && equal(holder->target, unseen)) ||
	    words_contain(&search->suggested, unseen) || search->suggested.count == SUGGESTIONS_MAX)
		return;
	list_add(&search->suggested, unseen);
	say("the job could not see %s, which %s; add --bind %s", unseen, mention,
	    text_shell_word(unseen));
}

/* Also in --input=PATH, and among the words of sh -c. */
static void consider_argument(struct search *search, const char *argument)
{
	if (*argument == '/' && exists_on_host(search, argument)) {
		consider(search, argument, "its command names");
		return;
	}
	for (char *rest = text_copy(argument); rest;) {
		const char *word = strsep(&rest, " \t\n=,;'\"<>");

		if (*word == '/' || after(word, "../"))
			consider(search, word, "its command names");
	}
}

/* Breadth first, as links to data lie near the top. */
static void consider_links(struct search *search)
{
	struct words directories = words_of("");
	size_t entries = 0;

	for (size_t i = 0; i < directories.count && i < DIRECTORIES_MAX; i++) {
		auto_closedir DIR *listing = directory_open(
			AT_FDCWD, path_join(search->planner->workdir, directories.items[i]));

		for (const struct dirent *entry;
		     listing && entries++ < ENTRIES_MAX && (entry = directory_next(listing));) {
			const char *path = format("%s%s", directories.items[i], entry->d_name);

			if (entry->d_type == DT_LNK &&
			    exists_on_host(search, path_join(search->planner->workdir, path)))
				consider(search, path, format("the link %s leads to", path));
			else if (entry->d_type == DT_DIR && *entry->d_name != '.')
				list_add(&directories, format("%s/", path));
		}
	}
}

void unseen_suggest_binds(const struct planner *planner)
{
	auto_close int image = open(planner->image.path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct search search = { .planner = planner, .image = image };

	list_each (word, &planner->request.command)
		consider_argument(&search, *word);
	consider_links(&search);
}
