#include "images/layers/entry_list.h"

#include <limits.h>
#include <string.h>

#include "runtime/base/units.h"

enum { END_OF_LIST = 0xffff };

/* In the file, the path and the link target follow this header. */
struct stored_entry {
	struct attributes attributes;
	uint32_t path_length, target_length;
};

int entry_list_start(struct entry_list *list, int fd, struct error *err)
{
	*list = (struct entry_list){ .file = fd < 0 ? NULL : fdopen(fd, "w") };
	return list->file ? 0 : fail_errno(err, "create the list of entries");
}

int entry_list_admit(struct entry_list *list, struct layer_entry *entry, struct error *err)
{
	struct attributes *attributes = &entry->attributes;

	if (++list->entries > LAYER_ENTRIES_MAX)
		return fail(err, "it has more than the limit of %d entries", LAYER_ENTRIES_MAX);
	if (attributes->size > LAYER_BYTES_MAX - list->bytes)
		return fail(err, "with %s it expands to more than the limit of %s", entry->path,
			    human_size(LAYER_BYTES_MAX).text);
	if (attributes->kind == ENTRY_SYMLINK &&
	    (!entry->target || !*entry->target || strlen(entry->target) >= PATH_MAX))
		return fail(err, "the target of the link %s is empty or too long", entry->path);
	if (attributes->nanoseconds >= 1000000000)
		attributes->nanoseconds = 0;
	list->bytes += attributes->size;
	if (attributes->kind == ENTRY_FILE)
		attributes->number = list->files++;
	return 0;
}

int entry_list_add(struct entry_list *list, const struct layer_entry *entry, struct error *err)
{
	const char *target = entry->target ? entry->target : "";
	struct stored_entry stored = { entry->attributes, (uint32_t)strlen(entry->path),
				       (uint32_t)strlen(target) };

	if (fwrite(&stored, sizeof stored, 1, list->file) != 1 ||
	    fputs(entry->path, list->file) < 0 || fputs(target, list->file) < 0)
		return fail_errno(err, "write the list of entries");
	return 0;
}

int entry_list_finish(struct entry_list *list, struct error *err)
{
	struct layer_entry end = { .path = "", .attributes.kind = END_OF_LIST };

	if (entry_list_add(list, &end, err) < 0)
		return -1;
	return fflush(list->file) != 0 ? fail_errno(err, "write the list of entries") : 0;
}

void entry_list_close(struct entry_list *list)
{
	close_stream(&list->file);
	list->file = NULL;
}

static bool read_text(FILE *file, char *text, uint32_t length)
{
	if (length >= PATH_MAX || fread(text, 1, length, file) != length)
		return false;
	text[length] = 0;
	return true;
}

int entry_list_read(int fd, struct entry_sink *sink, struct error *err)
{
	auto_fclose FILE *file = fd < 0 ? NULL : fdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "r");
	char path[PATH_MAX], target[PATH_MAX];
	struct stored_entry stored;

	if (!file || fseek(file, 0, SEEK_SET) != 0)
		return fail_errno(err, "read the list of entries");
	while (fread(&stored, sizeof stored, 1, file) == 1 &&
	       read_text(file, path, stored.path_length) &&
	       read_text(file, target, stored.target_length)) {
		struct layer_entry entry = { path, target, .attributes = stored.attributes };

		if (stored.attributes.kind == END_OF_LIST)
			return 0;
		if (sink->take(sink, &entry, NULL, err) < 0)
			return -1;
	}
	return fail(err, "the list of entries is damaged");
}
