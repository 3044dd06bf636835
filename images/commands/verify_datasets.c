#include "images/commands/verify_datasets.h"

#include <pthread.h>

#include "images/datasets/last_version.h"
#include "images/datasets/scan_directory.h"
#include "images/index/catalog.h"
#include "images/io/progress.h"
#include "images/io/workers.h"
#include "images/sources/slices.h"
#include "runtime/base/cpus.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

enum fault { CHANGED, MISSING, ADDED, UNREADABLE, FAULTS };
static const char *const fault_names[FAULTS] = { "changed", "missing", "added", "unreadable" };

struct verification {
	struct entry_sink sink;
	struct path_table recorded;
	struct layers slices;
	pthread_mutex_t lock;
	struct words faults[FAULTS];
	/* Directories that cannot be listed. Their files are not reported as missing. */
	struct words unlistable;
};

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

static int read_data(struct verification *self, const struct dataset_version *version,
		     struct error *err)
{
	const char *path = path_join(version->root,
				     catalog_data(version->name, version->version, version->form));

	if (version->form == FORM_PACKED)
		path = path_join(path, VERSION_PACK);

	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return errno == ENOENT ? 0 : fail_errno(err, "open %s", path);
	if (version->form != FORM_PACKED)
		return scan_directory(fd,
				      &(struct item_handlers){ check_non_file, check_file, NULL,
							       self, report_unlistable },
				      err);

	struct squashfs *pack = squashfs_open(fd, 0, err);

	if (!pack)
		return fail_within(err, "%s", path);
	self->slices = squashfs_slices(pack, "pack");
	return workers_run(self->slices.count, cpus_count(), check_slice, self, err);
}

static int check_version(struct verification *self, const struct dataset_version *version,
			 struct error *err)
{
	const char *manifest = format("%s/%s/" VERSION_MANIFEST, version->root,
				      catalog_directory(version->name, version->version));

	if (version->deleted)
		return fail(err, "its data has been deleted");
	if (last_version_read(version, &self->recorded, err) < 0)
		return -1;
	progress_start(format("verifying %s@%s", version->name, version->version), version->bytes,
		       false);

	int result = read_data(self, version, err);

	progress_stop();
	return result < 0 ? -1 : sums_read(manifest, report_if_missing, self, err);
}

/* path is ROOT/NAME@VERSION. Returns whether the version is intact. all is NULL without --json. */
static bool verify(const char *path, json_t *all)
{
	struct verification self = { .sink.take = check_entry, .lock = PTHREAD_MUTEX_INITIALIZER };
	const char *label = path_name(path), *name = NULL, *wanted = NULL;
	const struct dataset_version *version;
	struct dataset_versions versions;
	struct error err;
	bool read = catalog_parse_word(label, &name, &wanted, &err) == 0 &&
		    catalog_versions(path_parent(path), name, &versions, &err) == 0 &&
		    (version = catalog_find(&versions, wanted ? wanted : "", &err)) &&
		    check_version(&self, version, &err) == 0;
	bool intact = read;
	size_t files = self.recorded.count;
	json_t *verdict = json_permanent(json_pack("{so so so}", "name", json_from_text(name),
						   "version", json_from_text(wanted), "error",
						   json_from_text(read ? NULL : err.text)));

	path_table_free(&self.recorded);
	for (enum fault fault = 0; fault < FAULTS; fault++) {
		words_sort(&self.faults[fault]);
		intact &= !self.faults[fault].count;
		json_object_set_new(verdict, fault_names[fault],
				    json_from_words(&self.faults[fault]));
		list_each (file, &self.faults[fault])
			if (!all)
				printf("%s: %s: %s\n", label, fault_names[fault],
				       text_printable(*file));
	}
	json_object_set_new(verdict, "whole", json_boolean(intact));
	if (all)
		json_array_append(all, verdict);
	else if (!read)
		printf("%s: not verified: %s\n", label, text_printable(err.text));
	else if (intact)
		printf("%s: ok: %s, as in the manifest\n", label, human_count(files, "file").text);
	return intact;
}

int command_verify_datasets(const struct image_request *request, struct store *store,
			    struct error *err)
{
	json_t *all = request->json ? json_permanent(json_array()) : NULL;
	size_t failed = 0;

	(void)store;
	list_each (path, &request->images)
		failed += !verify(*path, all);
	if (all)
		json_print(all);
	return failed ? fail(err,
			     "%zu of %zu did not pass; retire such a version, and publish a good "
			     "copy",
			     failed, request->images.count)
		      : 0;
}
