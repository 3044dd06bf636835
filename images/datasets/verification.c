#include "images/datasets/verification.h"

#include "images/datasets/last_version.h"
#include "images/datasets/scan_directory.h"
#include "images/io/workers.h"
#include "images/sources/slices.h"
#include "runtime/base/cpus.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

const char *const fault_names[FAULTS] = { "changed", "missing", "added", "unreadable" };

static void add_fault(struct verification *self, enum fault fault, const char *path)
{
	pthread_mutex_lock(&self->lock);
	list_add(&self->faults[fault], text_copy(path));
	pthread_mutex_unlock(&self->lock);
}

/* May be called from any thread. A fault is recorded, and the verification goes on. */
static int check_entry(struct entry_sink *sink, struct layer_entry *entry, struct stream *contents,
		       struct error *err)
{
	struct verification *self = (struct verification *)sink;
	struct path_info *recorded = path_table_find(&self->recorded, path_key(entry->path, 0));
	enum entry_kind kind = entry->attributes.kind;
	const struct path_info *linked =
		kind == ENTRY_HARD_LINK
			? path_table_find(&self->recorded, path_key(entry->target, 0))
			: NULL;
	struct sum sum = linked ? linked->sum : (struct sum){ 0 };

	if (!recorded) {
		if (kind != ENTRY_DIRECTORY)
			add_fault(self, ADDED, entry->path);
		return 0;
	}
	recorded->seen = true;
	if (kind == ENTRY_SYMLINK)
		sum = sum_of_bytes(entry->target, strlen(entry->target));
	if (contents && sum_of_stream(contents, &sum, err) < 0)
		add_fault(self, UNREADABLE, entry->path);
	else if (recorded->kind != (linked ? ENTRY_FILE : kind) ||
		 memcmp(&sum, &recorded->sum, sizeof sum) != 0)
		add_fault(self, CHANGED, entry->path);
	return 0;
}

static int check_file(void *context, struct item *item, struct error *err)
{
	return check_entry(context, &item->entry, item->contents, err);
}

static int check_non_file(void *context, struct item *item, struct error *err)
{
	return item->contents ? 0 : check_entry(context, &item->entry, NULL, err);
}

static int report_unlistable(void *context, struct item *item, struct error *err)
{
	struct verification *self = context;

	(void)err;
	add_fault(self, UNREADABLE, item->entry.path);
	list_add(&self->unlistable, text_copy(item->entry.path));
	return 0;
}

static int check_slice(void *context, size_t index, struct error *err)
{
	struct verification *self = context;

	return self->slices.items[index].read(&self->slices.items[index], &self->sink, err);
}

static void report_if_missing(void *context, const struct sums_line *line)
{
	struct verification *self = context;
	const struct path_info *recorded =
		path_table_find(&self->recorded, path_key(line->path, 0));

	if (!recorded || recorded->seen)
		return;
	list_each (directory, &self->unlistable)
		if (path_below(line->path, *directory))
			return;
	add_fault(self, MISSING, line->path);
}

int verification_begin(struct verification *self, const struct dataset_version *version,
		       struct error *err)
{
	*self = (struct verification){ .sink.take = check_entry,
				       .version = version,
				       .lock = PTHREAD_MUTEX_INITIALIZER };
	return version->deleted ? fail(err, "its data has been deleted")
				: last_version_read(version, &self->recorded, err);
}

int verification_read_directory(struct verification *self, int directory, struct error *err)
{
	return scan_directory(directory,
			      &(struct item_handlers){ check_non_file, check_file, NULL, self,
						       report_unlistable },
			      err);
}

int verification_read_pack(struct verification *self, struct squashfs *pack, struct error *err)
{
	self->slices = squashfs_slices(pack, "pack");
	return workers_run(self->slices.count, cpus_count(), check_slice, self, err);
}

int verification_finish(struct verification *self, struct error *err)
{
	int result = sums_read(catalog_manifest(self->version), report_if_missing, self, err);

	array_each (faults, self->faults)
		words_sort(faults);
	return result;
}

int verification_require_intact(struct verification *self, struct error *err)
{
	if (verification_finish(self, err) < 0)
		return -1;
	for (enum fault fault = 0; fault < FAULTS; fault++) {
		if (!self->faults[fault].count)
			continue;
		error_set(err,
			  "it differs from its manifest (%s: %.200s); see berth dataset verify "
			  "%s@%s, "
			  "and use another version or have it published again",
			  fault_names[fault], self->faults[fault].items[0], self->version->name,
			  self->version->version);
		err->kind = ERROR_DAMAGED;
		return -1;
	}
	return 0;
}

void verification_free(struct verification *self)
{
	path_table_free(&self->recorded);
}
