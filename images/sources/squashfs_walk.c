#include "images/sources/squashfs_walk.h"

#include <string.h>

#include "images/io/progress.h"
#include "images/squashfs/contents.h"

int squashfs_walk_step(struct squashfs_walk *walk, char *end, const char *name, unsigned depth,
		       struct error *err)
{
	if (depth >= PATH_DEPTH_MAX || (size_t)(end - walk->path) + strlen(name) + 2 > PATH_MAX ||
	    ++walk->entries_seen > LAYER_ENTRIES_MAX)
		return fail(err,
			    "it is past the limit of %d entries, %d levels or %d bytes in a path",
			    LAYER_ENTRIES_MAX, PATH_DEPTH_MAX, PATH_MAX - 2);
	stpcpy(stpcpy(end, depth ? "/" : ""), name);
	return 0;
}

int squashfs_walk_emit(struct squashfs_walk *walk, uint64_t inode, struct error *err)
{
	struct stat status;

	if (squashfs_stat(walk->reader, inode, &status, walk->target) < 0)
		return squashfs_fail(walk->path, err);

	struct layer_entry entry = entry_from_status(walk->links, walk->path, &status);
	auto_stream struct stream *contents =
		entry.attributes.kind == ENTRY_FILE
			? stream_with_progress(squashfs_contents(walk->reader, inode, walk->path))
			: NULL;

	entry_set_owner(&entry, squashfs_owner(&status));
	entry.reader = walk->offers_inodes ? walk->reader : NULL;
	entry.inode = inode;
	if (S_ISLNK(status.st_mode))
		entry.target = walk->target;
	return walk->sink->take(walk->sink, &entry, contents, err);
}
