#include "runtime/root/bind_entries.h"

#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/root/bind.h"

#define O_ENTRY (O_PATH | O_NOFOLLOW | O_CLOEXEC)

static bool is_spared(const struct graft *graft, const char *path)
{
	if (graft->spared)
		list_each (placement, graft->spared)
			if (equal(placement->path, path))
				return true;
	return false;
}

static int bind_entry(const struct graft *graft, int source, int directory,
		      const struct dirent *entry)
{
	const char *name = entry->d_name;

	if ((entry->d_type == DT_DIR ? mkdirat(directory, name, 0555)
				     : mknodat(directory, name, S_IFREG | 0444, 0)) < 0)
		return -1;

	auto_close int target = openat(directory, name, O_ENTRY);

	if (target < 0 || bind_tree(source, target) < 0)
		return -1;

	auto_close int top = graft->read_only ? openat(directory, name, O_ENTRY) : -1;

	return graft->read_only ? bind_make_read_only(top) : 0;
}

/* The source gets no stat, as it may be a mount whose server is down. */
static int graft_entry(struct graft *graft, int from, int to, const struct dirent *entry,
		       const char *path)
{
	auto_close int source = openat(from, entry->d_name, O_ENTRY);
	auto_close int present = openat(to, entry->d_name, O_ENTRY);
	struct stat status;

	if (source < 0)
		return errno == ENOENT ? 0 : -1;
	if (is_spared(graft, path) || (present >= 0 && !graft->merges)) {
		graft->hidden = path;
		return 0;
	}
	if (present >= 0)
		return entry->d_type == DT_DIR && fstat(present, &status) == 0 &&
				       S_ISDIR(status.st_mode)
			       ? graft_directory(graft, source, present, path)
			       : 0;
	if (entry->d_type != DT_LNK)
		return bind_entry(graft, source, to, entry);

	const char *text = path_link(source, "");

	return text ? symlinkat(text, to, entry->d_name) : -1;
}

int graft_directory(struct graft *graft, int source, int target, const char *path)
{
	auto_closedir DIR *listing = directory_open(source, ".");

	if (!listing)
		return errno == EACCES ? 0 : -1;
	for (const struct dirent *entry; (entry = directory_next(listing));)
		if (graft_entry(graft, source, target, entry, path_join(path, entry->d_name)) < 0)
			return -1;
	return 0;
}
