#include "runtime/base/owner_list.h"

#include <stdio.h>

#include "runtime/base/path.h"
#include "runtime/base/root.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

#define HEADER "berth owners 1 "
#define ID_DIGITS 16
#define SIZE_LIMIT (512 * MIB)

static bool is_root(const struct owner *owner)
{
	return !owner->uid && !owner->gid && !owner->device_type;
}

void owner_list_add(struct owner_list *list, const char *path, mode_t type, struct owner owner)
{
	if (!is_root(&owner) || !owner_is_in_own_attribute(type))
		list_add(list, { text_copy(path), .owner = owner });
}

static int by_path(const void *a, const void *b)
{
	return strcmp(((const struct listed_owner *)a)->path,
		      ((const struct listed_owner *)b)->path);
}

/* Returns the first entry that does not sort before the path, or NULL. */
static const struct listed_owner *first_from(const struct owner_list *list, const char *path)
{
	size_t low = 0;

	for (size_t high = list->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (strcmp(list->items[middle].path, path) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low < list->count ? &list->items[low] : NULL;
}

const struct listed_owner *owner_list_find(const struct owner_list *list, const char *path)
{
	const struct listed_owner *entry = first_from(list, path);

	return entry && equal(entry->path, path) ? entry : NULL;
}

static bool leads_to_entries(const struct owner_list *list, const char *path)
{
	const char *inside = format("%s/", path);
	const struct listed_owner *entry = first_from(list, inside);

	return entry && after(entry->path, inside);
}

bool owner_list_reaches(const struct owner_list *list, const char *path)
{
	return owner_list_find(list, path) || leads_to_entries(list, path);
}

/* A link of root's stays only in a directory that is not root's, whose owner it would take. */
void owner_list_finish(struct owner_list *list)
{
	struct owner_list kept = { .root_id = list->root_id };

	if (list->count)
		qsort(list->items, list->count, sizeof *list->items, by_path);
	list_each (entry, list)
		if (!is_root(&entry->owner) || owner_list_find(&kept, path_parent(entry->path)))
			list_add(&kept, *entry);
	*list = kept;
}

struct listed_walk {
	const struct owner_list *list;
	listed_visitor *visitor;
	void *context;
};

static int visit_if_listed(const struct visit *visit, void *context)
{
	const struct listed_walk *walk = context;
	const struct listed_owner *entry = owner_list_find(walk->list, visit->path + 1);

	if (entry && walk->visitor(visit, entry, walk->context) < 0)
		return -1;
	return S_ISDIR(visit->status.st_mode) && leads_to_entries(walk->list, visit->path + 1)
		       ? WALK_ON
		       : WALK_SKIP;
}

int owner_list_walk(const struct owner_list *list, int root, listed_visitor *visitor, void *context)
{
	return list->count
		       ? tree_walk_ignoring_modes(root, visit_if_listed,
						  &(struct listed_walk){ list, visitor, context })
		       : 0;
}

static int apply_entry(const struct visit *visit, const struct listed_owner *entry, void *context)
{
	(void)context;
	return owner_write(visit->directory, visit->name, visit->status.st_mode, &entry->owner);
}

int owner_list_apply(const struct owner_list *list, int root, struct error *err)
{
	return owner_list_walk(list, root, apply_entry, NULL) < 0
		       ? fail_errno(err, "record the owners of its files")
		       : 0;
}

static bool read_number(const char **text, uint32_t *number)
{
	char *end;
	unsigned long long value = strtoull(*text, &end, 10);

	if (end == *text || *end != ' ' || value > UINT32_MAX)
		return false;
	*number = (uint32_t)value;
	*text = end + 1;
	return true;
}

static bool read_id(const char **text, uint64_t *id)
{
	if (strspn(*text, "0123456789abcdef") != ID_DIGITS)
		return false;
	*id = strtoull(*text, NULL, 16);
	*text += ID_DIGITS;
	return true;
}

static bool parse_entry(const char *text, struct listed_owner *entry)
{
	struct owner *owner = &entry->owner;

	if (!read_number(&text, &owner->uid) || !read_number(&text, &owner->gid) ||
	    !read_number(&text, &owner->device_type) || !read_number(&text, &owner->device) ||
	    !read_id(&text, &entry->file_id) || !(text = after(text, " ")) ||
	    !equal(text, path_normal("/", text)) || !text[1])
		return false;
	entry->path = text + 1;
	return !owner->device_type || owner->device_type == S_IFCHR ||
	       owner->device_type == S_IFBLK;
}

int owner_list_read(int directory, const char *name, struct owner_list *list, struct error *err)
{
	struct bytes text;

	*list = (struct owner_list){ 0 };
	if (root_read(directory, name, SIZE_LIMIT, &text) < 0)
		return errno == ENOENT ? 0 : fail_errno(err, "read %s", name);

	const struct words strings = bytes_strings(&text);
	const char *id = after(text.data, HEADER);
	bool is_valid = id && read_id(&id, &list->root_id) && !*id && !text.data[text.size - 1];

	for (size_t i = 1; is_valid && i < strings.count; i++) {
		struct listed_owner entry = { 0 };

		is_valid = parse_entry(strings.items[i], &entry);
		list_add(list, entry);
	}
	if (!is_valid)
		return fail(err,
			    "%s is damaged, or from a later berth; restore it, or remove it to "
			    "make all files root's",
			    name);
	owner_list_finish(list);
	return 0;
}

int owner_list_write(int directory, const char *name, const struct owner_list *list)
{
	const char *partial = format("%s-partial", name);

	unlinkat(directory, partial, 0);
	if (!list->count)
		return unlinkat(directory, name, 0) < 0 && errno != ENOENT ? -1 : 0;

	int fd = openat(directory, partial, O_FRESH, 0666);
	auto_fclose FILE *file = fd < 0 ? NULL : fdopen(fd, "w");

	if (!file)
		return -1;
	fprintf(file, HEADER "%0*jx%c", ID_DIGITS, (uintmax_t)list->root_id, 0);
	list_each (entry, list)
		fprintf(file, "%u %u %u %u %0*jx /%s%c", entry->owner.uid, entry->owner.gid,
			entry->owner.device_type, entry->owner.device, ID_DIGITS,
			(uintmax_t)entry->file_id, entry->path, 0);
	if (fflush(file) != 0 || ferror(file) || fsync(fd) < 0)
		return -1;
	return renameat(directory, partial, directory, name);
}
