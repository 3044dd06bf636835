/*
 * slow-server DIRECTORY MOUNTPOINT MICROSECONDS MB_PER_SECOND COUNTS COMMAND...
 *
 * Runs COMMAND while DIRECTORY appears read-only at MOUNTPOINT, as a file server would show it to a
 * node that has not seen it. Every request waits MICROSECONDS, and all reads share one link. COUNTS
 * holds the number of requests, the bytes that were read, and the seconds that COMMAND has taken.
 * The mount is in a namespace of its own, in which COMMAND runs as the same user.
 */
#define FUSE_USE_VERSION 312
#include <fuse.h>
#include <pthread.h>
#include <sched.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

enum { REQUESTS_AT_ONCE = 32, ATTRIBUTE_SECONDS = 60 };

static struct {
	pthread_mutex_t lock;
	int top, counts;
	double start;
	double latency, bytes_per_second, link_free_at;
	size_t requests, bytes;
} server = { .lock = PTHREAD_MUTEX_INITIALIZER };

/* The width is fixed, so that a job can read the file at any time. Call this with the lock held. */
static void write_counts(void)
{
	char text[64];
	int length = snprintf(text, sizeof text, "%12zu %15zu %15f\n", server.requests,
			      server.bytes, clock_now() - server.start);

	write_all_at(server.counts, text, (size_t)length, 0);
}

static void wait_for_reply(size_t bytes)
{
	double arrival = clock_now() + server.latency;

	pthread_mutex_lock(&server.lock);
	server.link_free_at =
		MAX(arrival, server.link_free_at) + (double)bytes / server.bytes_per_second;
	server.requests++;
	server.bytes += bytes;
	write_counts();

	struct timespec done = clock_span(server.link_free_at);

	pthread_mutex_unlock(&server.lock);
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &done, NULL);
}

/* Waits as for a request without data, and returns the path below the top. */
static const char *ask_about(const char *path)
{
	wait_for_reply(0);
	return path[1] ? path + 1 : ".";
}

static int on_getattr(const char *path, struct stat *status, struct fuse_file_info *file)
{
	(void)file;
	return fstatat(server.top, ask_about(path), status, AT_SYMLINK_NOFOLLOW) < 0 ? -errno : 0;
}

static int on_readlink(const char *path, char *target, size_t room)
{
	ssize_t size = readlinkat(server.top, ask_about(path), target, room - 1);

	if (size < 0)
		return -errno;
	target[size] = 0;
	return 0;
}

static int on_readdir(const char *path, void *names, fuse_fill_dir_t add, off_t offset,
		      struct fuse_file_info *file, enum fuse_readdir_flags flags)
{
	auto_closedir DIR *listing = directory_open(server.top, ask_about(path));

	(void)offset, (void)file, (void)flags;
	for (const struct dirent *entry; listing && (entry = readdir(listing));)
		add(names, entry->d_name,
		    &(struct stat){ .st_ino = entry->d_ino, .st_mode = DTTOIF(entry->d_type) }, 0,
		    0);
	return listing ? 0 : -errno;
}

static int on_open(const char *path, struct fuse_file_info *file)
{
	int fd = openat(server.top, ask_about(path), O_RDONLY | O_CLOEXEC);

	file->fh = (uint64_t)fd;
	return fd < 0 ? -errno : 0;
}

static int on_read(const char *path, char *data, size_t size, off_t offset,
		   struct fuse_file_info *file)
{
	ssize_t got = pread((int)file->fh, data, size, offset);

	(void)path;
	if (got < 0)
		return -errno;
	wait_for_reply((size_t)got);
	return (int)got;
}

static int on_release(const char *path, struct fuse_file_info *file)
{
	(void)path;
	return close((int)file->fh);
}

static void *on_init(struct fuse_conn_info *connection, struct fuse_config *config)
{
	config->kernel_cache = config->use_ino = 1;
	config->entry_timeout = config->attr_timeout = config->negative_timeout = ATTRIBUTE_SECONDS;
	connection->max_background = 2 * REQUESTS_AT_ONCE;
	return NULL;
}

static const struct fuse_operations operations = {
	.init = on_init,
	.getattr = on_getattr,
	.readlink = on_readlink,
	.readdir = on_readdir,
	.open = on_open,
	.read = on_read,
	.release = on_release,
};

static void *serve(void *fuse)
{
	struct fuse_loop_config *config = fuse_loop_cfg_create();

	fuse_loop_cfg_set_max_threads(config, REQUESTS_AT_ONCE);
	fuse_loop_mt(fuse, config);
	return NULL;
}

/* The process keeps its ids, and has the capabilities to mount until it executes a program. */
static int enter_namespaces(void)
{
	const char *users = format("%u %u 1", getuid(), getuid());
	const char *groups = format("%u %u 1", getgid(), getgid());

	if (unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0 ||
	    file_write_control(AT_FDCWD, "/proc/self/setgroups", "deny") < 0 ||
	    file_write_control(AT_FDCWD, "/proc/self/uid_map", users) < 0)
		return -1;
	return file_write_control(AT_FDCWD, "/proc/self/gid_map", groups);
}

static int run(char **command)
{
	server.start = clock_now();

	pid_t child = fork();
	int status;

	if (child == 0) {
		execvp(command[0], command);
		_exit(STATUS_NOT_FOUND);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		return STATUS_FAILED;
	pthread_mutex_lock(&server.lock);
	write_counts();
	pthread_mutex_unlock(&server.lock);
	return WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNAL + WTERMSIG(status);
}

int main(int argc, char **argv)
{
	struct fuse_args options =
		FUSE_ARGS_INIT(2, ((char *[]){ argv[0], "-oro,allow_other", 0 }));
	struct fuse *fuse = NULL;
	pthread_t thread;

	if (argc < 7 || (server.top = open(argv[1], O_LIST)) < 0 ||
	    (server.counts = open(argv[5], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)) < 0 ||
	    enter_namespaces() < 0 ||
	    !(fuse = fuse_new(&options, &operations, sizeof operations, NULL)) ||
	    fuse_mount(fuse, argv[2]) != 0) {
		perror("slow-server DIRECTORY MOUNTPOINT MICROSECONDS MB_PER_SECOND COUNTS "
		       "COMMAND");
		return STATUS_FAILED;
	}
	server.latency = strtod(argv[3], NULL) / 1e6;
	server.bytes_per_second = strtod(argv[4], NULL) * 1e6;
	_exit(pthread_create(&thread, NULL, serve, fuse) == 0 ? run(argv + 6) : STATUS_FAILED);
}
