#include "launcher/build/scripts_tmp.h"

#include <fts.h>

#include "runtime/base/directory.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

/* The kernel follows no more than this many links in one path. */
enum { LINKS_MAX = 40 };

struct path_check {
	const struct build_step *step;
	const struct build_action *copy;
	const char *directory;
	struct error *err;
};

const char *scripts_tmp_place(const struct build_step *step, const struct build_action *copy,
			      const char *path)
{
	struct host_scripts scripts = step->earlier_scripts;
	const char *tmpdir = getenv_filled("TMPDIR"), *in_tmpdir = NULL;

	for (const struct build_action *earlier = step->actions.items; earlier < copy; earlier++)
		host_scripts_note(&scripts, earlier);
	/* A script's TMPDIR is its /tmp, whatever the user's is. */
	if (tmpdir && scripts.name_tmpdir)
		in_tmpdir = path_below(path, path_absolute(tmpdir));
	return in_tmpdir || !scripts.exist ? in_tmpdir : path_below(path, "/tmp");
}

/* A directory that both have may still be passed through. */
static bool was_made_by_script(const struct path_check *self, const char *path, bool is_copied)
{
	const char *place = path_below(path, self->directory)
				    ? NULL
				    : scripts_tmp_place(self->step, self->copy, path);
	struct stat made;

	return place && lstat(path_join(self->directory, place), &made) == 0 &&
	       (is_copied || !S_ISDIR(made.st_mode) || !is_directory(AT_FDCWD, path));
}

/* Unlike path_normal, this keeps "..", whose meaning depends on the links before it. */
static const char *starting_at(const char *directory, const char *path)
{
	return *path == '/' ? path : path_join(directory, path);
}

/* Checks each name in an absolute path, and in the links that it leads through. */
static int check_path(const struct path_check *self, const char *path, bool is_copied, int links)
{
	if (equal(path, "/") || links > LINKS_MAX)
		return 0;
	if (check_path(self, path_parent(path), false, links) < 0)
		return -1;

	const char *parent = path_real(path_parent(path));

	if (!parent)
		return 0;

	const char *here = path_normal(parent, path_name(path)),
		   *target = path_link(AT_FDCWD, here);

	if (path_below(parent, self->directory) && !path_below(here, self->directory))
		return fail(
			self->err,
			"%s has a relative link that leaves the scripts' /tmp; give the link an "
			"absolute target, or copy the file in its place",
			self->copy->source);
	if (was_made_by_script(self, here, is_copied))
		return fail(
			self->err,
			"%s leads to the host's %s, but a script has written to that path in its "
			"own /tmp; name the script's file itself, or have the script link to it "
			"with ln -sr",
			self->copy->source, here);
	return target ? check_path(self, starting_at(parent, target), is_copied, links + 1) : 0;
}

static int check_tree(const struct path_check *self, char *top)
{
	FTS *walk = fts_open((char *[]){ top, NULL }, FTS_LOGICAL, NULL);
	int result = walk ? check_path(self, top, true, 0) : fail_errno(self->err, "read %s", top);
	struct stat status;

	for (const FTSENT *entry; result == 0 && (entry = fts_read(walk));)
		if (entry->fts_info != FTS_DP && lstat(entry->fts_path, &status) == 0 &&
		    S_ISLNK(status.st_mode))
			result = check_path(self, entry->fts_path, true, 0);
	if (walk)
		fts_close(walk);
	return result;
}

int scripts_tmp_check_paths(const struct build_step *step, const struct build_action *copy,
			    const char *directory, const struct words *paths, struct error *err)
{
	const struct path_check self = { step, copy, path_real(directory), err };
	struct words made;

	if (!self.directory || directory_names(AT_FDCWD, directory, &made) < 0)
		return fail_errno(err, "read %s", directory);
	if (!made.count || !scripts_tmp_place(step, copy, "/tmp"))
		return 0;
	list_each (path, paths)
		if (check_tree(&self, text_copy(starting_at(path_absolute("."), *path))) < 0)
			return -1;
	return 0;
}
