#include "hooks/shared/nodes.h"

#include <glob.h>
#include <grp.h>

#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

/* access() checks the device cgroup too, and unlike open() it does not wake an idle GPU. */
static int access_errno(const char *path)
{
	return access(path, R_OK | W_OK) < 0 ? errno : 0;
}

const char *node_problem(const char *path)
{
	int number = access_errno(path);
	struct stat status;

	if (!number)
		return NULL;
	if (number == EPERM)
		return format("the scheduler's cgroup denies %s; ask the scheduler for this device",
			      path);
	if (number != EACCES || stat(path, &status) < 0)
		return format("%s: %s; in a pod, ask for the device, and elsewhere have an "
			      "administrator look at its driver",
			      path, strerror(number));

	const struct group *group = getgrgid(status.st_gid);

	if (status.st_gid == 0 || (status.st_mode & 060) != 060)
		return format("%s has mode %03o, which keeps you out; ask an administrator for a "
			      "udev rule that gives it to a group of yours",
			      path, status.st_mode & ACCESSPERMS);
	return format("you may not open %s; ask an administrator to add you to the group %s, and "
		      "log in again",
		      path, group ? group->gr_name : format("%u", status.st_gid));
}

bool node_is_granted(const char *path)
{
	int number = access_errno(path);

	return number != ENOENT && number != EPERM;
}

const char *attribute(const char *directory, const char *name)
{
	char text[8192];

	if (file_read_head(AT_FDCWD, path_join(directory, name), text, sizeof text) < 0)
		return NULL;

	const char *trimmed = text_trimmed(text_copy(text));

	return *trimmed ? trimmed : NULL;
}

static int in_number_order(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

struct words paths_matching(const char *pattern)
{
	struct words paths = { 0 };
	glob_t found;

	if (glob(pattern, GLOB_NOSORT | GLOB_BRACE, NULL, &found) != 0)
		return paths;
	qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, in_number_order);
	for (size_t i = 0; i < found.gl_pathc; i++)
		list_add(&paths, text_copy(found.gl_pathv[i]));
	globfree(&found);
	return paths;
}
