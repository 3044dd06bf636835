#include "images/commands/verify_datasets.h"

#include "images/datasets/verification.h"
#include "images/io/progress.h"
#include "images/squashfs/parts.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

static int read_data(struct verification *self, const struct dataset_version *version,
		     struct error *err)
{
	const char *path = catalog_contents(version);
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return errno == ENOENT ? 0 : fail_errno(err, "open %s", path);
	if (version->form != FORM_PACKED)
		return verification_read_directory(self, fd, err);

	struct squashfs *pack = squashfs_open(fd, 0, err);

	return pack ? verification_read_pack(self, pack, err) : fail_within(err, "%s", path);
}

static int check_version(struct verification *self, const struct dataset_version *version,
			 struct error *err)
{
	if (verification_begin(self, version, err) < 0)
		return -1;
	progress_start(format("verifying %s@%s", version->name, version->version), version->bytes,
		       false);

	int result = read_data(self, version, err);

	progress_stop();
	return result < 0 ? -1 : verification_finish(self, err);
}

/* path is ROOT/NAME@VERSION. Returns whether the version is intact. all is NULL without --json. */
static bool verify(const char *path, json_t *all)
{
	scoped(verification_free) struct verification self = { 0 };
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

	for (enum fault fault = 0; fault < FAULTS; fault++) {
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
