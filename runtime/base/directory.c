#include "runtime/base/directory.h"

#include <sys/stat.h>

#include "runtime/base/scope.h"
#include "runtime/base/text.h"

static DIR *open_listing(int directory, const char *path, int flags)
{
	auto_close int fd = openat(directory, path, O_LIST | flags);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);

	if (listing)
		take_fd(&fd);
	return listing;
}

DIR *directory_open(int directory, const char *path)
{
	return open_listing(directory, path, 0);
}

DIR *directory_open_nofollow(int directory, const char *path)
{
	return open_listing(directory, path, O_NOFOLLOW);
}

struct dirent *directory_next(DIR *listing)
{
	struct dirent *entry;
	struct stat status;

	do
		entry = readdir(listing);
	while (entry && (equal(entry->d_name, ".") || equal(entry->d_name, "..")));
	if (entry && entry->d_type == DT_UNKNOWN &&
	    fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
		entry->d_type = (unsigned char)IFTODT(status.st_mode);
	return entry;
}

int directory_names(int directory, const char *path, struct words *names)
{
	auto_closedir DIR *listing = directory_open(directory, path);

	*names = (struct words){ 0 };
	if (!listing)
		return -1;
	for (const struct dirent *entry; errno = 0, entry = directory_next(listing);)
		list_add(names, text_copy(entry->d_name));
	if (errno)
		return -1;
	words_sort(names);
	return 0;
}
