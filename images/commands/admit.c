#include "images/commands/admit.h"

#include "images/commands/signer.h"
#include "images/index/digest_hex.h"
#include "images/index/lookup.h"
#include "images/index/verdicts.h"
#include "images/io/progress.h"
#include "images/sif/write.h"
#include "images/sources/signatures.h"
#include "images/store/import_lock.h"
#include "runtime/base/clock.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

struct admission {
	const struct image_request *request;
	const struct store *store;
	const struct image_name *name;
	struct keys keys;
};

static const char *from_origin(const struct admission *self, const char *digest, struct error *err)
{
	const char *known = verdict_find(self->request, digest);
	const struct key *key = known ? NULL
				      : signer_at_origin(self->request, self->store, self->name,
							 digest, &self->keys, err);

	if (key)
		verdict_remember(self->request, digest, key->path);
	return key ? key->path : known;
}

/* If path is a library's SIF, reads its record. */
static bool is_in_library(const struct image_request *request, const char *path,
			  struct image_record *record)
{
	const char *digest = library_file_digest(path);
	const char *library = digest ? lookup_library(request, digest, record) : NULL;
	const char *stored = library ? path_real(library_sif_path(library, digest)) : NULL;

	return stored && path_real(path) && equal(stored, path_real(path));
}

/* The signature is on the image that the SIF was made from, so the SIF must be unchanged. */
static const char *by_library(const struct admission *self, int fd, const char *path,
			      const struct image_record *record, struct error *err)
{
	const char *key = from_origin(self, record->digest, err);

	if (!key)
		return NULL;
	progress_start(format("verifying %s", path), record->file_size, false);

	int result = sif_check_file(path, record->file_digest, err);

	progress_stop();
	if (result == 0 && !record->file_digest && sif_has_additions(fd))
		result = fail(err, "something was added to it after berth wrote it");
	return result == 0 ? key : (error_append(err, "remove it, and pull it again"), NULL);
}

static const char *find_signer(const struct admission *self, int fd, const char *path,
			       struct error *err)
{
	struct image_record record;
	struct error ignored;
	struct sif sif;

	if (sif_read(fd, &sif, err) < 0)
		return NULL;
	if (sif.is_delta)
		return error_set(err, BUILT_UNSIGNED), NULL;

	const struct key *key = file_signer(fd, path, &self->keys, err);

	if (key || !sif.is_sif)
		return key ? key->path : NULL;
	if (is_in_library(self->request, path, &record))
		return by_library(self, fd, path, &record,
				  signer_has_origin(self->request, self->name, record.digest)
					  ? err
					  : &ignored);
	key = signer_of_pulled_file(self->request, fd, &self->keys, err);
	return key ? key->path : NULL;
}

/* Some file systems keep whole seconds, so there a change in this second would not show. */
static bool may_change_unseen(const struct stat *status)
{
	return !status->st_ctim.tv_nsec && clock_unix() < (double)status->st_ctim.tv_sec + 2;
}

static const char *check_file(const struct admission *self, const char *path, struct error *err)
{
	auto_close int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return error_set_errno(err, "open %s", path), NULL;
	if (!S_ISREG(status.st_mode))
		return error_set(err, UNSIGNABLE), NULL;

	const char *subject = verdict_subject_of_file(&status);
	bool is_settled = !may_change_unseen(&status);
	/* Of many ranks that start at once, one reads the file. */
	scoped(import_lock_release) struct import_lock lock = import_lock_acquire(
		self->store->cache.fd, subject, path, self->request->stall_seconds);
	const char *key = verdict_find(self->request, subject);

	if (!key && !(key = find_signer(self, fd, path, err)))
		return NULL;
	if (stat(path, &status) < 0 || !equal(subject, verdict_subject_of_file(&status)))
		return error_set(err, CHANGED_MEANWHILE), NULL;
	if (is_settled)
		verdict_remember(self->request, subject, key);
	return key;
}

static const char *check_digest(const struct admission *self, const char *digest, struct error *err)
{
	struct image_record record;
	const char *key = verdict_find(self->request, digest);
	const char *library = key ? NULL : lookup_library(self->request, digest, &record);

	if (!library)
		return key ? key : from_origin(self, digest, err);
	if ((key = check_file(self, library_sif_path(library, digest), err)))
		verdict_remember(self->request, digest, key);
	return key;
}

const char *admit_stored(const struct image_request *request, const struct store *store,
			 const struct image_name *name, const char *subject, struct error *err)
{
	struct admission self = { request, store, name, { 0 } };
	const char *key = NULL;

	if (keys_load_public(&request->policy.trusted_keys, &self.keys, err) == 0)
		key = (digest_hex(subject) ? check_digest : check_file)(&self, subject, err);
	if (!key)
		policy_refuse_unsigned(&request->policy, err);
	return key;
}

int command_admit(const struct image_request *request, struct store *store, struct error *err)
{
	struct image_name name;

	if (image_name_parse(request->images.items[0], request->default_registry, request->platform,
			     &name, err) < 0)
		return -1;
	return admit_stored(request, store, &name, request->images.items[1], err) ? 0 : -1;
}
