#include "runtime/root/bind_entries.h"

#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/root/bind.h"

#define O_ENTRY (O_PATH | O_NOFOLLOW | O_CLOEXEC)

static bool is_reserved(const struct entry_binding *binding, const char *path)
{
	if (binding->reserved)
		list_each (placement, binding->reserved)
			if (equal(placement->path, path))
				return true;
	return false;
}

static int bind_entry(const struct entry_binding *binding, int source, int directory,
		      const struct dirent *entry)
{
	const char *name = entry->d_name;

	if ((entry->d_type == DT_DIR ? mkdirat(directory, name, 0555)
				     : mknodat(directory, name, S_IFREG | 0444, 0)) < 0)
		return -1;

	auto_close int target = openat(directory, name, O_ENTRY);

	if (target < 0 || bind_tree(source, target) < 0)
		return -1;

	auto_close int top = binding->read_only ? openat(directory, name, O_ENTRY) : -1;

	return binding->read_only ? bind_make_read_only(top) : 0;
}

/* This never calls stat on the source, which may be a mount from a dead file server. */
static int add_entry(struct entry_binding *binding, int from, int to, const struct dirent *entry,
		     const char *path)
{
	auto_close int source = openat(from, entry->d_name, O_ENTRY);
	auto_close int present = openat(to, entry->d_name, O_ENTRY);
	struct stat status;

	if (source < 0)
		return errno == ENOENT ? 0 : -1;
	if (is_reserved(binding, path) || (present >= 0 && !binding->merges)) {
		binding->hidden = path;
		return 0;
	}
	if (present >= 0)
		return entry->d_type == DT_DIR && fstat(present, &status) == 0 &&
				       S_ISDIR(status.st_mode)
			       ? bind_entries(binding, source, present, path)
			       : 0;
	if (entry->d_type != DT_LNK)
		return bind_entry(binding, source, to, entry);

	const char *text = path_link(source, "");

	return text ? symlinkat(text, to, entry->d_name) : -1;
}

int bind_entries(struct entry_binding *binding, int source, int target, const char *path)
{
	auto_closedir DIR *listing = directory_open(source, ".");

	if (!listing)
		return errno == EACCES ? 0 : -1;
	for (const struct dirent *entry; (entry = directory_next(listing));)
		if (add_entry(binding, source, target, entry, path_join(path, entry->d_name)) < 0)
			return -1;
	return 0;
}
