#include "launcher/history/store.h"

#include <stdio.h>
#include <sys/param.h>

#include "launcher/history/record_size.h"
#include "runtime/base/clock.h"
#include "runtime/base/path.h"
#include "runtime/base/private.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

/* The list of a large repository's files is the largest file that is read. */
#define FILE_SIZE_MAX (16 * MIB)

int history_create(const char *history, struct error *err)
{
	make_directories(AT_FDCWD, path_parent(history), 0777);

	auto_close int directory = private_directory_open(history, err);

	return directory < 0 ? -1 : 0;
}

static int write_whole(const char *history, const char *key, const char *file, const char *text,
		       struct error *err)
{
	char *partial = format("%s/%s", history, history_side_file(key, "XXXXXX"));

	if (strlen(text) > FILE_SIZE_MAX)
		return fail(err, "it is larger than %zu MiB", FILE_SIZE_MAX / MIB);
	if (history_create(history, err) < 0)
		return -1;

	auto_close int fd = mkostemp(partial, O_CLOEXEC);

	if (fd >= 0 && write_all(fd, text, strlen(text)) == 0 && fsync(fd) == 0 &&
	    close(take_fd(&fd)) == 0 && rename(partial, path_join(history, file)) == 0)
		return 0;
	error_set_errno(err, "write in %s", history);
	unlink(partial);
	return -1;
}

int history_write(const char *history, struct history_entry *entry, json_t *record,
		  struct error *err)
{
	json_object_set_new(record, "version", json_integer(HISTORY_VERSION));
	record_limit_size(record);

	const char *text = format("%s\n", json_format_compact(record));

	/* The record of a start must be found again by its name, so that holds no true size. */
	entry->kibibytes = entry->phase == JOB_STARTED
				   ? 0
				   : roundup(strlen(text), BLOCK_KIBIBYTES * KIB) / KIB;
	entry->file = entry_file_name(entry);
	return write_whole(history, entry->key, entry->file, text, err);
}

json_t *history_read(const char *history, const char *file, struct error *err)
{
	const char *path = path_join(history, file);
	struct bytes text;

	if (file_read(AT_FDCWD, path, FILE_SIZE_MAX, &text) < 0) {
		error_set_errno(err, "read the record %s", path);
		return NULL;
	}

	json_t *record = json_parse(&text, err);

	if (json_count_at(record, "version") == HISTORY_VERSION)
		return record;
	error_set(err, "the record %s is damaged; remove it", path);
	return NULL;
}

const char *history_side_file(const char *key, const char *purpose)
{
	return format("%s.%s", key, purpose);
}

int history_write_side_file(const char *history, const char *file, json_t *contents,
			    struct error *err)
{
	json_object_set_new(contents, "version", json_integer(HISTORY_VERSION));
	return write_whole(history, text_before(file, "."), file, json_format_compact(contents),
			   err);
}

static int by_key_task_and_time(const void *a, const void *b)
{
	const struct history_entry *left = a, *right = b;
	int order = strcmp(left->key, right->key);

	order = order ? order : strverscmp(left->task, right->task);
	return order ? order : (left->time > right->time) - (left->time < right->time);
}

static const char *stamp_of(DIR *directory)
{
	struct stat status;

	return directory && fstat(dirfd(directory), &status) == 0 ? file_stamp(&status) : "";
}

bool history_has_changed(const char *history, const struct history_listing *listing)
{
	auto_closedir DIR *directory = directory_open(AT_FDCWD, history);

	return !equal(stamp_of(directory), listing->stamp);
}

int history_list(const char *history, struct history_listing *listing, struct error *err)
{
	auto_closedir DIR *directory = directory_open(AT_FDCWD, history);
	struct history_entries *entries = &listing->entries;
	struct history_entry entry;

	*listing = (struct history_listing){ .stamp = stamp_of(directory) };
	if (!directory)
		return errno == ENOENT ? 0 : fail_errno(err, "read the history in %s", history);
	for (const struct dirent *found; (found = directory_next(directory));) {
		const char *file = text_copy(found->d_name);

		if (entry_parse(file, &entry))
			list_add(entries, entry);
		else if (strchr(file, ','))
			list_add(&listing->foreign, file);
		else if (strspn(file, "0123456789abcdef") == KEY_LENGTH && file[KEY_LENGTH] == '.')
			list_add(&listing->side_files, file);
	}
	if (entries->count)
		qsort(entries->items, entries->count, sizeof entry, by_key_task_and_time);
	return 0;
}
