#include "runtime/emulation/truncation.h"

#include "runtime/emulation/open_files.h"
#include "runtime/emulation/ownership.h"

static int set_read_time(const struct file *file, struct file_time time)
{
	return utimensat(AT_FDCWD, file_path(file).text,
			 (struct timespec[]){ { time.seconds, time.nanoseconds },
					      { .tv_nsec = UTIME_OMIT } },
			 0);
}

/* The mode of a link in /proc/PID/fd says how the file was opened. */
static bool is_readable(struct open_file open)
{
	struct stat link;

	return fstatat(open.directory, open.link, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
	       (link.st_mode & S_IRUSR);
}

/* Two files can agree in all of their status, so this changes one and looks at the other. */
static bool reads_same_file(struct open_file open, const struct file *file)
{
	struct cached_status other;

	if (!is_readable(open) || stat_cached(open.directory, open.link, 0, &other) < 0 ||
	    other.mount != file->status.mount || other.inode == file->status.inode ||
	    other.size != file->status.size || other.links != file->status.links)
		return false;

	const struct file_time mark = { .seconds = other.read.seconds - 1 };
	bool is_same = set_read_time(file, mark) == 0 &&
		       stat_cached(open.directory, open.link, 0, &other) == 0 &&
		       other.read.seconds == mark.seconds;

	set_read_time(file, file->status.read);
	return is_same;
}

bool truncation_would_empty_source(const struct call *call, const struct file *file)
{
	return S_ISREG(file->status.mode) && file->status.links > 1 && file->status.size &&
	       file_is_the_jobs(file) && open_files_any(call->thread, reads_same_file, file);
}

long emulate_ftruncate(const struct call *call)
{
	auto_file struct file file = FILE_NONE;

	return lookup(call, call->args[0], 0, AT_EMPTY_PATH, &file) == 0 &&
			       truncation_would_empty_source(call, &file)
		       ? -EBUSY
		       : CALL_CONTINUE;
}
