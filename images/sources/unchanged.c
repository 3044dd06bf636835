#include "images/sources/unchanged.h"

#include <stdio.h>

#include "runtime/base/attributes.h"
#include "runtime/base/clock.h"
#include "runtime/base/owner.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/base/workspace_layout.h"

#define POLL_SECONDS 0.002
#define TICK_SECONDS_MAX 3

/* Any change moves a file's ctime. A directory's moves even if overlayfs only looks it up. */
static const char *describe(const char *path, int directory, const char *name,
			    const struct stat *status)
{
	struct owner owner;

	/* The owner of a directory that we may not read cannot be compared. */
	if (!S_ISDIR(status->st_mode) || !(status->st_mode & S_IRUSR))
		return format("%s/%s", path, file_stamp(status));
	owner_read(directory, name, status, &owner);

	auto_close int fd = openat(directory, name, O_LIST | O_NOFOLLOW);

	return format("%s/%o %jd.%ld %u:%u%s", path, status->st_mode, (intmax_t)status->st_mtime,
		      status->st_mtim.tv_nsec, owner.uid, owner.gid, attributes_describe(fd));
}

static int note_entry(const struct visit *visit, void *list)
{
	const char *line = describe(visit->path + 1, visit->directory, visit->name, &visit->status);

	return fwrite(line, strlen(line) + 1, 1, list) == 1 ? WALK_ON : -1;
}

/* File times move in ticks, so a change within the tick of the copy would not show. */
static int await_next_tick(int fd)
{
	struct stat first, now;

	if (futimens(fd, NULL) < 0 || fstat(fd, &first) < 0)
		return -1;
	for (double deadline = clock_now() + TICK_SECONDS_MAX; clock_now() < deadline;
	     clock_sleep(POLL_SECONDS))
		if (futimens(fd, NULL) == 0 && fstat(fd, &now) == 0 &&
		    !equal(file_stamp(&now), file_stamp(&first)))
			return 0;
	return errno = ETIMEDOUT, -1;
}

int unchanged_note(int workspace, int directory)
{
	auto_fclose FILE *list = fopen(path_join(path_of_fd(workspace), WORKSPACE_UNCHANGED), "we");

	if (!list || tree_walk_ignoring_modes(directory, note_entry, list) < 0 || fflush(list) != 0)
		return -1;
	return await_next_tick(fileno(list));
}

int unchanged_read(const char *workspace, struct words *noted)
{
	if (file_read_strings(AT_FDCWD, path_join(workspace, WORKSPACE_UNCHANGED), noted) < 0)
		return -1;
	words_sort(noted);
	return 0;
}

bool unchanged_includes(const struct words *noted, const char *path, int directory,
			const char *name, const struct stat *status)
{
	return noted->count && words_contain_sorted(noted, describe(path, directory, name, status));
}
