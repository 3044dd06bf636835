#include "images/commands/pull.h"

#include "images/commands/admit.h"
#include "images/commands/selection.h"

#include "images/index/origin.h"
#include "images/index/output.h"
#include "images/index/verdicts.h"
#include "images/io/digest.h"
#include "images/io/progress.h"
#include "images/sif/part_name.h"
#include "images/sif/write.h"
#include "images/sources/open.h"
#include "images/store/atomic_file.h"
#include "images/store/import_lock.h"
#include "images/store/library_parts.h"
#include "images/store/stored_source.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/sharing.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

struct pull {
	const struct image_request *request;
	struct store *store;
	struct image_name name;
	const char *library; /* NULL with -o */
	struct source source;
	const char *path; /* the SIF's path, once it exists */
	bool was_there;
	/* The library's SIF that was verified last. is_intact holds the result. */
	const char *checked;
	bool is_intact;
};

static int copy_file(const char *path, int fd, struct error *err)
{
	auto_close int from = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (from < 0 || fstat(from, &status) < 0)
		return fail_errno(err, "open %s", path);
	progress_start(format("copying %s", path), (uint64_t)status.st_size, false);

	auto_stream struct stream *stream =
		stream_with_progress(stream_from_file(from, 0, (uint64_t)status.st_size));
	int result = stream_write_to(stream, fd, err);

	progress_stop();
	return result;
}

static bool is_intact(struct pull *self, const char *path, const struct image_record *record)
{
	struct error err;

	if (self->checked && equal(self->checked, path))
		return self->is_intact;
	progress_start(format("verifying %s", path), record->file_size, false);
	self->checked = path;
	self->is_intact = sif_check_file(path, record->file_digest, &err) == 0;
	progress_stop();
	if (!self->is_intact)
		say("%s is not used: %s", path, err.text);
	return self->is_intact;
}

/* Returns the path of a library's SIF with this digest, or NULL if it is missing or damaged. */
static const char *stored_sif(struct pull *self, const char *digest, struct image_record *record)
{
	const char *library = digest ? lookup_library(self->request, digest, record) : NULL;
	const char *path = library ? library_sif_path(library, digest) : NULL;
	struct stat status;

	/* A delta is not a whole image, so it must never be copied. */
	if (!path || record->build || stat(path, &status) < 0 ||
	    (uint64_t)status.st_size < record->file_size)
		return NULL;
	/* A SIF that was converted without the image's config is converted again. */
	if (self->source.has_config && !record->config && !self->request->only_pins)
		return NULL;
	return self->request->only_pins || is_intact(self, path, record) ? path : NULL;
}

/* Applies the policy to an image from a server for which nothing was downloaded. */
static int admit_without_download(struct pull *self, const char *digest, struct error *err)
{
	if (!self->request->policy.signature_file || self->name.path || self->source.signer)
		return 0;
	self->source.signer = admit_stored(self->request, self->store, &self->name, digest, err);
	return self->source.signer ? 0 : -1;
}

static int fill(struct pull *self, int fd, struct error *err)
{
	struct source *source = &self->source;
	struct image_record stored;
	const char *path = stored_sif(self, source->record.digest, &stored);

	if (path) {
		source->record = stored;
		return admit_without_download(self, stored.digest, err) < 0
			       ? -1
			       : copy_file(path, fd, err);
	}
	if (!source->open_download)
		return stored_source_write_sif(self->store, source, fd, err);
	if (source_download(self->request, source, fd, err) < 0)
		return -1;
	if (source->sif.checksum_offset && sif_check(fd, &source->sif, err) < 0)
		return fail_advice(err, "get a good copy, or build it again");
	return 0;
}

/* A SIF that berth makes holds no signature, so the verdict on its image passes to its digest. */
static int pass_verdict_on(const struct pull *self, int fd, struct error *err)
{
	const char *digest;

	if (self->library || !self->source.signer)
		return 0;
	if (digest_of_file(fd, &digest, err) < 0)
		return -1;
	if (self->request->library.count)
		share_directories(self->request->library.items[0], self->request->library.items[0]);
	verdict_remember(self->request, digest, self->source.signer);
	return 0;
}

static int write_sif(struct pull *self, const char *directory, struct error *err)
{
	struct image_record *record = &self->source.record;
	scoped(atomic_file_discard) struct atomic_file output = { .fd = -1 };

	if (atomic_file_create(directory, &output, err) < 0 || fill(self, output.fd, err) < 0 ||
	    pass_verdict_on(self, output.fd, err) < 0)
		return -1;
	if (!record->digest) {
		if (digest_of_file(output.fd, &record->file_digest, err) < 0)
			return -1;
		record->digest = record->file_digest;
	}
	atomic_file_make_executable(&output);
	if (self->library)
		share_like(self->library, output.path);
	self->path = self->library ? library_sif_path(self->library, record->digest)
				   : self->request->output;
	return atomic_file_commit(&output, self->path, true, err);
}

static int pull_to_file(struct pull *self, struct error *err)
{
	return write_sif(self, path_parent(self->request->output), err);
}

/* An allowed registry has the same image, so it may now run by its digest and its path too. */
static int replace_refused_origin(struct pull *self, struct error *err)
{
	struct image_record *record = &self->source.record;
	struct error ignored;

	if (!image_is_remote(&self->name) ||
	    origin_check_record(&self->request->policy, record, &ignored) == 0)
		return 0;
	record->reference = self->name.text;
	return atomic_file_write_record(
		self->library, library_record_path(self->library, record->digest), record, err);
}

/* Writes the SIF, then its record, then the name, so that a reader never finds a partial image. */
static int pull_to_library(struct pull *self, struct error *err)
{
	struct image_record *record = &self->source.record, stored;
	const struct image_name *name = &self->name;

	if (self->source.sif.is_sif && !self->source.sif.is_delta &&
	    source_identify(&self->source, err) < 0)
		return -1;
	self->path = stored_sif(self, record->digest, &stored);
	self->was_there = self->path && path_below(self->path, self->library);
	if (self->was_there) {
		*record = stored;
	} else {
		if (write_sif(self, path_join(self->library, "images"), err) < 0)
			return -1;
		record->layers = (struct words){ 0 };
		if (atomic_file_write_record(self->library,
					     library_record_path(self->library, record->digest),
					     record, err) < 0) {
			unlink(self->path);
			return -1;
		}
	}
	if (replace_refused_origin(self, err) < 0)
		return -1;
	if (!(self->was_there && self->request->only_pins) &&
	    library_parts_mend(self->library, self->path, record->file_digest, err) < 0)
		return -1;
	/* A local file's key changes with the file and the node, so use its path instead. */
	record->key = image_is_remote(name) ? name->key
					    : format("%s %s", name->text,
						     record->platform ? record->platform : "any");
	record->reference = name->text;
	return atomic_file_write_record(
		self->library, path_join(self->library, record_path(record->key)), record, err);
}

/* Returns 1 if a library has a usable image under this name, so that no registry is needed. */
static int use_stored(struct pull *self, struct error *err)
{
	struct image_record named, stored;

	if (!lookup_record(self->request, &self->store->cache, &self->name, &named) ||
	    !(self->path = stored_sif(self, named.digest, &stored)))
		return 0;
	self->source.record = stored;
	self->was_there = self->library;
	return self->library || pull_to_file(self, err) == 0 ? 1 : -1;
}

static int check_local(const char *library, const struct image_record *record, struct error *err)
{
	struct words parts = json_words_at(record->build, "parts");
	const char *path = library_sif_path(library, record->digest);
	int result = sif_check_file(path, record->file_digest, err);

	list_each (name, &parts)
		if (result == 0)
			result = part_check_file(path = library_part_path(library, *name), *name,
						 err);
	if (result == 0)
		return 0;
	error_prepend(err, "%s", path);
	return record->build ? fail_advice(err, MEND_DERIVED)
			     : fail_advice(err, "pull it again as %s", record->reference);
}

/* No registry has an image that was built here, or knows a name that was given here. */
static int use_local(struct pull *self, const char *library, const struct image_record *record,
		     struct error *err)
{
	const struct image_request *request = self->request;

	if (!self->library)
		return stored_source_open(request, self->store, &self->name, &self->source, err) < 0
			       ? -1
			       : pull_to_file(self, err);
	self->source.record = *record;
	self->path = library_sif_path(library, record->digest);
	self->was_there = true;
	if (request->only_pins)
		return 0;
	if (self->name.tag)
		say("%s was built or tagged here, so no registry is asked; to pull that name, run "
		    "berth image remove first",
		    self->name.text);
	return check_local(library, record, err);
}

/* Returns the library that has the image, if it is derived or its name is local. */
static const char *find_local(const struct pull *self, struct image_record *record)
{
	const struct image_request *request = self->request;
	bool is_local_name = lookup_local_name(request, &self->name, record);
	const char *digest = is_local_name ? record->digest : self->name.digest;

	if (self->name.path && stored_source_find_derived(&self->source, record))
		digest = record->digest;

	const char *library = digest ? lookup_library(request, digest, record) : NULL;

	return library && (is_local_name || record->build) ? library : NULL;
}

static int pull_opened(struct pull *self, struct error *err)
{
	struct image_record record;
	const char *library = self->library ? find_local(self, &record) : NULL;

	if (library)
		return use_local(self, library, &record, err);
	return self->library ? pull_to_library(self, err) : pull_to_file(self, err);
}

static int check_stored_origin(const struct pull *self, struct error *err)
{
	struct image_record named = { 0 };

	return self->name.path || lookup_record(self->request, &self->store->cache, &self->name,
						&named)
		       ? origin_check_stored(self->request, &self->name, &named, err)
		       : 0;
}

static int pull(struct pull *self, struct error *err)
{
	const struct image_request *request = self->request;
	struct image_record record;
	struct error ignored;
	const char *library = find_local(self, &record);

	if (library)
		return use_local(self, library, &record, err);
	if (lookup_check_not_local(request, &self->name, err) < 0 ||
	    policy_check_origin(&request->policy, &self->name, err) < 0 ||
	    (!image_is_remote(&self->name) && check_stored_origin(self, err) < 0))
		return -1;

	int result = self->name.digest ? use_stored(self, err) : 0;

	if (result)
		return result;
	if (source_open(request, &self->name, self->store->staging.fd, &self->source, err) == 0)
		return pull_opened(self, err);
	if (err->number != EHOSTUNREACH || use_stored(self, &ignored) <= 0)
		return store_explain_failure(self->store, err);
	say("%s cannot be reached to ask for a newer %s, so the library's stands",
	    self->name.registry, self->name.text);
	return 0;
}

/* Offline nodes cannot ask the registry for the signature, so the library gets the verdicts. */
static int store_verdicts(struct pull *self, struct error *err)
{
	const struct image_request *request = self->request;
	const char *digest = self->source.record.digest;
	struct image_record local;

	if (!self->library || !request->policy.signature_file || !image_is_remote(&self->name) ||
	    lookup_local_name(request, &self->name, &local))
		return 0;

	const char *key = admit_stored(request, self->store, &self->name, self->path, err);

	if (!key)
		return -1;
	return verdict_remember(request, digest, key) < 0
		       ? fail_errno(err, "write to %s/" VERDICTS, self->library)
		       : 0;
}

static int explain_failure(const struct pull *self, struct error *err)
{
	bool is_full = error_is_out_of_room(err);

	if (is_full && self->library)
		return fail_advice(
			err,
			"the file system or quota of the library, %s, is full: make room "
			"with berth image remove, or move it with BERTH_LIBRARY",
			self->library);
	if (is_full)
		return fail_advice(
			err, "the file system or quota of %s is full: choose another place with -o",
			path_parent(self->request->output));
	return -1;
}

static int open_library(const char *library, struct error *err)
{
	const char *images = path_join(library, "images");

	if (share_directories(library, images) == 0 && access(images, W_OK) == 0)
		return open(library, O_LIST);
	error_set_errno(err, "write to the library %s", library);
	return fail_advice(err,
			   "put a directory of your own first in BERTH_LIBRARY, or use -o FILE");
}

static void print_result(const struct pull *self)
{
	const struct image_record *record = &self->source.record;

	if (self->request->json)
		json_print(json_permanent(
			json_pack("{so ss so sI}", "reference", json_from_text(self->name.text),
				  "digest", record->digest, "path", json_from_text(self->path),
				  "size_bytes", (json_int_t)record->file_size)));
	say("%s is %sin %s (%s)", self->name.text, self->was_there ? "already " : "", self->path,
	    human_size(record->file_size).text);
}

static int run(struct pull *self, struct error *err)
{
	const struct image_request *request = self->request;

	if (selection_parse(request, self->store, request->images.items[0], &self->name, err) < 0)
		return -1;
	if (!request->output && !request->library.count)
		return fail(err, "there is no library, as there is no home; set BERTH_LIBRARY, or "
				 "use -o FILE");
	if (request->output && output_check_replaceable(request->output, request->force, err) < 0)
		return -1;
	self->library = request->output ? NULL : request->library.items[0];

	auto_close int library = self->library ? open_library(self->library, err) : -1;

	if (self->library && library < 0)
		return -1;

	/* With -o there is no library, so there is nothing to wait for and no lock is taken. */
	scoped(import_lock_release) struct import_lock lock = import_lock_acquire(
		library, self->name.key, self->name.text, request->stall_seconds);

	if (lock.fd >= 0)
		share_like(self->library, path_join(self->library, lock.path));
	if (pull(self, err) < 0 || store_verdicts(self, err) < 0) {
		/* berth build comes here too. */
		if (request->output)
			error_prepend(err, "make %s from %s", request->output, self->name.text);
		else
			error_prepend(err, "pull %s", self->name.text);
		return explain_failure(self, err);
	}
	return 0;
}

static struct pull *pull_new(const struct image_request *request, struct store *store)
{
	struct pull *self = allocate_permanent(sizeof *self);

	*self = (struct pull){ .request = request, .store = store };
	return self;
}

int pull_into_library(const struct image_request *request, struct store *store, const char **digest,
		      struct error *err)
{
	struct pull *self = pull_new(request, store);
	int result = run(self, err);

	*digest = self->source.record.digest;
	return result;
}

int command_pull(const struct image_request *request, struct store *store, struct error *err)
{
	struct pull *self = pull_new(request, store);

	if (run(self, err) < 0)
		return -1;
	print_result(self);
	return 0;
}
