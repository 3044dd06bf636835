#include "launcher/datasets/watch.h"

#include <pthread.h>
#include <stdatomic.h>

#include "runtime/base/clock.h"
#include "runtime/base/new_calls.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

#define TIMEOUT_SECONDS 3
/* Many datasets are checked only if the job ran for at least this long for each of them. */
#define SECONDS_PER_DATASET 0.001
enum { ALWAYS_CHECKED_MAX = 32 };

enum change { UNCHANGED, DELETED, EMPTIED, EMPTY, REPLACED, UNREADABLE };

static const char *const change_names[] = { [DELETED] = "was deleted",
					    [EMPTIED] = "was emptied",
					    [REPLACED] = "was replaced",
					    [UNREADABLE] = "became unreadable" };

/* This is never freed, because its thread may be left waiting for a server. */
struct check {
	struct dataset_watch watch;
	_Atomic enum change changes[];
};

static const char *version_directory(const struct dataset *dataset)
{
	return path_join(dataset->root->real, catalog_directory(dataset->name, dataset->version));
}

/* The lock is held until berth exits. If locking fails, the check after the job still runs. */
static void lock_version(const struct dataset *dataset)
{
	auto_close int fd =
		open(path_join(version_directory(dataset), VERSION_RECORD), O_RDONLY | O_CLOEXEC);

	if (fd >= 0 && fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_RDLCK }) == 0)
		take_fd(&fd);
}

struct dataset_watch dataset_watch_start(const struct datasets *datasets, bool are_named)
{
	struct dataset_watch watch = { .are_named = are_named, .since = clock_unix() };
	size_t locks = 0;

	list_each (dataset, datasets) {
		if (are_named && dataset->version && locks++ < ALWAYS_CHECKED_MAX)
			lock_version(dataset);
		/* Planning has followed the links already, so their servers answer. */
		if (dataset->form != FORM_PACKED &&
		    (dataset->type != DT_LNK || file_exists(AT_FDCWD, dataset_path(dataset))))
			list_add(&watch.datasets, *dataset);
	}
	return watch;
}

/* Returns the node's cached status, which the job saw too. It asks no server and mounts nothing. */
static int look_at(const char *path, int flags, struct cached_status *status)
{
	return stat_cached(AT_FDCWD, path, flags | AT_NO_AUTOMOUNT, status);
}

static double seconds_of(struct file_time time)
{
	return clock_seconds((struct timespec){ time.seconds, time.nanoseconds });
}

static bool is_empty(const char *path)
{
	auto_closedir DIR *listing = directory_open(AT_FDCWD, path);

	return listing && !directory_next(listing);
}

static enum change change_within(const struct dataset_watch *watch, const char *path,
				 const struct cached_status *status)
{
	double changed = seconds_of(status->changed), written = seconds_of(status->written);

	if (changed < watch->since && !watch->are_named)
		return UNCHANGED;
	/* A dataset that --dataset did not name may have been unreadable to this user all along. */
	if ((watch->are_named || changed > written) &&
	    access(path, S_ISDIR(status->mode) ? X_OK : R_OK) < 0)
		return UNREADABLE;
	if ((!watch->are_named && written < watch->since) || !is_empty(path))
		return UNCHANGED;
	return written >= watch->since ? EMPTIED : EMPTY;
}

static enum change change_of_version(const struct dataset_watch *watch,
				     const struct dataset *dataset)
{
	const char *directory = version_directory(dataset),
		   *path = path_join(directory, VERSION_DATA);
	struct cached_status status;

	/* The marker is written before the first file is deleted. */
	if (file_exists(AT_FDCWD, path_join(directory, VERSION_DELETED)))
		return DELETED;
	/* An adopted version moves into the catalog when another takes its place. */
	if (dataset->form == FORM_IN_PLACE && !file_exists(AT_FDCWD, path))
		path = dataset_path(dataset);
	if (look_at(path, 0, &status) == 0)
		return change_within(watch, path, &status);

	enum change change = errno == ENOENT || errno == ESTALE ? DELETED : UNREADABLE;

	if (watch->are_named || dataset->form == FORM_IN_PLACE)
		return change;
	/* Without --dataset, the job may have been offered a version that was already gone. */
	while (look_at(path, 0, &status) < 0 && !equal(path, "/"))
		path = path_parent(path);
	return seconds_of(status.changed) >= watch->since ? change : UNCHANGED;
}

static enum change change_of_unpublished(const struct dataset_watch *watch,
					 const struct dataset *dataset)
{
	const char *path = dataset_path(dataset);
	bool is_link = dataset->type == DT_LNK;
	struct cached_status status;

	if (look_at(path, is_link ? 0 : AT_SYMLINK_NOFOLLOW, &status) < 0)
		return errno == ENOENT		     ? DELETED
		       : is_link || watch->are_named ? UNREADABLE
						     : UNCHANGED;
	/* The dataset was adopted, and then replaced by a link to a newer version. */
	if (S_ISLNK(status.mode))
		return UNCHANGED;
	if (!is_link && S_ISDIR(status.mode) && (status.mask & STATUS_HAS_BIRTH) &&
	    seconds_of(status.born) >= watch->since)
		return REPLACED;
	return change_within(watch, path, &status);
}

static void *check_all(void *argument)
{
	struct check *check = argument;
	const struct dataset_watch *watch = &check->watch;

	for (size_t i = 0; i < watch->datasets.count; i++) {
		const struct dataset *dataset = &watch->datasets.items[i];

		check->changes[i] = dataset->version ? change_of_version(watch, dataset)
						     : change_of_unpublished(watch, dataset);
	}
	return NULL;
}

static const char *describe(const struct dataset_watch *watch, const struct dataset *dataset,
			    enum change change)
{
	if (change == EMPTY)
		return format(
			"the dataset %s, in %s, is empty, so the job may have missed files; ask "
			"its owner to put them in place, or leave out --dataset",
			dataset->name, dataset_path(dataset));
	return format("the dataset %s%s%s, in %s, %s under the job, which may have missed files; "
		      "see berth dataset list, and run the job again%s",
		      dataset->name, dataset->version ? "@" : "",
		      dataset->version ? dataset->version : "", dataset_path(dataset),
		      change_names[change],
		      watch->are_named ? ""
				       : " if it reads that one; with --dataset, only the named "
					 "datasets count");
}

struct words dataset_watch_finish(const struct dataset_watch *watch)
{
	size_t count = watch->datasets.count;
	struct words errors = { 0 };
	pthread_t thread;

	if (!count || (count > ALWAYS_CHECKED_MAX && !watch->are_named &&
		       clock_unix() - watch->since < (double)count * SECONDS_PER_DATASET))
		return errors;

	struct check *check = allocate_permanent(sizeof *check + count * sizeof *check->changes);
	struct timespec deadline = clock_span(clock_unix() + TIMEOUT_SECONDS);

	check->watch = *watch;
	if (pthread_create(&thread, NULL, check_all, check) != 0)
		check_all(check);
	else if (pthread_timedjoin_np(thread, NULL, &deadline) != 0)
		pthread_detach(thread);
	for (size_t i = 0; i < count; i++)
		if (check->changes[i] != UNCHANGED)
			list_add(&errors,
				 describe(watch, &watch->datasets.items[i], check->changes[i]));
	return errors;
}
