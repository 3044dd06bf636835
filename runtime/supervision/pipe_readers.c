#include "runtime/supervision/pipe_readers.h"

#include <sys/ioctl.h>

#include "runtime/base/file.h"
#include "runtime/base/new_calls.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"

static const char filters[] =
	"tee cat gzip pigz bgzip bzip2 pbzip2 xz zstd lz4 sort uniq ts sed grep awk "
	"gawk mawk tr cut tail logger split dd pv";

/* Returns the inode if the file is a pipe, and otherwise 0. */
static uint64_t pipe_at(int directory, const char *path)
{
	struct cached_status status;

	return stat_cached(directory, path, 0, &status) == 0 && S_ISFIFO(status.mode) ? status.inode
										      : 0;
}

/* Programs use anonymous pipes internally, so an anonymous pipe counts only as standard input. */
static bool is_input(int descriptors, const char *name)
{
	uint64_t pipe = pipe_at(descriptors, name);
	char text[64] = "";
	struct stat link;

	snprintf(text, sizeof text, "/proc/self/fd/%.20s", name);
	if (!pipe || pipe == pipe_at(AT_FDCWD, text) ||
	    pipe == pipe_at(AT_FDCWD, "/proc/self/fd/0"))
		return false;
	if (equal(name, "0"))
		return true;
	/* The link's mode shows how the file was opened. */
	return readlinkat(descriptors, name, text, sizeof text) > 0 && *text == '/' &&
	       fstatat(descriptors, name, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
	       !(link.st_mode & S_IWUSR);
}

/* Returns an O_PATH descriptor for the process's input pipe, or -1. The pipe is not opened. */
static int find_input(pid_t pid)
{
	auto_closedir DIR *listing = directory_open(AT_FDCWD, proc_path(pid, "fd").text);

	for (const struct dirent *entry; listing && (entry = directory_next(listing));)
		if (is_input(dirfd(listing), entry->d_name))
			return openat(dirfd(listing), entry->d_name, O_PATH | O_CLOEXEC);
	return -1;
}

bool pipe_reader_is(pid_t pid)
{
	auto_close int input = find_input(pid);

	return input >= 0;
}

bool pipe_reader_has_unread_input(pid_t pid)
{
	auto_close int input = find_input(pid);
	auto_close int pipe =
		input < 0 ? -1 : open(path_of_fd(input), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	int bytes = 0;

	return pipe >= 0 && ioctl(pipe, FIONREAD, &bytes) == 0 && bytes > 0;
}

bool pipe_reader_is_filter(pid_t pid)
{
	struct process_stat stat;

	return process_read_stat(pid, &stat) && text_matches(stat.name.text, filters) &&
	       pipe_reader_is(pid);
}
