#include "images/ext3/e2fsprogs.h"

#include <unistd.h>

#include "runtime/base/path.h"
#include "runtime/base/text.h"

const char *e2fsprogs_find(const char *name, struct error *err)
{
	const char *path = getenv_filled("PATH");
	struct words directories =
		text_split(format("%s:/usr/sbin:/sbin:/usr/bin:/bin", path ? path : ""), ':');

	list_each (directory, &directories)
		if (**directory == '/' && access(path_join(*directory, name), X_OK) == 0)
			return path_join(*directory, name);
	error_set(err,
		  "%s, which berth needs for overlay files, is not installed; ask for the package "
		  "%s, or put the program on PATH",
		  name, equal(name, "fuse2fs") ? "fuse2fs or e2fsprogs" : "e2fsprogs");
	return NULL;
}

const char *const *e2fsprogs_environment(void)
{
	/* A site may provide the programs as a module. */
	const char *libraries = getenv_filled("LD_LIBRARY_PATH");
	struct words variables = { 0 };

	/* Without the reserved blocks, nothing could be deleted in a full file. */
	words_add(&variables, "LC_ALL=C", "FUSE2FS_ALLOC_ALL_BLOCKS=1",
		  libraries ? format("LD_LIBRARY_PATH=%s", libraries) : NULL);
	return variables.items;
}

int e2fsprogs_run(struct words argv, struct spawned *child, struct error *err)
{
	const struct spawn spawn = { argv.items, e2fsprogs_find(argv.items[0], err),
				     e2fsprogs_environment(), .with_errors = true,
				     .keeps_signal_mask = true };

	if (!spawn.program)
		return -1;
	return spawn_run(spawn, child, err) < 0 ? fail_within(err, "%s", argv.items[0]) : 0;
}

const char *e2fsprogs_path(int fd)
{
	return format("/proc/%d/fd/%d", getpid(), fd);
}
