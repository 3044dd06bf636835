#include "runtime/emulation/open_files.h"

#include <errno.h>
#include <fcntl.h>

#include "runtime/base/directory.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/host/processes.h"

/* The kernel grants a write lease only on a file that no one else has open. */
bool file_is_open_elsewhere(int directory, const char *name)
{
	auto_close int fd = openat(directory, name, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);

	return fcntl(fd, F_SETLEASE, F_WRLCK) < 0 && errno == EAGAIN;
}

bool open_files_any(pid_t pid, open_file_test *test, const struct file *file)
{
	auto_closedir DIR *listing = directory_open(AT_FDCWD, proc_path(pid, "fd").text);

	for (const struct dirent *entry; listing && (entry = directory_next(listing));)
		if (test((struct open_file){ dirfd(listing), entry->d_name }, file))
			return true;
	return false;
}

static bool is_the_file(struct open_file open, const struct file *file)
{
	struct cached_status status;

	return stat_cached(open.directory, open.link, 0, &status) == 0 &&
	       status.inode == file->status.inode &&
	       status.system_major == file->status.system_major &&
	       status.system_minor == file->status.system_minor;
}

/* Emulators and the job's init are forks of berth, and never look at where they were started. */
static bool is_berths(pid_t pid)
{
	struct file berth = FILE_NONE;

	return stat_cached(AT_FDCWD, "/proc/self/exe", 0, &berth.status) == 0 &&
	       is_the_file((struct open_file){ AT_FDCWD, proc_path(pid, "exe").text }, &berth);
}

static bool is_used_by_job(open_file_test *test, const struct file *file)
{
	struct stat namespace;

	if (stat("/proc/self/ns/user", &namespace) < 0)
		return true;

	scoped(processes_free) struct processes job = processes_in_user_namespace(namespace.st_ino);

	for (size_t i = 0; i < job.count; i++)
		if (!is_berths(job.pids[i]) &&
		    (test((struct open_file){ AT_FDCWD, proc_path(job.pids[i], "cwd").text },
			  file) ||
		     open_files_any(job.pids[i], test, file)))
			return true;
	return false;
}

bool file_has_descriptor(const struct file *file)
{
	return file_is_open_elsewhere(file->directory, file->name) &&
	       is_used_by_job(is_the_file, file);
}

/* A directory that has been removed already loses nothing by the move. */
static bool is_directory_within(struct open_file open, const struct file *top)
{
	char path[PATH_MAX] = "", top_path[PATH_MAX];
	struct cached_status status;

	return stat_cached(open.directory, open.link, 0, &status) == 0 && S_ISDIR(status.mode) &&
	       status.mount == top->status.mount &&
	       readlinkat(open.directory, open.link, path, sizeof path - 1) > 0 &&
	       !ends_with(path, " (deleted)") && file_full_path(top, top_path) == 0 &&
	       path_below(path, top_path);
}

bool directory_is_in_use(const struct file *directory)
{
	return is_used_by_job(is_directory_within, directory);
}
