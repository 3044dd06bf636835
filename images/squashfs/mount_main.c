/*
 * berth-mount UID GID PATH OFFSET [PATH OFFSET...]: serves one job's squashfs files through FUSE.
 * The first is its image, open as standard input, or has an empty path. Standard output is a socket
 * that will bring the FUSE descriptor.
 */
#include <malloc.h>
#include <signal.h>

#include "images/squashfs/serve.h"
#include "runtime/base/descriptor.h"
#include "runtime/base/memory.h"
#include "runtime/base/say.h"

int main(int argc, char **argv)
{
	struct volumes volumes = { 0 };
	struct error err;
	sigset_t all;

	if (argc < 5 || argc % 2 == 0) {
		say_error("berth-mount is started by berth; see berth-internals(7)");
		return STATUS_FAILED;
	}
	/* Workflow engines signal every process of a job, and the job's traps need the image. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	descriptors_close_from(STDERR_FILENO + 1);
	/* Blocks are reused from one heap. By default each would be mapped, and faulted in, anew.
	 */
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, 4 * MIB);
	mallopt(M_TOP_PAD, 4 * MIB);

	for (int i = 3; i < argc; i += 2)
		list_add(&volumes, { .path = argv[i], .offset = strtoull(argv[i + 1], NULL, 10) });

	struct volume *root = &volumes.items[0];

	root->image = *root->path ? squashfs_open(STDIN_FILENO, root->offset, &err) : NULL;
	if (*root->path && root->image == NULL) {
		say_error("image %s: %s", root->path, err.text);
		return STATUS_FAILED;
	}

	int fuse = descriptor_receive(STDOUT_FILENO);

	/* Without it the start has failed, and berth says why. */
	if (fuse >= 0 && squashfs_serve(&volumes, (uid_t)strtoul(argv[1], NULL, 10),
					(gid_t)strtoul(argv[2], NULL, 10), fuse, &err) < 0) {
		say_error("berth-mount: %s", err.text);
		return STATUS_FAILED;
	}
	return 0;
}
