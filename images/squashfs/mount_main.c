/*
 * berth-mount: serves one squashfs through FUSE, for one job. berth starts it with the image as
 * standard input and, as standard output, a socket that will bring the FUSE descriptor.
 */
#include <malloc.h>
#include <signal.h>

#include "images/squashfs/serve.h"
#include "runtime/base/descriptor.h"
#include "runtime/base/memory.h"
#include "runtime/base/say.h"

int main(int argc, char **argv)
{
	struct error err;
	sigset_t all;

	if (argc != 3) {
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

	struct squashfs *image = squashfs_open(STDIN_FILENO, strtoull(argv[2], NULL, 10), &err);

	if (!image) {
		say_error("image %s: %s", argv[1], err.text);
		return STATUS_FAILED;
	}

	int fuse = descriptor_receive(STDOUT_FILENO);

	/* Without it the start has failed, and berth says why. */
	if (fuse >= 0 && squashfs_serve(image, argv[1], fuse, &err) < 0) {
		say_error("serve %s: %s", argv[1], err.text);
		return STATUS_FAILED;
	}
	return 0;
}
