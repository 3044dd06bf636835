/* A FUSE node id encodes the volume and the squashfs reference, so no node table is needed. */
#include "images/mount/serve.h"

#define FUSE_USE_VERSION 31
#include <fuse_lowlevel.h>
#include <limits.h>
#include <sys/param.h>

#include "images/io/workers.h"
#include "images/layers/layer.h"
#include "images/mount/failures.h"
#include "images/mount/learning.h"
#include "images/mount/request_loop.h"
#include "images/mount/streaming.h"
#include "images/mount/warm_up.h"
#include "runtime/base/cpus.h"
#include "runtime/base/text.h"

/* Nothing ever changes, so the kernel may keep what it has learned. */
#define FOREVER 1e9
#define READ_MAX MIB

/* A data loader has more readers than CPUs, and each waits for the pack's server. */
enum { THREADS_MIN = 3, THREADS_MIN_WITH_PACKS = 8, THREADS_MAX = 32, SMALLEST_BLOCK = 4096 };

/*
 * A reference takes 48 bits. No inode has the highest value, so that value stands for the root of a
 * volume, which need not be open yet.
 */
#define VOLUME_SHIFT 48
#define VOLUME_ROOT ((1ULL << VOLUME_SHIFT) - 1)

static struct {
	const struct volumes *volumes;
	struct request_loop loop;
	unsigned offered; /* FUSE_CAP_* */
	uid_t uid;
	gid_t gid;
} served;

static fuse_ino_t node_for(size_t volume, uint64_t reference)
{
	return (volume + 1) << VOLUME_SHIFT | reference;
}

static size_t volume_of(fuse_ino_t node)
{
	return (node >> VOLUME_SHIFT) - 1;
}

/* Returns the node's reader and inode, or NULL with errno. */
static struct squashfs_reader *locate(fuse_ino_t node, uint64_t *inode)
{
	struct squashfs_reader *reader = node == FUSE_ROOT_ID
						 ? (errno = EACCES, NULL)
						 : volumes_reader(served.volumes, volume_of(node));

	*inode = node & VOLUME_ROOT;
	if (reader && *inode == VOLUME_ROOT)
		*inode = squashfs_root(served.volumes->items[volume_of(node)].image);
	return reader;
}

static void reply_errno(fuse_req_t request, fuse_ino_t node)
{
	int number = errno;

	if (number == EIO)
		failures_report(&served.volumes->items[volume_of(node)]);
	fuse_reply_err(request, number);
}

/* All volumes have one device number, so their inodes' numbers must differ. */
static ino_t number_in(fuse_ino_t node, ino_t number)
{
	return node == FUSE_ROOT_ID ? number : volume_of(node) << 32 | number;
}

static bool shows_owner(fuse_ino_t node)
{
	return served.volumes->request->shows_owners && volume_of(node) == 0;
}

/* Root needs no extra permissions, and sees a device as an empty file with an attribute. */
static mode_t mode_for_root(mode_t mode)
{
	return S_ISCHR(mode) || S_ISBLK(mode) ? S_IFREG | (mode & ALLPERMS) : mode;
}

/* The user owns every file, as in an unpacked image. An overlay can copy up only mapped owners. */
static int get_status(fuse_ino_t node, struct stat *status, char *target)
{
	bool is_top = node == FUSE_ROOT_ID || (node & VOLUME_ROOT) == VOLUME_ROOT;
	uint64_t inode;
	struct squashfs_reader *reader = is_top ? NULL : locate(node, &inode);

	/* A link count of 1 tells find that the subdirectories have not been counted. */
	*status = (struct stat){ .st_mode = S_IFDIR | 0755,
				 .st_nlink = 1,
				 .st_ino = UINT32_MAX - (node == FUSE_ROOT_ID) };
	if (!is_top && (!reader || squashfs_stat(reader, inode, status, target) < 0))
		return -1;
	status->st_ino = number_in(node, status->st_ino);
	status->st_uid = served.uid;
	status->st_gid = served.gid;
	status->st_mode =
		shows_owner(node) ? mode_for_root(status->st_mode) : shown_mode(status->st_mode);
	status->st_rdev = 0;
	/* An overlay shows 1 for a directory that has hot files, so all of the image's do. */
	if (S_ISDIR(status->st_mode) && volume_of(node) == 0)
		status->st_nlink = 1;
	return 0;
}

static int describe(fuse_ino_t node, struct fuse_entry_param *entry)
{
	*entry = (struct fuse_entry_param){ .ino = node,
					    .attr_timeout = FOREVER,
					    .entry_timeout = FOREVER };
	return get_status(node, &entry->attr, NULL);
}

static int find_child(fuse_ino_t parent, const char *name, fuse_ino_t *child)
{
	uint64_t inode;
	struct squashfs_reader *reader = locate(parent, &inode);
	char *end;

	if (parent == FUSE_ROOT_ID) {
		size_t volume = strtoul(name, &end, 10);

		*child = node_for(volume, VOLUME_ROOT);
		return *end || volume >= served.volumes->count ? (errno = ENOENT, -1) : 0;
	}
	if (!reader || squashfs_find(reader, inode, name, &inode) < 0)
		return -1;
	*child = node_for(volume_of(parent), inode & VOLUME_ROOT);
	return 0;
}

static void on_init(void *unused, struct fuse_conn_info *connection)
{
	(void)unused;
	served.offered = connection->capable;
	connection->want |= connection->capable & FUSE_CAP_CACHE_SYMLINKS;
	connection->want &= ~(unsigned)(FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_SPLICE_READ);
	/* max_write also limits reads, which could otherwise be 16 MiB with pages of 64 KiB. */
	connection->max_write = MIN(connection->max_write, READ_MAX);
	connection->max_background = 8 * THREADS_MAX;
}

static void on_lookup(fuse_req_t request, fuse_ino_t parent, const char *name)
{
	/* With ino left at 0, this is a cacheable reply of "no such file". */
	struct fuse_entry_param entry = { .entry_timeout = FOREVER };
	fuse_ino_t child;

	if (find_child(parent, name, &child) == 0 ? describe(child, &entry) == 0 : errno == ENOENT)
		fuse_reply_entry(request, &entry);
	else
		reply_errno(request, parent);
	if (volume_of(parent) == 0)
		learning_note_lookup();
}

static void on_getattr(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *file)
{
	struct stat status;

	(void)file;
	if (get_status(node, &status, NULL) < 0)
		reply_errno(request, node);
	else
		fuse_reply_attr(request, &status, FOREVER);
}

static void on_readlink(fuse_req_t request, fuse_ino_t node)
{
	char target[PATH_MAX];
	struct stat status;

	if (get_status(node, &status, target) < 0)
		reply_errno(request, node);
	else
		fuse_reply_readlink(request, target);
}

/* If the kernel has the capability, ENOSYS makes it skip all later requests of this kind. */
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

/* Returns the size of the entry at this position, whether or not it fits, or 0 on failure. */
static size_t add_entry(fuse_req_t request, fuse_ino_t directory,
			const struct squashfs_listing *listing, size_t position, bool plus,
			char *buffer, size_t room)
{
	struct fuse_entry_param entry = { .attr = { .st_mode = S_IFDIR, .st_ino = FUSE_ROOT_ID } };
	const char *name = position ? ".." : ".";
	off_t next = (off_t)position + 1;

	if (position >= 2) {
		const struct squashfs_child *child = &listing->children[position - 2];

		name = squashfs_name(listing, position - 2);
		entry.attr = (struct stat){ .st_mode = shows_owner(directory)
							       ? mode_for_root(child->type)
							       : child->type,
					    .st_ino = number_in(directory, child->number) };
		if (plus && describe(node_for(volume_of(directory), child->inode & VOLUME_ROOT),
				     &entry) < 0)
			return 0;
	}
	return plus ? fuse_add_direntry_plus(request, buffer, room, name, &entry, next)
		    : fuse_add_direntry(request, buffer, room, name, &entry.attr, next);
}

static void reply_listing(fuse_req_t request, fuse_ino_t node, size_t room, off_t start, bool plus)
{
	uint64_t inode;
	struct squashfs_reader *reader = locate(node, &inode);
	auto_block const struct block *block = reader ? squashfs_list(reader, inode) : NULL;
	const struct squashfs_listing *listing = block ? block->data : NULL;
	auto_free char *buffer = reallocate(NULL, room);
	size_t used = 0, size = listing != NULL;

	for (size_t at = (size_t)start; size && at < listing->count + 2; at++, used += size) {
		size = add_entry(request, node, listing, at, plus, buffer + used, room - used);
		if (size > room - used)
			break;
	}
	if (size)
		fuse_reply_buf(request, buffer, used);
	else
		reply_errno(request, node);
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

static void note_read(fuse_ino_t node, const struct squashfs_piece *pieces, int count, size_t bytes)
{
	if (volume_of(node) != 0) {
		streaming_note_read(served.volumes->request,
				    &served.volumes->items[volume_of(node)], bytes);
		return;
	}
	for (int i = 0; i < count; i++)
		if (pieces[i].data)
			learning_note_read(node & VOLUME_ROOT, pieces[i].stored);
}

static void on_read(fuse_req_t request, fuse_ino_t node, size_t size, off_t offset,
		    struct fuse_file_info *file)
{
	static char zeros[READ_MAX];
	/* Two extra pieces: a direct read may start within a block, and EOF takes a piece. */
	struct squashfs_piece pieces[READ_MAX / SMALLEST_BLOCK + 2];
	struct iovec parts[COUNT(pieces)];
	size_t asked = size;
	uint64_t inode;
	struct squashfs_reader *reader = locate(node, &inode);
	int count = 0, result = !reader ? -1 : size > READ_MAX ? (errno = EINVAL, -1) : 0;

	(void)file;
	while (result == 0 && size && (!count || pieces[count - 1].size)) {
		struct squashfs_piece *piece = &pieces[count];

		result = squashfs_read(reader, inode, (uint64_t)offset, piece);
		parts[count] = (struct iovec){ piece->data ? (char *)piece->data : zeros,
					       MIN(piece->size, size) };
		offset += (off_t)parts[count].iov_len;
		size -= parts[count++].iov_len;
	}
	if (result < 0) {
		reply_errno(request, node);
	} else {
		fuse_reply_iov(request, parts, count);
		note_read(node, pieces, count, asked - size);
	}
	while (count)
		release_block(&pieces[--count].block);
}

static void on_statfs(fuse_req_t request, fuse_ino_t node)
{
	const struct squashfs *image =
		node == FUSE_ROOT_ID ? NULL : served.volumes->items[volume_of(node)].image;
	struct statvfs status = { .f_bsize = SMALLEST_BLOCK,
				  .f_blocks = image ? squashfs_size(image) / SMALLEST_BLOCK : 0,
				  .f_files = image ? squashfs_inode_count(image) : 0,
				  .f_namemax = NAME_MAX };

	fuse_reply_statfs(request, &status);
}

/* Returns whether the node has the attribute, which a file of root's does not need. */
static bool find_owner(fuse_ino_t node, struct owner *owner)
{
	uint64_t inode;
	struct squashfs_reader *reader = shows_owner(node) ? locate(node, &inode) : NULL;
	struct stat status;

	if (!reader || squashfs_stat(reader, inode, &status, NULL) < 0 ||
	    !(S_ISREG(mode_for_root(status.st_mode)) || S_ISDIR(status.st_mode)))
		return false;
	*owner = squashfs_owner(&status);
	return owner->uid || owner->gid || owner->device_type;
}

static void reply_attribute(fuse_req_t request, const void *value, size_t size, size_t room)
{
	if (!room)
		fuse_reply_xattr(request, size);
	else if (room < size)
		fuse_reply_err(request, ERANGE);
	else
		fuse_reply_buf(request, value, size);
}

static void on_getxattr(fuse_req_t request, fuse_ino_t node, const char *name, size_t room)
{
	struct owner owner;

	if (equal(name, OWNER_ATTRIBUTE) && find_owner(node, &owner))
		reply_attribute(request, &owner, sizeof owner, room);
	else
		fuse_reply_err(request, ENODATA);
}

static void on_listxattr(fuse_req_t request, fuse_ino_t node, size_t room)
{
	reply_attribute(request, OWNER_ATTRIBUTE,
			find_owner(node, &(struct owner){ 0 }) ? sizeof OWNER_ATTRIBUTE : 0, room);
}

/* A copy-up reads the file's flags, and in some kernels from 5.15 on it fails on ENOSYS. */
static void on_ioctl(fuse_req_t request, fuse_ino_t node, int command, void *argument,
		     struct fuse_file_info *file, unsigned flags, const void *input,
		     size_t input_size, size_t output_size)
{
	(void)node, (void)command, (void)argument, (void)file, (void)flags;
	(void)input, (void)input_size, (void)output_size;
	fuse_reply_err(request, ENOTTY);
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
	.ioctl = on_ioctl,
};

static int serve_requests(void *unused, size_t thread, struct error *err)
{
	(void)unused;
	if (thread == 1 && served.loop.have_spare_cpu && served.volumes->items[0].image &&
	    !served.volumes->request->hot_layers.count)
		squashfs_warm_up(volumes_reader(served.volumes, 0));

	int result = request_loop_run(&served.loop, thread == 0) < 0
			     ? fail_errno(err, "read from /dev/fuse")
			     : 0;

	volumes_free_readers(served.volumes);
	return result;
}

int squashfs_serve(const struct volumes *volumes, uid_t owner, gid_t group, int fuse,
		   struct error *err)
{
	struct fuse_args arguments = FUSE_ARGS_INIT(1, ((char *[]){ "berth-mount", NULL }));
	size_t threads =
		MIN(MAX(cpus_count(), volumes->count > 1 ? THREADS_MIN_WITH_PACKS : THREADS_MIN),
		    THREADS_MAX);

	served.volumes = volumes;
	served.uid = owner;
	served.gid = group;

	struct fuse_lowlevel_ops offered = operations;

	/* Without these, the kernel asks for an attribute only once. */
	if (volumes->request->shows_owners) {
		offered.getxattr = on_getxattr;
		offered.listxattr = on_listxattr;
	}

	struct fuse_session *session = fuse_session_new(&arguments, &offered, sizeof offered, NULL);

	fuse_opt_free_args(&arguments);
	if (!session || fuse_session_mount(session, format("/dev/fd/%d", fuse)) != 0)
		return fail(
			err,
			"libfuse will not take the mounted descriptor; it must be 3.3 or newer");
	request_loop_init(&served.loop, session);
	return workers_run(threads, threads, serve_requests, NULL, err);
}
