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

int e2fsprogs_run(struct words argv, struct spawned *child, struct error *err)
{
	const struct spawn spawn = { argv.items, e2fsprogs_find(argv.items[0], err),
				     (const char *const[]){ "LC_ALL=C", NULL }, .with_errors = true,
				     .keeps_signal_mask = true };

	if (!spawn.program)
		return -1;
	return spawn_run(spawn, child, err) < 0 ? fail_within(err, "%s", argv.items[0]) : 0;
}

const char *e2fsprogs_path(int fd)
{
	return format("/proc/%d/fd/%d", getpid(), fd);
}
