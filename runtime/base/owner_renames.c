#include "runtime/base/owner_renames.h"

#include <stdlib.h>
#include <unistd.h>

#include "runtime/base/file.h"
#include "runtime/base/text.h"

/* The device is left out, as it differs from one client of a file server to the next. */
static uint64_t id_of(int directory, const char *name, const struct stat *status)
{
	const uint64_t parts[] = { status->st_ino, file_handle_hash(directory, name) };

	return bytes_hash(parts, sizeof parts, 0);
}

static uint64_t id_of_visited(const struct visit *visit)
{
	return id_of(visit->directory, visit->name, &visit->status);
}

static uint64_t id_of_root(int root)
{
	struct stat status;

	return fstat(root, &status) < 0 ? 0 : id_of(root, "", &status);
}

static int note_id(const struct visit *visit, const struct listed_owner *entry, void *context)
{
	struct owner_list *list = context;

	list->items[entry - list->items].file_id = id_of_visited(visit);
	return 0;
}

int owner_renames_note_ids(struct owner_list *list, int root)
{
	list->root_id = id_of_root(root);
	return owner_list_walk(list, root, note_id, list);
}

static int count_if_in_place(const struct visit *visit, const struct listed_owner *entry,
			     void *count)
{
	*(size_t *)count += entry->file_id == id_of_visited(visit);
	return 0;
}

struct wanted_file {
	uint64_t id;
	struct owner owner;
	bool is_found;
};

struct search {
	const struct owner_list *old;
	struct LIST_OF(struct wanted_file) wanted; /* sorted by id */
	struct owner_list found;
	struct owner_list replaced; /* the entries whose paths now have unlisted files */
};

static int by_id(const void *a, const void *b)
{
	uint64_t first = ((const struct wanted_file *)a)->id,
		 second = ((const struct wanted_file *)b)->id;

	return (first > second) - (first < second);
}

/* Of a file with several names, this always gives the same entry. */
static struct wanted_file *find_wanted(const struct search *search, uint64_t id)
{
	return bsearch(&(struct wanted_file){ .id = id }, search->wanted.items,
		       search->wanted.count, sizeof *search->wanted.items, by_id);
}

static int examine(const struct visit *visit, void *context)
{
	struct search *search = context;
	struct wanted_file *wanted = find_wanted(search, id_of_visited(visit));
	const struct listed_owner *at_path = owner_list_find(search->old, visit->path + 1);

	if (wanted) {
		wanted->is_found = true;
		list_add(&search->found, { text_copy(visit->path + 1), wanted->owner, wanted->id });
	} else if (at_path) {
		list_add(&search->replaced, *at_path);
	}
	/* The job could not enter a closed directory of another user's either. */
	return S_ISDIR(visit->status.st_mode) && visit->status.st_uid != geteuid() &&
			       faccessat(visit->directory, visit->name, R_OK | X_OK, 0) < 0
		       ? WALK_SKIP
		       : WALK_ON;
}

int owner_renames_follow(struct owner_list *list, int root)
{
	struct search search = { .old = list, .found.root_id = list->root_id };
	size_t in_place = 0;

	if (!list->count || list->root_id != id_of_root(root))
		return 0;
	if (owner_list_walk(list, root, count_if_in_place, &in_place) < 0)
		return -1;
	if (in_place == list->count)
		return 0;
	list_each (entry, list)
		list_add(&search.wanted, { entry->file_id, .owner = entry->owner });
	if (search.wanted.count)
		qsort(search.wanted.items, search.wanted.count, sizeof *search.wanted.items, by_id);
	if (tree_walk_ignoring_modes(root, examine, &search) < 0)
		return -1;
	/* An editor saves a file by replacing it, so a new file takes over from a lost one. */
	list_each (entry, &search.replaced)
		if (!find_wanted(&search, entry->file_id)->is_found)
			list_add(&search.found, *entry);
	*list = search.found;
	owner_list_finish(list);
	return 0;
}
