/* A FUSE node is named by its squashfs reference, so there is no table to keep or to forget. */
#include "images/squashfs/serve.h"

#define FUSE_USE_VERSION 31
#include <fuse_lowlevel.h>
#include <limits.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "images/layers/layer.h"
#include "images/squashfs/listeners.h"
#include "images/squashfs/warm_up.h"
#include "images/workers.h"
#include "runtime/base/cpus.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

/* Nothing ever changes, so the kernel may keep what it has learned. */
#define FOREVER 1e9
#define READ_MAX MIB

enum { THREADS_MIN = 3, THREADS_MAX = 32, SMALLEST_BLOCK = 4096 };

static struct {
	struct squashfs *image;
	const char *name;
	struct listeners listeners;
	unsigned offered; /* FUSE_CAP_* */
	uid_t uid;
	gid_t gid;
	atomic_flag complained;
} served = { .complained = ATOMIC_FLAG_INIT };

static _Thread_local struct squashfs_reader *reader;

static uint64_t inode_of(fuse_ino_t node)
{
	return node == FUSE_ROOT_ID ? squashfs_root(served.image) : node - FUSE_ROOT_ID - 1;
}

static void reply_errno(fuse_req_t request)
{
	int number = errno;

	/* The job only sees "Input/output error". */
	if (number == EIO && !atomic_flag_test_and_set(&served.complained))
		say_error("image %s is corrupt or can no longer be read, so a read by the job "
			  "fails; check it with berth image verify",
			  served.name);
	fuse_reply_err(request, number);
}

/* As when it is unpacked: all is the user's. Only a mapped owner can be copied up. */
static int get_status(uint64_t inode, struct stat *status, char *target)
{
	if (squashfs_stat(reader, inode, status, target) < 0)
		return -1;
	status->st_uid = served.uid;
	status->st_gid = served.gid;
	status->st_mode |= S_ISDIR(status->st_mode) ? S_IRWXU : S_IRUSR;
	return 0;
}

static int describe(uint64_t inode, struct fuse_entry_param *entry)
{
	*entry = (struct fuse_entry_param){ .ino = inode + FUSE_ROOT_ID + 1,
					    .attr_timeout = FOREVER,
					    .entry_timeout = FOREVER };
	return get_status(inode, &entry->attr, NULL);
}

static void on_init(void *unused, struct fuse_conn_info *connection)
{
	(void)unused;
	served.offered = connection->capable;
	connection->want |= connection->capable & FUSE_CAP_CACHE_SYMLINKS;
	connection->want &= ~(unsigned)(FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_SPLICE_READ);
	connection->max_background = 8 * THREADS_MAX;
}

static void on_lookup(fuse_req_t request, fuse_ino_t parent, const char *name)
{
	struct fuse_entry_param entry = { .entry_timeout = FOREVER }; /* as it is: "not there" */
	uint64_t inode;

	if (squashfs_find(reader, inode_of(parent), name, &inode) == 0
		    ? describe(inode, &entry) == 0
		    : errno == ENOENT)
		fuse_reply_entry(request, &entry);
	else
		reply_errno(request);
}

static void on_getattr(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *file)
{
	struct stat status;

	(void)file;
	if (get_status(inode_of(node), &status, NULL) < 0)
		reply_errno(request);
	else
		fuse_reply_attr(request, &status, FOREVER);
}

static void on_readlink(fuse_req_t request, fuse_ino_t node)
{
	char target[PATH_MAX];
	struct stat status;

	if (get_status(inode_of(node), &status, target) < 0)
		reply_errno(request);
	else
		fuse_reply_readlink(request, target);
}

/* Where the kernel offers that, ENOSYS makes it open all else without asking. */
static void reply_open(fuse_req_t request, struct fuse_file_info *file, unsigned capability)
{
	file->keep_cache = 1;
	if (served.offered & capability)
		fuse_reply_err(request, ENOSYS);
	else
		fuse_reply_open(request, file);
}

static void on_open(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *file)
{
	(void)node;
	reply_open(request, file, FUSE_CAP_NO_OPEN_SUPPORT);
}

static void on_opendir(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *file)
{
	(void)node;
	reply_open(request, file, FUSE_CAP_NO_OPENDIR_SUPPORT);
}

/* Returns the room that the entry at this position takes, whether it fits or not; 0 on failure. */
static size_t add_entry(fuse_req_t request, const struct squashfs_listing *listing, size_t position,
			bool plus, char *buffer, size_t room)
{
	struct fuse_entry_param entry = { .attr = { .st_mode = S_IFDIR, .st_ino = FUSE_ROOT_ID } };
	const char *name = position ? ".." : ".";
	off_t next = (off_t)position + 1;

	if (position >= 2) {
		const struct squashfs_child *child = &listing->children[position - 2];

		name = squashfs_name(listing, position - 2);
		entry.attr = (struct stat){ .st_mode = child->type, .st_ino = child->number };
		if (plus && describe(child->inode, &entry) < 0)
			return 0;
	}
	return plus ? fuse_add_direntry_plus(request, buffer, room, name, &entry, next)
		    : fuse_add_direntry(request, buffer, room, name, &entry.attr, next);
}

static void reply_listing(fuse_req_t request, fuse_ino_t node, size_t room, off_t start, bool plus)
{
	auto_block const struct block *block = squashfs_list(reader, inode_of(node));
	const struct squashfs_listing *listing = block ? block->data : NULL;
	auto_free char *buffer = reallocate(NULL, room);
	size_t used = 0, size = listing != NULL;

	for (size_t at = (size_t)start; size && at < listing->count + 2; at++, used += size) {
		size = add_entry(request, listing, at, plus, buffer + used, room - used);
		if (size > room - used)
			break;
	}
	if (size)
		fuse_reply_buf(request, buffer, used);
	else
		reply_errno(request);
}

static void on_readdir(fuse_req_t request, fuse_ino_t node, size_t room, off_t start,
		       struct fuse_file_info *file)
{
	(void)file;
	reply_listing(request, node, room, start, false);
}

static void on_readdirplus(fuse_req_t request, fuse_ino_t node, size_t room, off_t start,
			   struct fuse_file_info *file)
{
	(void)file;
	reply_listing(request, node, room, start, true);
}

static void on_read(fuse_req_t request, fuse_ino_t node, size_t size, off_t offset,
		    struct fuse_file_info *file)
{
	static char zeros[READ_MAX];
	const struct block *held[READ_MAX / SMALLEST_BLOCK + 1];
	struct iovec parts[COUNT(held)] = { 0 };
	struct squashfs_piece piece = { .size = 1 };
	int count = 0, result = size > READ_MAX ? (errno = EINVAL, -1) : 0;

	(void)file;
	while (result == 0 && size && piece.size) {
		result = squashfs_read(reader, inode_of(node), (uint64_t)offset, &piece);
		held[count] = piece.block;
		parts[count] = (struct iovec){ piece.data ? (char *)piece.data : zeros,
					       MIN(piece.size, size) };
		offset += (off_t)parts[count].iov_len;
		size -= parts[count++].iov_len;
	}
	if (result < 0)
		reply_errno(request);
	else
		fuse_reply_iov(request, parts, count);
	while (count)
		release_block(&held[--count]);
}

static void on_statfs(fuse_req_t request, fuse_ino_t node)
{
	struct statvfs status = { .f_bsize = SMALLEST_BLOCK,
				  .f_blocks = squashfs_end(served.image) / SMALLEST_BLOCK,
				  .f_files = squashfs_inode_count(served.image),
				  .f_namemax = NAME_MAX };

	(void)node;
	fuse_reply_statfs(request, &status);
}

static const struct fuse_lowlevel_ops operations = {
	.init = on_init,
	.lookup = on_lookup,
	.getattr = on_getattr,
	.readlink = on_readlink,
	.open = on_open,
	.opendir = on_opendir,
	.readdir = on_readdir,
	.readdirplus = on_readdirplus,
	.read = on_read,
	.statfs = on_statfs,
};

static int answer_requests(void *unused, size_t thread, struct error *err)
{
	(void)unused;
	reader = squashfs_reader_new(served.image);
	if (thread == 1 && served.listeners.have_spare_cpu)
		squashfs_warm_up(reader);

	int result = listeners_serve(&served.listeners, thread == 0) < 0
			     ? fail_errno(err, "read from /dev/fuse")
			     : 0;

	squashfs_reader_free(reader);
	return result;
}

int squashfs_serve(struct squashfs *image, const char *name, int fuse, struct error *err)
{
	struct fuse_args arguments = FUSE_ARGS_INIT(1, ((char *[]){ "berth-mount", NULL }));
	size_t threads = MIN(MAX(cpus_count(), THREADS_MIN), THREADS_MAX);

	served.image = image;
	served.name = name;
	served.uid = geteuid();
	served.gid = getegid();

	struct fuse_session *session =
		fuse_session_new(&arguments, &operations, sizeof operations, NULL);

	fuse_opt_free_args(&arguments);
	if (!session || fuse_session_mount(session, format("/dev/fd/%d", fuse)) != 0)
		return fail(
			err,
			"libfuse will not take the mounted descriptor; it must be 3.3 or newer");
	listeners_init(&served.listeners, session);
	return workers_run(threads, threads, answer_requests, NULL, err);
}
