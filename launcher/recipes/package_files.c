#include "launcher/recipes/package_files.h"

#include <errno.h>

#include "runtime/base/path.h"
#include "runtime/base/root.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"
#include "runtime/base/user_text.h"

enum { NAMED_PATHS_MAX = 500 };

/* Windows PowerShell writes UTF-16 when output is redirected. */
static int decode(const char *path, struct bytes contents, const char **text, struct error *err)
{
	if (user_text_from_utf16(&contents) < 0 || strlen(contents.data) != contents.size)
		return fail(err, "%s is not text; save it as UTF-8", path);
	contents.data[user_text_decode(contents.data, contents.size)] = 0;
	for (char *c = contents.data; (c = strchr(c, '\r'));)
		*c = '\n';
	*text = contents.data;
	return 0;
}

static int fail_to_read(const char *path, struct error *err)
{
	if (errno != EFBIG)
		return fail_errno(err, "read %s", path);
	return fail(err, "with %s the lists are larger than the limit of %s; split the build", path,
		    human_size(PACKAGE_LIST_MAX).text);
}

int package_list_read(const char *path, const char **text, struct error *err)
{
	struct bytes contents;

	if (file_read(AT_FDCWD, path, PACKAGE_LIST_MAX, &contents) < 0)
		return fail_to_read(path, err);
	return decode(path, contents, text, err);
}

const char *package_files_name(const struct package_files *files, const char *relative)
{
	return equal(files->directory, ".") ? relative : path_join(files->directory, relative);
}

int package_files_read(struct package_files *files, const char *relative, const char **text,
		       struct error *err)
{
	const char *path = package_files_name(files, relative);
	struct bytes contents;

	*text = "";
	if (files->context < 0)
		return 0;
	if (root_read(files->context, relative, PACKAGE_LIST_MAX - files->size, &contents) < 0)
		return fail_to_read(path, err);
	files->size += contents.size;
	return decode(path, contents, text, err);
}

/* Returns NULL for a path outside the context. */
static const char *in_context(const struct package_files *files, const char *directory,
			      const char *written)
{
	const char *context = path_absolute(files->directory);

	return path_below(path_normal(path_join(context, directory), written), context);
}

int package_files_locate(const struct package_files *files, const char *directory,
			 const char *written, const char **relative, struct error *err)
{
	*relative = in_context(files, directory, written);
	if (!*relative)
		return fail(err, "%s is outside %s, and a build reads nothing else; copy it there",
			    written, path_absolute(files->directory));
	return 0;
}

bool package_files_have(const struct package_files *files, const char *directory,
			const char *written)
{
	const char *relative = in_context(files, directory, written);
	struct stat status;

	return relative && (files->context < 0 ||
			    root_stat(files->context, format("/%s", relative), &status) == 0);
}

int package_files_add(struct package_files *files, const char *directory, const char *written,
		      const char **in_step, struct error *err)
{
	const char *relative;

	if (files->relative.count + files->absolute.count == NAMED_PATHS_MAX)
		return fail(err,
			    "more than %d files are named; name their directory with --find-links",
			    NAMED_PATHS_MAX);
	if (*written == '/') {
		*in_step = written;
		list_add(&files->absolute, path_normal("/", written));
		return 0;
	}
	if (package_files_locate(files, directory, written, &relative, err) < 0)
		return -1;
	if (!package_files_have(files, directory, written))
		return fail(err, "%s is not in %s; %s", relative, path_absolute(files->directory),
			    strchr(written, '\\')
				    ? "separate directories with /"
				    : "put it there, and not as a link that leads out");
	list_add(&files->relative, relative);
	*in_step = path_join(PACKAGE_FILES, relative);
	return 0;
}

/* pip builds a project in its own directory, so that is writable. The writes are dropped. */
static void add_bind(const struct package_files *files, const char *relative, const char *target,
		     struct build_step *step)
{
	const char *source = format("/%s", relative);
	struct stat status;

	list_each (earlier, &step->mounts)
		if (path_below(target, earlier->target))
			return;

	bool is_project =
		files->context >= 0 &&
		(root_stat(files->context, path_join(source, "setup.py"), &status) == 0 ||
		 root_stat(files->context, path_join(source, "pyproject.toml"), &status) == 0);

	list_add(&step->mounts, { STEP_MOUNT_BIND, target, source, .is_writable = is_project });
}

struct words package_files_bind(const struct package_files *files, struct build_step *step)
{
	struct words relative = files->relative, absolute = files->absolute, others = { 0 };

	/* A directory then comes before what it holds. */
	words_sort(&relative);
	words_sort(&absolute);
	list_each (path, &relative)
		add_bind(files, *path, path_join(PACKAGE_FILES, *path), step);
	list_each (path, &absolute) {
		if (!equal(*path, "/") && package_files_have(files, "", *path))
			add_bind(files, in_context(files, "", *path), *path, step);
		else
			list_add(&others, *path);
	}
	return others;
}
