#include "images/datasets/catalog_lock.h"

#include <sys/file.h>
#include <sys/wait.h>

#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

#define LOCK ".lock"
#define NEXT ".next"
#define INDEX_LOCK_TIMEOUT_SECONDS 60

int catalog_share_directory(const struct catalog_lock *lock, int directory)
{
	/* The fchown may fail: the root's owner can write there without being in its group. */
	bool has_group = fchown(directory, (uid_t)-1, lock->owner.st_gid) == 0;

	return fchmod(directory,
		      S_IRWXU | 0055 | (lock->owner.st_mode & (has_group ? S_ISGID | S_IWGRP : 0)));
}

static int open_shared(const struct catalog_lock *self, int parent, const char *name)
{
	bool is_new = mkdirat(parent, name, 0755) == 0;
	auto_close int fd = is_new || errno == EEXIST ? openat(parent, name, O_LIST) : -1;

	return fd < 0 || (is_new && catalog_share_directory(self, fd) < 0) ? -1 : take_fd(&fd);
}

static bool is_still_named(int directory, int lock)
{
	struct stat held, named;

	return fstat(lock, &held) == 0 && fstatat(directory, LOCK, &named, 0) == 0 &&
	       held.st_ino == named.st_ino;
}

/* NFS needs a file open for writing to lock it. Fails with EWOULDBLOCK if the lock is held. */
static int try_lock(const struct catalog_lock *self, int directory)
{
	auto_close int fd = openat(directory, LOCK, O_RDWR | O_CREAT | O_CLOEXEC,
				   0644 | (self->owner.st_mode & S_IWGRP));

	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0)
		return -1;
	if (!is_still_named(directory, fd))
		return errno = EWOULDBLOCK, -1;
	if (fchown(fd, (uid_t)-1, self->owner.st_gid) < 0 && errno != EPERM && errno != EINVAL)
		return -1;
	return take_fd(&fd);
}

static int lock_name(struct catalog_lock *self, struct error *err)
{
	char text[256] = "";

	if ((self->lock_fd = try_lock(self, self->directory)) < 0) {
		if (errno != EWOULDBLOCK)
			return fail_errno(err, "lock %s/" CATALOG "/%s", self->root, self->name);
		file_read_head(self->directory, LOCK, text, sizeof text);
		return fail(err, "another berth is changing it (%s); try again when that has ended",
			    text_trimmed(text));
	}
	gethostname(text, sizeof text - 1);

	const char *holder = format("uid %u, process %d on %s\n", geteuid(), getpid(), text);

	if (ftruncate(self->lock_fd, 0) < 0 ||
	    write_all(self->lock_fd, holder, strlen(holder)) < 0 || fsync(self->lock_fd) < 0)
		return fail_errno(err, "write to %s/" CATALOG "/%s", self->root, self->name);
	return 0;
}

int catalog_lock_acquire(const char *root, const char *name, struct catalog_lock *lock,
			 struct error *err)
{
	*lock = CATALOG_LOCK_NONE;
	lock->root = root;
	lock->name = name;
	umask(0);
	if ((lock->root_fd = open(root, O_LIST)) < 0 || fstat(lock->root_fd, &lock->owner) < 0) {
		error_set_errno(err, "the datasets' directory %s", root);
		return fail_advice(err, "make it, or name another with BERTH_DATASETS");
	}
	if (faccessat(lock->root_fd, ".", W_OK, 0) < 0 ||
	    (lock->catalog = open_shared(lock, lock->root_fd, CATALOG)) < 0 ||
	    (lock->directory = open_shared(lock, lock->catalog, name)) < 0) {
		error_set_errno(err, "write to %s", root);
		return err->number != EACCES && err->number != EROFS
			       ? -1
			       : fail_advice(err, "use an account that may write there%s",
					     geteuid() ? ""
						       : ", which under root_squash root may not");
	}
	return lock_name(lock, err) < 0 ? -1 : catalog_versions(root, name, &lock->versions, err);
}

void catalog_lock_release(struct catalog_lock *lock)
{
	struct words names;

	if (lock->lock_fd >= 0 && directory_names(lock->directory, ".", &names) == 0 &&
	    names.count == 1) {
		unlinkat(lock->directory, LOCK, 0);
		close_fd(&lock->lock_fd);
		unlinkat(lock->catalog, lock->name, AT_REMOVEDIR);
		unlinkat(lock->root_fd, CATALOG, AT_REMOVEDIR);
	}
	close_fd(&lock->lock_fd);
	close_fd(&lock->directory);
	close_fd(&lock->catalog);
	close_fd(&lock->root_fd);
}

static struct index_line line_for(const char *name, const struct dataset_versions *versions)
{
	const struct dataset_version *newest = catalog_newest(versions);

	return newest ? (struct index_line){ name, newest->version, newest->form }
		      : (struct index_line){ name, "-", FORM_RETIRED };
}

static bool all_are_deleted(const struct dataset_versions *versions)
{
	list_each (version, versions)
		if (!version->deleted)
			return false;
	return true;
}

static void add_line(struct words *lines, struct index_line line)
{
	list_add(lines,
		 format("%s %s %s\n", line.name, line.version, dataset_form_names[line.form]));
}

/* Once all versions are deleted, the name is free for a directory that is put there by hand. */
static void add_versions(struct words *lines, const char *name,
			 const struct dataset_versions *versions)
{
	if (!all_are_deleted(versions))
		add_line(lines, line_for(name, versions));
}

static int gather_lines(const struct catalog_lock *self, struct words *lines, struct error *err)
{
	struct dataset_versions versions;
	struct catalog_index index;
	struct words names = { 0 };

	if (catalog_index_read(self->root, &index, err) < 0 &&
	    directory_names(self->catalog, ".", &names) < 0)
		return fail_errno(err, "list %s/" CATALOG, self->root);
	list_each (line, &index)
		if (!equal(line->name, self->name))
			add_line(lines, *line);
	list_each (name, &names) {
		if (**name == '.' || equal(*name, self->name))
			continue;
		if (catalog_versions(self->root, *name, &versions, err) < 0)
			return -1;
		add_versions(lines, *name, &versions);
	}
	add_versions(lines, self->name, &self->versions);
	/* A space sorts before every character of a name, so sorting the lines sorts by name. */
	words_sort(lines);
	return 0;
}

static int write_index(const struct catalog_lock *self, struct error *err)
{
	double deadline = clock_now() + INDEX_LOCK_TIMEOUT_SECONDS;
	auto_close int lock = -1;
	struct words lines = { 0 };

	while ((lock = try_lock(self, self->catalog)) < 0 && errno == EWOULDBLOCK &&
	       clock_now() < deadline)
		clock_sleep(0.01);
	if (lock < 0)
		return fail_errno(err, "lock %s/" CATALOG "/" LOCK, self->root);
	if (gather_lines(self, &lines, err) < 0)
		return -1;

	const char *text =
		format(CATALOG_INDEX_TITLE " %d\n%s", CATALOG_VERSION, text_join(&lines, ""));

	unlinkat(self->catalog, NEXT, 0);

	auto_close int fd = openat(self->catalog, NEXT, O_FRESH, 0444);

	if (fd < 0 || write_all(fd, text, strlen(text)) < 0 || fsync(fd) < 0 ||
	    renameat(self->catalog, NEXT, self->catalog, CATALOG_INDEX) < 0)
		return fail_errno(err, "write %s/" CATALOG "/" CATALOG_INDEX, self->root);
	return 0;
}

/* Moving a directory to another parent needs write permission on the directory itself. */
static int move_in(const struct catalog_lock *self, const char *data)
{
	struct stat status;

	if (fstatat(self->root_fd, self->name, &status, 0) < 0 ||
	    fchmodat(self->root_fd, self->name, status.st_mode | S_IWUSR, 0) < 0)
		return -1;

	if (renameat(self->root_fd, self->name, self->root_fd, data) < 0)
		return -1;
	return fchmodat(self->root_fd, data, status.st_mode, 0);
}

static int replace_entry(const struct catalog_lock *self, bool with_link)
{
	if (with_link)
		return renameat(self->directory, NEXT, self->root_fd, self->name);
	return unlinkat(self->root_fd, self->name, 0) < 0 && errno != ENOENT ? -1 : 0;
}

/*
 * NFS cannot replace a directory by a link atomically. The two steps run in a child with a new
 * session, so that killing berth cannot stop them halfway.
 */
static int replace_directory(const struct catalog_lock *self, const char *data, bool with_link)
{
	pid_t child = fork();
	int status;

	if (child == 0) {
		setsid();
		_exit(move_in(self, data) < 0 || replace_entry(self, with_link) < 0 ? errno : 0);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		return -1;
	errno = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
	return errno ? -1 : 0;
}

static int write_link(const struct catalog_lock *self)
{
	const struct dataset_version *newest = catalog_newest(&self->versions), *in_place = NULL;
	const char *present = path_link(self->root_fd, self->name);

	list_each (version, &self->versions)
		in_place = version->form == FORM_IN_PLACE ? version : in_place;
	if (newest ? newest == in_place : !in_place && (!present || !after(present, CATALOG "/")))
		return 0;
	unlinkat(self->directory, NEXT, 0);
	if (newest && symlinkat(catalog_data(self->name, newest->version, newest->form),
				self->directory, NEXT) < 0)
		return -1;
	if (!in_place)
		return replace_entry(self, newest);

	const char *data = catalog_data(self->name, in_place->version, FORM_TREE);

	if (!present && file_exists(self->root_fd, self->name))
		return replace_directory(self, data, newest);
	/* The adopted directory was removed by hand, so verify will report its files missing. */
	if (!present)
		return mkdirat(self->root_fd, data, 0555) < 0 ? -1 : replace_entry(self, newest);

	/* A directory that was adopted through a link stays where it is. */
	const char *real = path_real(path_join(self->root, self->name));

	return symlinkat(real ? real : path_normal(self->root, present), self->root_fd, data) < 0
		       ? -1
		       : replace_entry(self, newest);
}

int catalog_refresh(struct catalog_lock *lock, struct error *err)
{
	if (catalog_versions(lock->root, lock->name, &lock->versions, err) < 0 ||
	    write_index(lock, err) < 0)
		return -1;
	return write_link(lock) < 0 ? fail_errno(err, "replace %s/%s", lock->root, lock->name) : 0;
}
