#include "runtime/emulation/truncation.h"

#include "runtime/base/directory.h"
#include "runtime/emulation/ownership.h"
#include "runtime/host/processes.h"

static int set_read_time(const struct file *file, struct file_time time)
{
	return utimensat(AT_FDCWD, file_path(file).text,
			 (struct timespec[]){ { time.seconds, time.nanoseconds },
					      { .tv_nsec = UTIME_OMIT } },
			 0);
}

/* Two files can agree in all of their status, so this changes one and looks at the other. */
static bool is_same_file(const struct file *file, int descriptors, const char *number)
{
	struct cached_status other;

	if (stat_cached(descriptors, number, 0, &other) < 0 || other.mount != file->status.mount ||
	    other.inode == file->status.inode || other.size != file->status.size ||
	    other.links != file->status.links)
		return false;

	const struct file_time mark = { .seconds = other.read.seconds - 1 };
	bool is_same = set_read_time(file, mark) == 0 &&
		       stat_cached(descriptors, number, 0, &other) == 0 &&
		       other.read.seconds == mark.seconds;

	set_read_time(file, file->status.read);
	return is_same;
}

/* The mode of a link in /proc/PID/fd says how the file was opened. */
static bool is_open_for_reading(int descriptors, const char *number)
{
	struct stat link;

	return fstatat(descriptors, number, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
	       (link.st_mode & S_IRUSR);
}

bool truncation_would_empty_source(const struct call *call, const struct file *file)
{
	if (!S_ISREG(file->status.mode) || file->status.links < 2 || !file->status.size ||
	    !file_is_the_jobs(file))
		return false;

	auto_closedir DIR *listing = directory_open(AT_FDCWD, proc_path(call->thread, "fd").text);

	for (const struct dirent *entry; listing && (entry = directory_next(listing));)
		if (is_open_for_reading(dirfd(listing), entry->d_name) &&
		    is_same_file(file, dirfd(listing), entry->d_name))
			return true;
	return false;
}

long emulate_ftruncate(const struct call *call)
{
	auto_file struct file file = FILE_NONE;

	return lookup(call, call->args[0], 0, AT_EMPTY_PATH, &file) == 0 &&
			       truncation_would_empty_source(call, &file)
		       ? -EBUSY
		       : CALL_CONTINUE;
}
