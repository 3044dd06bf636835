#include "runtime/emulation/open_files.h"

#include <errno.h>
#include <fcntl.h>

#include "runtime/base/directory.h"
#include "runtime/host/processes.h"

/* The kernel grants a write lease only on a file that no one else has open. */
bool file_is_open_elsewhere(int directory, const char *name)
{
	auto_close int fd = openat(directory, name, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);

	return fcntl(fd, F_SETLEASE, F_WRLCK) < 0 && errno == EAGAIN;
}

static bool process_has_descriptor(pid_t pid, const struct cached_status *file)
{
	auto_closedir DIR *listing = directory_open(AT_FDCWD, proc_path(pid, "fd").text);
	struct cached_status open;

	for (const struct dirent *entry; listing && (entry = directory_next(listing));)
		if (stat_cached(dirfd(listing), entry->d_name, 0, &open) == 0 &&
		    open.inode == file->inode && open.system_major == file->system_major &&
		    open.system_minor == file->system_minor)
			return true;
	return false;
}

bool file_has_descriptor(const struct file *file)
{
	struct stat namespace;

	if (!file_is_open_elsewhere(file->directory, file->name))
		return false;
	if (stat("/proc/self/ns/user", &namespace) < 0)
		return true;

	scoped(processes_free) struct processes job = processes_in_user_namespace(namespace.st_ino);

	for (size_t i = 0; i < job.count; i++)
		if (process_has_descriptor(job.pids[i], &file->status))
			return true;
	return false;
}
