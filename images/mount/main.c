/*
 * berth-mount UID GID [NAME=VALUE...] -- PATH OFFSET [PATH OFFSET...] serves one job's squashfs
 * files through FUSE. The first file is the job's image, open as standard input, unless its path is
 * empty. The settings are those of images/index/request.h. Standard output is a socket that
 * delivers the status file and then the FUSE descriptor.
 */
#include <malloc.h>
#include <signal.h>

#include "images/index/copies.h"
#include "images/mount/failures.h"
#include "images/mount/learning.h"
#include "images/mount/preload.h"
#include "images/mount/serve.h"
#include "runtime/base/descriptor.h"
#include "runtime/base/memory.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

/* The launcher chose the hot files by the identity that the file had a moment ago. */
static int open_root(struct volume *root, const struct image_request *request, struct error *err)
{
	if (request->hot_layers.count && !file_has_contents_of(STDIN_FILENO, request->identity))
		return fail(err, "it was changed while the job started; run the job again");
	return volume_open(root, STDIN_FILENO, request, err);
}

static int serve(const struct volumes *volumes, uid_t owner, gid_t group, struct error *err)
{
	int status = descriptor_receive(STDOUT_FILENO);
	int fuse = status < 0 ? -1 : descriptor_receive(STDOUT_FILENO);

	/* If the descriptors do not arrive, the start has failed and berth reports why. */
	if (fuse < 0)
		return 0;
	if (failures_begin(status) < 0)
		return fail_errno(err, "write to the job's scratch");
	if (volumes->items[0].image)
		learning_start(volumes->request, &volumes->items[0], STDIN_FILENO, status);
	if (squashfs_serve(volumes, owner, group, fuse, err) < 0)
		return -1;
	failures_end();
	learning_finish();
	return 0;
}

int main(int argc, char **argv)
{
	static struct image_request request;
	struct volumes volumes = { .request = &request };
	struct error err;
	sigset_t all;
	int first = 3;

	if (argc == 2 && equal(argv[1], PRELOAD_ARGUMENT))
		return preloader_main();
	while (first < argc && !equal(argv[first], "--"))
		first++;
	if (first < argc)
		argv[first++] = NULL;
	if (first >= argc || (argc - first) % 2 ||
	    image_request_decode(argv + 3, &request, &err) < 0) {
		say_error("berth-mount is started by berth; see berth-internals(7)");
		return STATUS_FAILED;
	}
	/* Workflow engines signal every process of a job, and the job's traps need the image. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	descriptors_close_from(STDERR_FILENO + 1);
	/* Reuse blocks from one heap. By default malloc would map and fault in each block anew. */
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, 4 * MIB);
	mallopt(M_TOP_PAD, 4 * MIB);

	for (int i = first; i < argc; i += 2)
		list_add(&volumes, { .path = argv[i], .offset = strtoull(argv[i + 1], NULL, 10) });

	struct volume *root = &volumes.items[0];

	if (*root->path && open_root(root, &request, &err) < 0) {
		say_error("image %s: %s", root->path, err.text);
		return STATUS_FAILED;
	}
	if (serve(&volumes, (uid_t)strtoul(argv[1], NULL, 10), (gid_t)strtoul(argv[2], NULL, 10),
		  &err) < 0) {
		say_error("berth-mount: %s", err.text);
		return STATUS_FAILED;
	}
	return 0;
}
