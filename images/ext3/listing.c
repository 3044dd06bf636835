#include "images/ext3/listing.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "images/ext3/e2fsprogs.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

/* ls -p prints /INODE/MODE/UID/GID/NAME/SIZE/ and a newline. A name may hold newlines too. */
enum { AT_INODE, AT_MODE, AT_UID, AT_GID, AT_NAME, AT_SIZE, FIELDS };

/* Returns the answer, which is too long for spawn_run if the overlay has a million files. */
static char *run_debugfs(const struct ext3 *ext3, const struct ext3_directories *directories,
			 struct error *err)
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
	list_each (directory, directories)
		dprintf(commands, "ls -p <%u>\n", directory->inode);
	if (lseek(commands, 0, SEEK_SET) < 0 ||
	    (child = spawn_program(spawn, commands, output)) < 0 ||
	    waitpid(child, &status, 0) < 0 || lseek(output, 0, SEEK_SET) < 0 ||
	    read_to_end(output, 4 * GIB, &answer) < 0)
		return error_set_errno(err, "run debugfs"), NULL;
	return status ? (error_set(err, "debugfs has failed"), NULL) : answer.data;
}

int ext3_parse_listing(char *rest, struct ext3_directories *directories, struct error *err)
{
	size_t started = 0;

	/* What comes before an entry's first slash is a newline, or the echo of a command. */
	while (strsep(&rest, "/") && rest) {
		const char *fields[FIELDS];

		array_each (field, fields)
			*field = rest ? strsep(&rest, "/") : "";

		const struct ext3_entry entry = { fields[AT_NAME],
						  (uint32_t)strtoul(fields[AT_INODE], NULL, 10),
						  (mode_t)strtoul(fields[AT_MODE], NULL, 8),
						  (uid_t)strtoul(fields[AT_UID], NULL, 10) };

		if (started < directories->count && equal(entry.name, ".") &&
		    entry.inode == directories->items[started].inode)
			started++;
		else if (started && entry.inode && !equal(entry.name, ".."))
			list_add(&directories->items[started - 1].entries, entry);
	}
	return started == directories->count ? 0
					     : fail(err, "debugfs cannot list its directory %s/",
						    directories->items[started].path);
}

int ext3_list(const struct ext3 *ext3, struct ext3_directories *directories, struct error *err)
{
	char *answer = run_debugfs(ext3, directories, err);

	return answer ? ext3_parse_listing(answer, directories, err) : -1;
}
