#include "images/mount/preload.h"

#include <limits.h>
#include <sys/socket.h>

#include "images/caching/hot_tree.h"
#include "runtime/base/path.h"
#include "runtime/base/server_status.h"
#include "runtime/base/spawn.h"
#include "runtime/base/text.h"

/* The kernel doubles this, and an order takes about 1 kB of it. */
enum { SOCKET_BYTES = 8192 };

struct order {
	uint64_t offset, size;
	int64_t file_size, file_time;
	char path[PATH_MAX];
};

struct preloader {
	struct squashfs *image;
	pid_t container;
	struct inode_set inodes;
	const char **paths; /* for each of the inodes; NULL if it is no file of the image */
	int socket;
};

struct preloader *preloader_start(struct squashfs *image, const struct follower *followers,
				  size_t count, pid_t container)
{
	struct preloader *self = allocate_permanent(sizeof *self);
	const char *argv[] = { path_installed(MOUNT_HELPER), PRELOAD_ARGUMENT, NULL };
	auto_close int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return NULL;

	auto_close int ours = pair[0], theirs = pair[1];

	setsockopt(ours, SOL_SOCKET, SO_SNDBUF, &(int){ SOCKET_BYTES }, sizeof(int));
	if (spawn_program((struct spawn){ argv, .errors = nowhere }, theirs, nowhere) < 0)
		return NULL;
	*self = (struct preloader){ image, container, .socket = take_fd(&ours) };
	for (size_t i = 0; i < count; i++)
		for (size_t read = 0; read < followers[i].count; read++)
			list_add(&self->inodes, followers[i].reads[read].inode);
	inode_set_sort(&self->inodes);
	self->paths = allocate_permanent(self->inodes.count * sizeof *self->paths);

	const struct hot_tree tree = hot_tree_find(image, &self->inodes);

	list_each (file, &tree.files)
		self->paths[inode_set_find(&self->inodes, file->inode)] = file->path;
	return self;
}

/* A file's blocks are stored in order, and its tail may be in a fragment block anywhere. */
static bool find_block(const struct preloader *self, struct squashfs_reader *reader,
		       const struct block_read *read, struct order *order)
{
	uint64_t block_size = squashfs_block_size(self->image);
	uint64_t tail = (uint64_t)order->file_size / block_size, low = 0;
	struct squashfs_piece piece;

	for (uint64_t high = tail; low + 1 < high;) {
		uint64_t middle = (low + high) / 2;

		if (squashfs_locate(reader, read->inode, middle * block_size, &piece) < 0)
			return false;
		*(piece.stored.where <= read->where ? &low : &high) = middle;
	}

	const uint64_t candidates[] = { low, tail };

	array_each (index, candidates) {
		order->offset = *index * block_size;
		if (squashfs_locate(reader, read->inode, order->offset, &piece) < 0)
			return false;
		order->size = piece.size;
		if (piece.size && piece.stored.where == read->where &&
		    piece.stored.size_and_flag == read->size_and_flag)
			return true;
	}
	return false;
}

void preloader_send(const struct preloader *preloader, struct squashfs_reader *reader,
		    const struct block_read *read)
{
	const char *path = preloader->paths[inode_set_find(&preloader->inodes, read->inode)];
	struct stat status;
	struct order order;

	if (!path || squashfs_stat(reader, read->inode, &status, NULL) < 0)
		return;
	order.file_size = status.st_size;
	order.file_time = status.st_mtime;

	int length = snprintf(order.path, sizeof order.path, "/proc/%d/root/%s",
			      preloader->container, path);

	if (length < PATH_MAX && find_block(preloader, reader, read, &order))
		send(preloader->socket, &order, offsetof(struct order, path) + (size_t)length + 1,
		     MSG_NOSIGNAL);
}

static void carry_out(const struct order *order)
{
	struct stat status;
	char byte;

	/* A mount or the job may have put something else at the path. */
	if (lstat(order->path, &status) < 0 || !S_ISREG(status.st_mode) ||
	    status.st_size != order->file_size || status.st_mtime != order->file_time)
		return;

	auto_close int fd = open(order->path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);

	posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
	posix_fadvise(fd, (off_t)order->offset, (off_t)order->size, POSIX_FADV_WILLNEED);
	/* Waiting for each read keeps the job's own requests from queueing behind many of these. */
	read_all_at(fd, &byte, 1, order->offset + order->size - 1);
}

int preloader_main(void)
{
	static struct order order;

	while (recv(STDIN_FILENO, &order, sizeof order, 0) > 0)
		carry_out(&order);
	return 0;
}
