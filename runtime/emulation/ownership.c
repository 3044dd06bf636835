#include "runtime/emulation/ownership.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "runtime/emulation/credentials.h"
#include "runtime/emulation/owner_cache.h"

static struct LIST_OF(uint64_t) own_mount_ids;

static void add_mount(const char *path)
{
	struct cached_status status;

	if (stat_cached(AT_FDCWD, path, 0, &status) == 0)
		list_add(&own_mount_ids, status.mount);
}

void ownership_start(const struct words *own_mounts)
{
	add_mount("/");
	/* A mount that can record no owners is treated like the host's. */
	list_each (path, own_mounts)
		if (owners_are_kept_at(*path))
			add_mount(*path);
}

bool file_is_the_jobs(const struct file *file)
{
	list_each (id, &own_mount_ids)
		if (file->status.mount == *id)
			return true;
	return false;
}

/* start-stop-daemon finds a process's user from the owner of its directory in /proc. */
static pid_t process_described_by(const struct file *file)
{
	struct statfs system;

	if (!S_ISDIR(file->status.mode) || !*file->name ||
	    file->name[strspn(file->name, "0123456789")] || fstatfs(file->directory, &system) < 0 ||
	    system.f_type != PROC_SUPER_MAGIC)
		return 0;
	return (pid_t)strtol(file->name, NULL, 10);
}

/* The user's own ids are mapped to 0. The files of the host's other users stay as they are. */
static struct owner owner_on_host(const struct call *call, const struct file *file)
{
	const struct cached_status *real = &file->status;
	pid_t process = real->uid == 0 ? process_described_by(file) : 0;

	if (process)
		return credentials_effective_ids(process);

	const struct credentials caller = credentials_of(call->thread);

	return (struct owner){ .uid = real->uid ? real->uid : caller.user.file,
			       .gid = real->gid ? real->gid : caller.group.file };
}

struct owner ownership_of(const struct call *call, const struct file *file)
{
	return file_is_the_jobs(file) ? owner_cache_read(file) : owner_on_host(call, file);
}

/* EPERM, EACCES and EOVERFLOW come from an image that is another user's directory. */
long ownership_record(int directory, const char *name, mode_t mode, const struct owner *owner)
{
	if (owner_write(directory, name, mode, owner) == 0 || errno == ENOTSUP || errno == EPERM ||
	    errno == EACCES || errno == EOVERFLOW)
		return 0;
	return -errno;
}
