#include "images/ext3/debugfs.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "images/ext3/e2fsprogs.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

/* The answer is too long for spawn_run if the overlay has a million files. */
char *debugfs_ask(const struct ext3 *ext3, const struct words *lines, struct error *err)
{
	const char *file =
		format("%s?offset=%ju", e2fsprogs_path(ext3->fd), (uintmax_t)ext3->offset);
	auto_close int commands = memfd_create("commands", MFD_CLOEXEC);
	auto_close int output = memfd_create("listing", MFD_CLOEXEC);
	auto_close int errors = open("/dev/null", O_WRONLY | O_CLOEXEC);
	/* With -c it only reads, and skips the bitmaps. */
	const struct spawn spawn = { (const char *[]){ "debugfs", "-c", "-f", "-", file, NULL },
				     e2fsprogs_find("debugfs", err), e2fsprogs_environment(),
				     .keeps_signal_mask = true, .errors = errors };
	struct bytes answer;
	int status = 0;
	pid_t child;

	if (!spawn.program)
		return NULL;
	list_each (line, lines)
		dprintf(commands, "%s\n", *line);
	if (lseek(commands, 0, SEEK_SET) < 0 ||
	    (child = spawn_program(spawn, commands, output)) < 0 ||
	    waitpid(child, &status, 0) < 0 || lseek(output, 0, SEEK_SET) < 0 ||
	    read_to_end(output, 4 * GIB, &answer) < 0)
		return error_set_errno(err, "run debugfs"), NULL;
	return status ? (error_set(err, "debugfs has failed"), NULL) : answer.data;
}
