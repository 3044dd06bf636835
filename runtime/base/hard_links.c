#include "runtime/base/hard_links.h"

#include <search.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/memory.h"

struct first_name {
	dev_t device;
	ino_t inode;
	char path[];
};

static int compare(const void *a, const void *b)
{
	return memcmp(a, b, offsetof(struct first_name, path));
}

const char *hard_links_earlier_name(struct hard_links *links, const char *path,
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

bool hard_links_contain(const struct hard_links *links, const struct stat *status)
{
	const struct first_name name = { status->st_dev, status->st_ino };

	return tfind(&name, &links->seen, compare);
}

void hard_links_free(struct hard_links *links)
{
	tdestroy(links->seen, free);
}
