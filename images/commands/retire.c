#include "images/commands/retire.h"

#include "images/datasets/catalog_lock.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"

static int mark(const struct catalog_lock *lock, const struct dataset_version *version,
		const char *marker, bool present, struct error *err)
{
	const char *path = path_join(version->version, marker);

	if (present == file_exists(lock->directory, path) ||
	    (present ? file_write(lock->directory, path, "", 0, 0644)
		     : unlinkat(lock->directory, path, 0)) == 0)
		return 0;
	return fail_errno(err, "change %s/%s", lock->root,
			  catalog_directory(version->name, version->version));
}

/* A job holds a read lock on the record of each version that its --dataset names. */
static bool is_named_by_a_job(const struct catalog_lock *lock,
			      const struct dataset_version *version)
{
	auto_close int fd = openat(lock->directory, path_join(version->version, VERSION_RECORD),
				   O_RDONLY | O_CLOEXEC);
	struct flock query = { .l_type = F_WRLCK };

	return fd >= 0 && fcntl(fd, F_OFD_GETLK, &query) == 0 && query.l_type != F_UNLCK;
}

/* The record stays, so that the version's name is never used for other data. */
static int delete_data(struct catalog_lock *lock, const struct dataset_version *version, bool force,
		       struct error *err)
{
	const char *data = catalog_data(version->name, version->version, FORM_TREE);
	struct stat status;

	if (!version->retired)
		return fail(err, "it is not retired; retire it first, and delete it when the jobs "
				 "that use it have ended");
	if (!force && is_named_by_a_job(lock, version))
		return fail(err, "a running job has named it with --dataset; delete it when that "
				 "has ended, or give --force, which fails the job");
	if (catalog_refresh(lock, err) < 0)
		return -1;

	const char *elsewhere = path_link(lock->root_fd, data);

	if (fstatat(lock->root_fd, data, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    status.st_uid != geteuid() && geteuid())
		return fail(err, "its files are uid %u's; have %s delete it", status.st_uid,
			    version->publisher);
	if (mark(lock, version, VERSION_DELETED, true, err) < 0)
		return -1;
	if (tree_remove(lock->root_fd, data) < 0) {
		error_set_errno(err, "remove %s/%s", lock->root, data);
		return fail_advice(err, "repeat the command once no process uses it");
	}
	if (elsewhere)
		say("it was adopted through a link, so its files are still in %s", elsewhere);
	return 0;
}

static int check_movable(const struct catalog_lock *lock, const struct dataset_version *version,
			 struct error *err)
{
	struct stat status;

	if (version->form == FORM_IN_PLACE &&
	    fstatat(lock->root_fd, version->name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    status.st_dev != lock->owner.st_dev)
		return fail(err, "it is a mount point, which berth cannot move out of sight; "
				 "unmount it, and retire it then");
	return 0;
}

static int change(const struct image_request *request, struct catalog_lock *lock,
		  const char *wanted, struct error *err)
{
	const struct dataset_version *version = catalog_find(&lock->versions, wanted, err);

	if (!version)
		return -1;
	if (request->restore && version->deleted)
		return fail(err, "its data has been deleted; publish it again as another version");
	if (request->delete_data
		    ? delete_data(lock, version, request->force, err) < 0
		    : check_movable(lock, version, err) < 0 ||
			      mark(lock, version, VERSION_RETIRED, !request->restore, err) < 0)
		return -1;
	if (catalog_refresh(lock, err) < 0)
		return -1;

	const struct dataset_version *newest = catalog_newest(&lock->versions);
	const char *done = request->delete_data ? "deleted"
			   : request->restore	? "restored"
						: "retired";

	if (request->json)
		json_print(json_permanent(json_pack("{ss ss ss ss?}", "name", version->name,
						    "version", version->version, "result", done,
						    "newest", newest ? newest->version : NULL)));
	say("%s %s@%s; new jobs get %s", done, version->name, version->version,
	    newest ? format("version %s", newest->version) : "none");
	return 0;
}

int command_retire(const struct image_request *request, struct store *store, struct error *err)
{
	const char *path = request->images.items[0], *name, *version;
	scoped(catalog_lock_release) struct catalog_lock lock = CATALOG_LOCK_NONE;

	(void)store;
	if (catalog_parse_word(path_name(path), &name, &version, err) < 0 ||
	    catalog_lock_acquire(path_parent(path), name, &lock, err) < 0 ||
	    change(request, &lock, version ? version : "", err) < 0)
		return fail_within(err, "retire %s", path_name(path));
	return 0;
}
