#include "runtime/base/attributes.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>

#include "runtime/base/memory.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

struct attribute_path attribute_path(int directory, const char *name)
{
	struct attribute_path path;

	snprintf(path.text, sizeof path.text, "/proc/self/fd/%d%s%s", directory, *name ? "/" : "",
		 name);
	return path;
}

bool attribute_is_the_files_own(const char *name)
{
	return after(name, "user.") && !after(name, "user.overlay.") &&
	       !after(name, "user.fuseoverlayfs.") && !equal(name, TIME_ATTRIBUTE);
}

bool attribute_is_the_users(const char *name)
{
	return attribute_is_the_files_own(name) && !after(name, OWNER_ATTRIBUTE);
}

int attributes_copy(int from, int to, attribute_filter *is_wanted)
{
	ssize_t total = flistxattr(from, NULL, 0);

	if (total <= 0)
		return 0;

	auto_free char *names = allocate((size_t)total), *value = allocate(XATTR_SIZE_MAX);

	total = flistxattr(from, names, (size_t)total);
	for (const char *name = names; name - names < total; name += strlen(name) + 1) {
		ssize_t size = !is_wanted || is_wanted(name)
				       ? fgetxattr(from, name, value, XATTR_SIZE_MAX)
				       : -1;

		if (size >= 0 && fsetxattr(to, name, value, (size_t)size, 0) < 0 &&
		    (errno == ENOSPC || errno == EDQUOT || errno == E2BIG))
			return -1;
	}
	return 0;
}

int attributes_remove_others(int model, int file, attribute_filter *is_wanted)
{
	auto_free char *names = allocate(XATTR_LIST_MAX);
	ssize_t total = flistxattr(file, names, XATTR_LIST_MAX);

	for (const char *name = names; name - names < total; name += strlen(name) + 1)
		if (is_wanted(name) && fgetxattr(model, name, NULL, 0) < 0 && errno == ENODATA &&
		    fremovexattr(file, name) < 0)
			return -1;
	return 0;
}

bool attributes_exist(int fd, attribute_filter *is_wanted)
{
	auto_free char *names = allocate(XATTR_LIST_MAX);
	ssize_t total = flistxattr(fd, names, XATTR_LIST_MAX);

	for (const char *name = names; name - names < total; name += strlen(name) + 1)
		if (is_wanted(name))
			return true;
	return false;
}

const char *attributes_describe(int fd)
{
	auto_free char *names = allocate(XATTR_LIST_MAX), *value = allocate(XATTR_SIZE_MAX);
	ssize_t total = flistxattr(fd, names, XATTR_LIST_MAX);
	struct words parts = { 0 };

	for (const char *name = names; name - names < total; name += strlen(name) + 1) {
		ssize_t size = attribute_is_the_users(name)
				       ? fgetxattr(fd, name, value, XATTR_SIZE_MAX)
				       : -1;
		char *digits = size < 0 ? NULL : allocate_permanent(2 * (size_t)size + 1);

		for (ssize_t i = 0; i < size; i++)
			snprintf(digits + 2 * i, 3, "%02hhx", value[i]);
		if (digits)
			list_add(&parts, format(" %s=%s", name, digits));
	}
	return text_join(&parts, "");
}
