#include "runtime/emulation/creation_calls.h"

#include <linux/capability.h>

#include "runtime/emulation/credentials.h"
#include "runtime/emulation/ownership.h"

/* file has the status of the directory. With O_TMPFILE it also has that directory's name. */
static struct owner owner_of_new(const struct call *call, const struct file *file,
				 const char *directory_name)
{
	const struct credentials caller = credentials_of(call->thread);
	struct owner directory = { .gid = caller.group.file };

	if (!file_is_the_jobs(file))
		return (struct owner){ 0 };
	if (file->status.mode & S_ISGID)
		owner_read(file->directory, directory_name, &(struct stat){ .st_mode = S_IFDIR },
			   &directory);
	return (struct owner){ .uid = caller.user.file, .gid = directory.gid };
}

static bool is_root(const struct owner *owner)
{
	return !owner->uid && !owner->gid;
}

/* Returns false if the kernel should run the call, which then fails or finds an existing file. */
static bool find_new_name(const struct call *call, const uint64_t *args, int flags,
			  struct file *file, struct owner *owner)
{
	if (lookup_name(call, args[0], args[1], flags, file) < 0 || file->exists)
		return false;
	*owner = owner_of_new(call, file, "");
	return true;
}

/* The emulator's own umask is 0. */
static mode_t masked(const struct call *call, uint64_t mode)
{
	return (mode_t)mode & ALLPERMS & ~(mode_t)call_read_status(call, "\nUmask:", 8);
}

/* A caller that a signal has interrupted repeats its call, and must not find the file then. */
static long answer_or_undo(const struct call *call, const struct file *file, mode_t type,
			   long result)
{
	if (result >= 0 && call_answer(call, result) == 0)
		return CALL_ANSWERED;
	if (!file->exists)
		unlinkat(file->directory, file->name, S_ISDIR(type) ? AT_REMOVEDIR : 0);
	return result;
}

static long record_and_answer(const struct call *call, const struct file *file, mode_t type,
			      const struct owner *owner)
{
	return answer_or_undo(call, file, type,
			      file_is_the_jobs(file)
				      ? ownership_record(file->directory, file->name, type, owner)
				      : 0);
}

/* The emulator only ever opens a file that it creates, so it cannot block on a FIFO. */
static long open_new(const struct call *call, const struct file *file, int flags, uint64_t mode,
		     const struct owner *owner)
{
	auto_close int fd =
		openat(file->directory, *file->name ? file->name : ".",
		       flags | O_CLOEXEC | (file->exists ? 0 : O_EXCL), masked(call, mode));

	if (fd < 0)
		return CALL_CONTINUE;

	long result = ownership_record(fd, "", S_IFREG, owner);

	if (result == 0 && (result = call_add_descriptor(call, fd, flags & O_CLOEXEC)) < 0)
		result = -errno;
	/* While we have the file open for writing, an exec of it would fail with ETXTBSY. */
	close_fd(&fd);
	return answer_or_undo(call, file, S_IFREG, result);
}

/* With O_TMPFILE the path names the directory, which exists. */
static bool needs_owner(const struct call *call, int flags, struct file *file, struct owner *owner)
{
	int how = flags & O_NOFOLLOW ? AT_SYMLINK_NOFOLLOW : 0;

	if (flags & O_PATH)
		return false;
	if ((flags & O_TMPFILE) == O_TMPFILE) {
		if (lookup(call, call->args[0], call->args[1], how, file) < 0)
			return false;
		*owner = owner_of_new(call, file, file->name);
		return !is_root(owner);
	}
	return (flags & O_CREAT) &&
	       find_new_name(call, call->args, flags & O_EXCL ? AT_SYMLINK_NOFOLLOW : how, file,
			     owner) &&
	       !file->has_final_slash && !is_root(owner);
}

long open_with_owner(const struct call *call, const struct how_to_open *how)
{
	auto_file struct file file = FILE_NONE;
	struct owner owner;

	if (!needs_owner(call, (int)how->flags, &file, &owner))
		return CALL_CONTINUE;
	/* The lookup knows no restrictions. Programs fall back to openat, as on an older kernel. */
	return how->resolve ? -ENOSYS : open_new(call, &file, (int)how->flags, how->mode, &owner);
}

long emulate_mkdirat(const struct call *call)
{
	auto_file struct file file = FILE_NONE;
	struct owner owner;

	if (!find_new_name(call, call->args, AT_SYMLINK_NOFOLLOW, &file, &owner) || is_root(&owner))
		return CALL_CONTINUE;
	if (mkdirat(file.directory, file.name, masked(call, call->args[2])) < 0)
		return -errno;
	return record_and_answer(call, &file, S_IFDIR, &owner);
}

long emulate_mknodat(const struct call *call)
{
	auto_file struct file file = FILE_NONE;
	const struct credentials caller = credentials_of(call->thread);
	mode_t type = (mode_t)call->args[2] & S_IFMT;
	struct owner owner;

	if (!find_new_name(call, call->args, AT_SYMLINK_NOFOLLOW, &file, &owner) ||
	    file.has_final_slash)
		return CALL_CONTINUE;
	if (S_ISCHR(type) || S_ISBLK(type)) {
		if (!credentials_allow(&caller, CAP_MKNOD))
			return -EPERM;
		owner.device_type = type;
		owner.device = (uint32_t)call->args[3];
	} else if (!file_is_the_jobs(&file)) {
		return CALL_CONTINUE;
	}
	type = owner.device_type || !type ? S_IFREG : type;
	if (mknodat(file.directory, file.name, type | masked(call, call->args[2]), 0) < 0)
		return -errno;
	return record_and_answer(call, &file, type, &owner);
}

/* Even root's link may need a record, because a link otherwise has its directory's owner. */
long emulate_symlinkat(const struct call *call)
{
	auto_file struct file file = FILE_NONE;
	char target[PATH_MAX];
	struct owner owner;

	if (!find_new_name(call, call->args + 1, AT_SYMLINK_NOFOLLOW, &file, &owner) ||
	    file.has_final_slash || !file_is_the_jobs(&file) ||
	    call_read_path(call, call->args[0], target) < 0)
		return CALL_CONTINUE;
	if (symlinkat(target, file.directory, file.name) < 0)
		return -errno;
	return record_and_answer(call, &file, S_IFLNK, &owner);
}
