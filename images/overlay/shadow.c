#include "images/overlay/shadow.h"

#define FUSE_USE_VERSION 31
#include <fuse_lowlevel.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "images/ext3/private_mounts.h"
#include "images/io/anonymous_file.h"
#include "runtime/base/descriptor.h"
#include "runtime/base/scope.h"
#include "runtime/base/spawn.h"
#include "runtime/base/text.h"

#define MOUNT_POINT PRIVATE_MOUNT_POINT "/shadow"
#define FOR_EVER 1e9

static int read_range(const struct shadow *self, char *data, size_t size, uint64_t offset)
{
	const bool *is_changed = self->state->is_changed;

	for (uint64_t at = offset, end = offset + size, next; at < end; at = next) {
		bool changed = is_changed[at / SHADOW_PAGE];

		next = at - at % SHADOW_PAGE;
		while (next < end && is_changed[next / SHADOW_PAGE] == changed)
			next += SHADOW_PAGE;
		next = MIN(next, end);
		if (read_all_at(changed ? self->pages : self->original->fd, data + (at - offset),
				next - at, changed ? at : self->original->offset + at) < 0)
			return self->state->read_error = errno, -1;
	}
	return 0;
}

/* A write that starts or ends inside an unchanged page needs the rest of that page. */
static int fill_page_around(const struct shadow *self, uint64_t edge)
{
	uint64_t start = edge - edge % SHADOW_PAGE;
	size_t size = MIN(SHADOW_PAGE, self->original->size - start);
	char page[SHADOW_PAGE];

	if (start == edge || self->state->is_changed[edge / SHADOW_PAGE])
		return 0;
	return read_range(self, page, size, start) < 0
		       ? -1
		       : write_all_at(self->pages, page, size, start);
}

static void on_write(fuse_req_t request, fuse_ino_t node, const char *data, size_t size,
		     off_t offset, struct fuse_file_info *file)
{
	const struct shadow *self = fuse_req_userdata(request);
	uint64_t start = (uint64_t)offset, end = start + size;

	(void)node, (void)file;
	errno = EFBIG;
	if (end > self->original->size || fill_page_around(self, start) < 0 ||
	    fill_page_around(self, end) < 0 || write_all_at(self->pages, data, size, start) < 0) {
		fuse_reply_err(request, self->state->write_error = errno);
		return;
	}
	for (uint64_t page = start / SHADOW_PAGE; page * SHADOW_PAGE < end; page++)
		self->state->is_changed[page] = true;
	fuse_reply_write(request, size);
}

static void on_read(fuse_req_t request, fuse_ino_t node, size_t size, off_t offset,
		    struct fuse_file_info *file)
{
	const struct shadow *self = fuse_req_userdata(request);
	uint64_t start = MIN((uint64_t)offset, self->original->size);
	auto_free char *data = allocate(size);

	(void)node, (void)file;
	size = MIN(size, self->original->size - start);
	if (read_range(self, data, size, start) < 0)
		fuse_reply_err(request, EIO);
	else
		fuse_reply_buf(request, data, size);
}

static void on_getattr(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *file)
{
	const struct shadow *self = fuse_req_userdata(request);
	const struct stat status = { .st_ino = node,
				     .st_mode = S_IFREG | 0600,
				     .st_nlink = 1,
				     .st_size = (off_t)self->original->size };

	(void)file;
	fuse_reply_attr(request, &status, FOR_EVER);
}

/* Neither the time nor the size changes. */
static void on_setattr(fuse_req_t request, fuse_ino_t node, struct stat *status, int which,
		       struct fuse_file_info *file)
{
	(void)status, (void)which;
	on_getattr(request, node, file);
}

/* fuse2fs writes one block at a time, so the kernel should gather the writes. */
static void on_init(void *context, struct fuse_conn_info *connection)
{
	(void)context;
	connection->want |= connection->capable & FUSE_CAP_WRITEBACK_CACHE;
}

static int mount_shadow(void)
{
	if (private_mounts_enter((struct inner_ids){ 0, 0 }) < 0 ||
	    file_write(AT_FDCWD, MOUNT_POINT, "", 0, 0600) < 0)
		return -1;

	auto_close int fuse = open("/dev/fuse", O_RDWR | O_CLOEXEC);

	if (fuse < 0 || mount("berth", MOUNT_POINT, "fuse.berth", MS_NOSUID | MS_NODEV,
			      format("fd=%d,rootmode=100000,user_id=0,group_id=0", fuse)) < 0)
		return -1;
	return take_fd(&fuse);
}

/* A process that served its own reads and writes could hang for good when it is killed. */
static _Noreturn void serve(struct shadow *self, int socket, pid_t parent)
{
	static const struct fuse_lowlevel_ops operations = {
		.init = on_init,
		.getattr = on_getattr,
		.setattr = on_setattr,
		.read = on_read,
		.write = on_write,
	};
	struct fuse_args arguments = FUSE_ARGS_INIT(1, (char *[]){ (char *)"berth-overlay" });
	struct fuse_session *session =
		fuse_session_new(&arguments, &operations, sizeof operations, self);
	int fuse = mount_shadow();

	die_with_parent(parent);
	if (fuse < 0 || !session || fuse_session_mount(session, format("/dev/fd/%d", fuse)) != 0 ||
	    descriptor_send(socket, open(MOUNT_POINT, O_PATH | O_CLOEXEC)) < 0)
		_exit(errno);
	_exit(fuse_session_loop(session) != 0);
}

static size_t state_size(const struct shadow *shadow)
{
	return sizeof *shadow->state + shadow_page_count(shadow);
}

int shadow_open(const struct ext3 *original, int directory, struct shadow *shadow,
		struct error *err)
{
	pid_t parent = getpid();
	int pair[2], status = 0;

	*shadow = (struct shadow){ original, .file = -1, .pages = anonymous_file(directory) };
	if (shadow->pages < 0)
		return fail_errno(err, "make a file beside the changes");

	void *state = mmap(NULL, state_size(shadow), PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (state == MAP_FAILED || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return fail_errno(err, "prepare to write to it");
	shadow->state = state;
	if ((shadow->server = fork()) == 0)
		serve(shadow, pair[1], parent);
	close(pair[1]);

	auto_close int socket = pair[0];
	auto_close int mounted = descriptor_receive(socket);

	if (mounted < 0 && shadow->server > 0 && waitpid(shadow->server, &status, 0) > 0) {
		shadow->server = 0;
		errno = WEXITSTATUS(status);
	}
	if (mounted < 0 ||
	    (shadow->file = open(format("/proc/self/fd/%d", mounted), O_RDWR | O_CLOEXEC)) < 0)
		return error_set_errno(err, "mount it through FUSE"),
		       fail_advice(err, "see berth doctor");
	/* While it gathers writes, the kernel believes only a size that it has set itself. */
	return ftruncate(shadow->file, (off_t)original->size) < 0
		       ? fail_errno(err, "mount it through FUSE")
		       : 0;
}

int shadow_flush(const struct shadow *shadow, struct error *err)
{
	int result = fsync(shadow->file);

	if (shadow->state->read_error)
		return errno = shadow->state->read_error, fail_errno(err, "read it");
	if (shadow->state->write_error)
		errno = shadow->state->write_error;
	if (result < 0 || shadow->state->write_error)
		return error_set_errno(err, "store its new blocks beside the changes"),
		       fail_advice(err, "that takes as much room again as the changes do");
	return 0;
}

void shadow_close(struct shadow *shadow)
{
	if (shadow->server > 0 && kill(shadow->server, SIGKILL) == 0)
		waitpid(shadow->server, NULL, 0);
	close_fd(&shadow->file);
	close_fd(&shadow->pages);
	if (shadow->state)
		munmap(shadow->state, state_size(shadow));
	*shadow = SHADOW_NONE;
}
