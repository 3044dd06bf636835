#include "images/ext3/listing.h"

#include <stdlib.h>

#include "images/ext3/debugfs.h"
#include "runtime/base/text.h"

/* ls -p prints /INODE/MODE/UID/GID/NAME/SIZE/ and a newline. A name may hold newlines too. */
enum { AT_INODE, AT_MODE, AT_UID, AT_GID, AT_NAME, AT_SIZE, FIELDS };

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
	struct words commands = { 0 };

	list_each (directory, directories)
		list_add(&commands, format("ls -p <%u>", directory->inode));

	char *answer = debugfs_ask(ext3, &commands, err);

	return answer ? ext3_parse_listing(answer, directories, err) : -1;
}
