#include "launcher/image/gate.h"

#include "images/index/origin.h"
#include "images/index/verdicts.h"
#include "launcher/image/helper.h"
#include "runtime/base/text.h"

/* what is the subject itself if that is a digest, and otherwise the file's path. */
static int check_signature(const struct image_request *wanted, const char *subject,
			   const char *what, struct error *err)
{
	struct image_request asked = *wanted;
	struct bytes answer;

	if (verdict_find(wanted, subject))
		return 0;
	asked.images = words_of(wanted->images.items[0]);
	list_add(&asked.images, what);
	return image_helper_ask("admit", &asked, &answer, err);
}

static int refuse(const struct image_request *wanted, const char *reason, struct error *err)
{
	error_set(err, "%s", reason);
	return policy_refuse_unsigned(&wanted->policy, err);
}

/* The name's key holds the file's stamp, and decides which of the cache's trees is the file's. */
static bool is_as_named(const struct image_name *name, int fd, struct stat *status)
{
	return (fd < 0 ? stat(name->path, status) : fstat(fd, status)) == 0 &&
	       after(name->key, format("file:%s:", file_stamp(status)));
}

static int check_name(const struct image_request *wanted, const struct image_name *name,
		      struct error *err)
{
	struct image_record local;
	struct stat status;

	if (policy_check_origin(&wanted->policy, name, err) < 0 &&
	    !lookup_local_name(wanted, name, &local))
		return -1;
	if (!wanted->policy.signature_file || (!name->path && name->kind != IMAGE_DAEMON))
		return 0;
	if (name->kind != IMAGE_FILE)
		return refuse(wanted, UNSIGNABLE, err);
	if (!is_as_named(name, -1, &status))
		return refuse(wanted, CHANGED_MEANWHILE, err);
	return check_signature(wanted, verdict_subject_of_file(&status), name->path, err);
}

int gate_check_name(const struct image_request *wanted, const struct image_name *name,
		    struct error *err)
{
	return check_name(wanted, name, err) < 0 ? fail_within(err, "image %s", name->text) : 0;
}

static int check_image(const struct image_request *wanted, const struct image_name *name,
		       const struct image_record *record, const struct image *file,
		       struct error *err)
{
	struct stat status, now;

	if (origin_check_stored(wanted, name, record, err) < 0)
		return -1;
	if (!wanted->policy.signature_file)
		return 0;
	if (name->path)
		return is_as_named(name, file && file->place == PLACE_FILE ? file->fd : -1, &status)
			       ? 0
			       : refuse(wanted, CHANGED_MEANWHILE, err);
	if (!file)
		return record->digest
			       ? check_signature(wanted, record->digest, record->digest, err)
			       : refuse(wanted, "its digest is not known; run berth pull first",
					err);
	if (fstat(file->fd, &status) < 0)
		return fail_errno(err, "read %s", file->path);
	if (verdict_find(wanted, verdict_subject_of_file(&status)))
		return 0;
	/* berth-image opens the path again, which must lead to the file that is open here. */
	if (check_signature(wanted, verdict_subject_of_file(&status), file->path, err) < 0)
		return -1;
	return stat(file->path, &now) == 0 && equal(file_stamp(&status), file_stamp(&now))
		       ? 0
		       : refuse(wanted, CHANGED_MEANWHILE, err);
}

int gate_check_image(const struct image_request *wanted, const struct image_name *name,
		     const struct image_record *record, const struct image *file, struct error *err)
{
	return check_image(wanted, name, record, file, err) < 0
		       ? fail_within(err, "image %s", name->text)
		       : 0;
}
