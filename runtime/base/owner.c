#include "runtime/base/owner.h"

#include <limits.h>
#include <stdio.h>
#include <sys/xattr.h>

bool owner_read(int directory, const char *name, const struct stat *status, struct owner *owner)
{
	/*
	 * Other kinds of file cannot have the attribute, so they belong to their directory's owner.
	 */
	bool can_have_it = S_ISREG(status->st_mode) || S_ISDIR(status->st_mode);
	char path[PATH_MAX];

	snprintf(path, sizeof path, "/proc/self/fd/%d/%s", directory, can_have_it ? name : ".");
	if (lgetxattr(path, OWNER_ATTRIBUTE, owner, sizeof *owner) == sizeof *owner)
		return true;
	*owner = (struct owner){ 0 };
	return false;
}
