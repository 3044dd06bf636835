#include "launcher/project/project_listing.h"

#include <fcntl.h>

#include "runtime/base/directory.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

/* Each directory has its own limit, so that one full of data does not crowd out the others. */
enum { DIRECTORIES_MAX = 40, ENTRIES_AT_TOP_MAX = 2000, ENTRIES_BELOW_MAX = 200 };

struct project_listing project_listing_read(const char *workdir)
{
	struct project_listing found = { 0 };
	struct words directories = words_of("");

	for (size_t i = 0; i < directories.count && i < DIRECTORIES_MAX; i++) {
		auto_closedir DIR *listing =
			directory_open(AT_FDCWD, path_join(workdir, directories.items[i]));
		size_t left = i ? ENTRIES_BELOW_MAX : ENTRIES_AT_TOP_MAX;

		for (const struct dirent *entry;
		     listing && left-- && (entry = directory_next(listing));) {
			const char *path = format("%s%s", directories.items[i], entry->d_name);

			if (entry->d_type == DT_LNK)
				list_add(&found.links, path);
			else if (entry->d_type == DT_REG)
				list_add(&found.files, path);
			else if (entry->d_type == DT_DIR &&
				 !text_matches(entry->d_name, ".* berth-kept-*"))
				list_add(&directories, format("%s/", path));
		}
	}
	return found;
}
