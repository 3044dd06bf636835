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

struct audit {
	struct entry_sink sink;
	struct ledger recorded;
	struct layers slices;
	pthread_mutex_t lock;
	struct words faults[FAULTS];
	/* Directories that cannot be listed. Their files are not reported as missing. */
	struct words closed;
};

static void blame(struct audit *self, enum fault fault, const char *path)
{
	pthread_mutex_lock(&self->lock);
	list_add(&self->faults[fault], text_copy(path));
	pthread_mutex_unlock(&self->lock);
}

/* May be called from any thread. A fault is recorded, and the verification goes on. */
static int judge(struct entry_sink *sink, struct layer_entry *entry, struct stream *contents,
		 struct error *err)
{
	struct audit *self = (struct audit *)sink;
	struct ledger_entry *recorded = ledger_find(&self->recorded, ledger_key(entry->path, 0));
	enum entry_kind kind = entry->attributes.kind;
	const struct ledger_entry *linked =
		kind == ENTRY_HARD_LINK ? ledger_find(&self->recorded, ledger_key(entry->target, 0))
					: NULL;
	struct sum sum = linked ? linked->sum : (struct sum){ 0 };

	if (!recorded) {
		if (kind != ENTRY_DIRECTORY)
			blame(self, ADDED, entry->path);
		return 0;
	}
	recorded->seen = true;
	if (kind == ENTRY_SYMLINK)
		sum = sum_of_bytes(entry->target, strlen(entry->target));
	if (contents && sum_of_stream(contents, &sum, err) < 0)
		blame(self, UNREADABLE, entry->path);
	else if (recorded->kind != (linked ? ENTRY_FILE : kind) ||
		 memcmp(&sum, &recorded->sum, sizeof sum) != 0)
		blame(self, CHANGED, entry->path);
	return 0;
}

static int judge_file(void *audit, struct item *item, struct error *err)
{
	return judge(audit, &item->entry, item->contents, err);
}

static int judge_other(void *audit, struct item *item, struct error *err)
{
	return item->contents ? 0 : judge(audit, &item->entry, NULL, err);
}

static int judge_closed(void *context, struct item *item, struct error *err)
{
	struct audit *self = context;

	(void)err;
	blame(self, UNREADABLE, item->entry.path);
	list_add(&self->closed, text_copy(item->entry.path));
	return 0;
}

static int judge_slice(void *context, size_t index, struct error *err)
{
	struct audit *self = context;

	return self->slices.items[index].read(&self->slices.items[index], &self->sink, err);
}

static void note_missing(void *context, const struct sums_line *line)
{
	struct audit *self = context;
	const struct ledger_entry *recorded =
		ledger_find(&self->recorded, ledger_key(line->path, 0));

	if (!recorded || recorded->seen)
		return;
	list_each (directory, &self->closed)
		if (path_below(line->path, *directory))
			return;
	blame(self, MISSING, line->path);
}

static int read_data(struct audit *self, const struct dataset_version *version, struct error *err)
{
	const char *path = path_join(version->root,
				     catalog_data(version->name, version->version, version->form));

	if (version->form == FORM_PACKED)
		path = path_join(path, VERSION_PACK);

	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return errno == ENOENT ? 0 : fail_errno(err, "open %s", path);
	if (version->form != FORM_PACKED)
		return intake_directory(
			fd, &(struct receiver){ judge_other, judge_file, NULL, self, judge_closed },
			err);

	struct squashfs *pack = squashfs_open(fd, 0, err);

	if (!pack)
		return fail_within(err, "%s", path);
	self->slices = squashfs_slices(pack, "pack");
	return workers_run(self->slices.count, cpus_count(), judge_slice, self, err);
}

static int audit(struct audit *self, const struct dataset_version *version, struct error *err)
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
	return result < 0 ? -1 : sums_read(manifest, note_missing, self, err);
}

/* path is ROOT/NAME@VERSION. Returns whether the version is intact. all is NULL without --json. */
static bool verify(const char *path, json_t *all)
{
	struct audit self = { .sink.take = judge, .lock = PTHREAD_MUTEX_INITIALIZER };
	const char *label = path_name(path), *name = NULL, *wanted = NULL;
	const struct dataset_version *version;
	struct dataset_versions versions;
	struct error err;
	bool read = catalog_parse_word(label, &name, &wanted, &err) == 0 &&
		    catalog_versions(path_parent(path), name, &versions, &err) == 0 &&
		    (version = catalog_find(&versions, wanted ? wanted : "", &err)) &&
		    audit(&self, version, &err) == 0;
	bool whole = read;
	size_t files = self.recorded.count;
	json_t *verdict = json_permanent(json_pack("{so so so}", "name", json_from_text(name),
						   "version", json_from_text(wanted), "error",
						   json_from_text(read ? NULL : err.text)));

	ledger_free(&self.recorded);
	for (enum fault fault = 0; fault < FAULTS; fault++) {
		words_sort(&self.faults[fault]);
		whole &= !self.faults[fault].count;
		json_object_set_new(verdict, fault_names[fault],
				    json_from_words(&self.faults[fault]));
		list_each (file, &self.faults[fault])
			if (!all)
				printf("%s: %s: %s\n", label, fault_names[fault],
				       text_printable(*file));
	}
	json_object_set_new(verdict, "whole", json_boolean(whole));
	if (all)
		json_array_append(all, verdict);
	else if (!read)
		printf("%s: not verified: %s\n", label, text_printable(err.text));
	else if (whole)
		printf("%s: ok: %s, as in the manifest\n", label, human_count(files, "file").text);
	return whole;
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
