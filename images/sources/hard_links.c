#include "images/sources/hard_links.h"

#include <search.h>
#include <string.h>

struct first_name {
	dev_t device;
	ino_t inode;
	char path[];
};

static int compare(const void *a, const void *b)
{
	return memcmp(a, b, offsetof(struct first_name, path));
}

static const char *earlier_name(struct hard_links *links, const char *path,
				const struct stat *status)
{
	struct first_name *name = allocate(sizeof *name + strlen(path) + 1);

	name->device = status->st_dev;
	name->inode = status->st_ino;
	stpcpy(name->path, path);

	struct first_name *const *first = tsearch(name, &links->seen, compare);

	if (first && *first == name)
		return NULL;
	free(name);
	return first ? (*first)->path : NULL;
}

struct layer_entry entry_from_status(struct hard_links *links, const char *path,
				     const struct stat *status)
{
	mode_t mode = status->st_mode;
	struct layer_entry entry = {
		.path = path,
		.attributes = { .kind = S_ISDIR(mode)	 ? ENTRY_DIRECTORY
					: S_ISREG(mode)	 ? ENTRY_FILE
					: S_ISLNK(mode)	 ? ENTRY_SYMLINK
					: S_ISFIFO(mode) ? ENTRY_FIFO
							 : ENTRY_DEVICE,
				.mode = mode & ALLPERMS,
				.seconds = status->st_mtim.tv_sec,
				.nanoseconds = (uint32_t)status->st_mtim.tv_nsec },
	};

	if (links && S_ISREG(mode) && status->st_nlink > 1 &&
	    (entry.target = earlier_name(links, path, status)))
		entry.attributes.kind = ENTRY_HARD_LINK;
	else if (S_ISREG(mode))
		entry.attributes.size = (uint64_t)status->st_size;
	return entry;
}

void hard_links_free(struct hard_links *links)
{
	tdestroy(links->seen, free);
}
