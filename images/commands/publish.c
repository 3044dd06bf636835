#include "images/commands/publish.h"

#include <grp.h>
#include <pwd.h>
#include <strings.h>

#include "images/datasets/adopt.h"
#include "images/datasets/catalog_lock.h"
#include "images/datasets/copy.h"
#include "images/datasets/pack.h"
#include "images/datasets/read_only.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/base/units.h"

/* This marker stays in a version's directory until the index and the link show the version. */
#define PENDING_MARKER "unsettled"
#define NO_GROUP ((gid_t)-1)

struct publishing {
	const struct image_request *request;
	struct catalog_lock lock;
	struct manifest_builder builder;
	struct dataset_version version;
	gid_t readers;
	const char *staging; /* a name inside the dataset's directory */
};

static const struct dataset_version *last_of(const struct dataset_versions *versions)
{
	return versions->count ? &versions->items[versions->count - 1] : NULL;
}

static const char *next_number(const struct dataset_versions *versions)
{
	unsigned highest = (unsigned)versions->count, number;
	struct error ignored;

	list_each (version, versions)
		if (parse_count(version->version, &number, &ignored) == 0 && number > highest)
			highest = number;
	return format("%u", highest + 1);
}

static int find_readers(struct publishing *self, struct error *err)
{
	const char *name = self->version.group;
	const struct group *group = name ? getgrnam(name) : NULL;
	unsigned number;

	if (!name)
		return 0;
	if (!group && parse_count(name, &number, err) < 0)
		return fail(err, "there is no group %s; see getent group, or give --group none",
			    name);
	self->readers = group ? group->gr_gid : number;
	if (geteuid() && self->readers != getegid() && !group_member(self->readers))
		return fail(err,
			    "you are not in the group %s, so you cannot give it files; join it, or "
			    "give --group none",
			    name);
	return 0;
}

/*
 * Omitted options default to the last version's, so that a new version does not open up a
 * restricted dataset by mistake.
 */
static int describe(struct publishing *self, struct error *err)
{
	const struct image_request *request = self->request;
	const struct dataset_versions *versions = &self->lock.versions;
	const struct dataset_version *last =
		versions->count ? last_of(versions) : &(struct dataset_version){ 0 };
	const struct passwd *account = getpwuid(geteuid());
	const struct dataset_version *base = self->builder.base;
	struct dataset_version *version = &self->version;

	version->version = request->version ? request->version : next_number(versions);
	version->sequence = last->sequence + 1;
	version->description = request->description ? request->description : last->description;
	version->license = request->license ? request->license : last->license;
	version->group = !request->group			   ? last->group
			 : strcasecmp(request->group, "none") == 0 ? NULL
								   : request->group;
	version->publisher = account ? text_copy(account->pw_name) : format("uid %u", geteuid());
	version->form =
		request->pack || (base && base->form == FORM_PACKED) ? FORM_PACKED : FORM_TREE;
	list_each (other, versions)
		if (equal(other->version, version->version))
			return fail(err,
				    "version %s exists%s, and versions never change; choose "
				    "another with --version",
				    other->version, other->deleted ? ", though deleted" : "");
	return find_readers(self, err);
}

/* A dataset that was put at ROOT/NAME by hand is never replaced, but can be adopted. */
static int check_adoption(struct publishing *self, struct error *err)
{
	const struct catalog_lock *lock = &self->lock;
	const char *path = path_join(lock->root, lock->name), *link = path_link(AT_FDCWD, path),
		   *real = path_real(path);
	bool is_adopted = false;
	struct stat status;

	if (lstat(path, &status) < 0 || (link && after(link, CATALOG "/")))
		return 0;
	list_each (version, &lock->versions)
		is_adopted |= version->form == FORM_IN_PLACE;
	if (is_adopted && status.st_dev != lock->owner.st_dev)
		return fail(err,
			    "%s is a mount point, which no new version can replace; publish under "
			    "another name",
			    path);
	if (is_adopted && !link && status.st_uid != geteuid() && geteuid())
		return fail(err,
			    "%s has to make way, and only its owner, uid %u, can move it; have "
			    "them publish this version",
			    path, status.st_uid);
	if (is_adopted)
		return 0;
	if (!real || !equal(real, self->version.source) || self->request->pack ||
	    self->request->add || !self->builder.is_directory)
		return fail(err,
			    "%s was put there by hand, and is not replaced; adopt it first with "
			    "berth dataset publish %s %s, or choose another name",
			    path, lock->name, text_shell_word(path));
	if (link && path_below(real, path_real(lock->root)))
		return fail(err,
			    "%s is a link into another dataset, and would change with that; adopt "
			    "that one, or publish a copy under another name",
			    path);
	if (!self->request->group &&
	    (stat(real, &status) < 0 || (status.st_mode & S_IRWXO) < (S_IROTH | S_IXOTH)))
		return fail(err,
			    "%s is closed to others, and adopting would open it to all; give "
			    "--group GROUP, or --group none if that is meant",
			    path);
	self->version.adopted = true;
	return 0;
}

static int open_source(struct publishing *self, const char *root, struct error *err)
{
	const char *typed = self->request->images.items[1], *real_root = path_real(root);
	struct stat status;

	if (!(self->version.source = path_real(typed)) ||
	    (self->builder.source = open(typed, O_RDONLY | O_NONBLOCK | O_CLOEXEC)) < 0 ||
	    fstat(self->builder.source, &status) < 0)
		return fail_errno(err, "the source %s", typed);
	if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
		return fail(err,
			    "the source %s is neither a directory nor a file; save a stream to a "
			    "file first",
			    typed);
	if (real_root && path_below(path_join(real_root, CATALOG), self->version.source))
		return fail(err,
			    "the source %s holds the datasets themselves; name a directory beside "
			    "or in %s",
			    typed, root);
	self->builder.is_directory = S_ISDIR(status.st_mode);
	return 0;
}

/*
 * Jobs get the newest version, so --add builds on it, and otherwise its files are guarded against
 * being dropped by mistake.
 */
static int choose_base(struct publishing *self, struct error *err)
{
	const struct dataset_version *newest = catalog_newest(&self->lock.versions);

	if (self->request->add && !newest)
		return fail(err, "it has no version to add to; check the name, or leave out --add");
	if (self->request->add)
		self->builder.base = newest;
	else if (!self->request->force)
		self->builder.guarded = newest;
	return 0;
}

static int open_previous(const struct catalog_lock *lock, const struct dataset_version *base)
{
	const struct dataset_version *previous = NULL;

	list_each (version, &lock->versions)
		previous = version->deleted || version->form == FORM_PACKED ? previous : version;
	previous = base && base->form != FORM_PACKED ? base : previous;
	return previous ? openat(lock->root_fd,
				 catalog_data(previous->name, previous->version, previous->form),
				 O_LIST)
			: -1;
}

/* Only the top directory restricts access, so versions with different readers can share files. */
static int restrict_to(gid_t readers, int fd, mode_t mode)
{
	struct stat status;

	if (readers != NO_GROUP)
		return fchown(fd, (uid_t)-1, readers) < 0 ? -1
							  : fchmod(fd, mode & ~(mode_t)S_IRWXO);
	return fstat(fd, &status) == 0 && (status.st_mode & ALLPERMS) == mode ? 0
									      : fchmod(fd, mode);
}

static int fill(struct publishing *self, int staging, int data, struct error *err)
{
	struct manifest_builder *builder = &self->builder;
	auto_close int previous = open_previous(&self->lock, builder->base);

	unlinkat(staging, VERSION_MANIFEST, 0);

	int fd = openat(staging, VERSION_MANIFEST, O_FRESH, 0444);
	auto_fclose FILE *manifest = builder->manifest = fd < 0 ? NULL : fdopen(fd, "w");

	if (!manifest || restrict_to(self->readers, fd, 0444) < 0)
		return fail_errno(err, "create the manifest");
	if ((self->version.adopted ? dataset_adopt(builder, err)
	     : self->version.form == FORM_PACKED
		     ? dataset_pack(builder, staging, data, err)
		     : dataset_copy(builder, staging, data, previous, err)) < 0)
		return fail_within(err, "%s", self->request->images.items[1]);
	if (fflush(manifest) != 0 || fsync(fd) < 0)
		return fail_errno(err, "write the manifest");
	if (restrict_to(self->readers, data, 0555) < 0)
		return fail_errno(err, "set who may read it");
	/* Make adopted files readable by all only now that the top directory restricts access. */
	return self->version.adopted ? dataset_make_read_only(data, err) : 0;
}

static int commit(struct publishing *self, int staging, struct error *err)
{
	struct dataset_version *version = &self->version;

	version->files = self->builder.files;
	version->bytes = self->builder.bytes;
	version->published = text_copy(human_moment(time(NULL), false).text);

	const char *record = json_format(json_permanent(catalog_record(version)));

	unlinkat(staging, VERSION_RECORD, 0);
	if (file_write(staging, VERSION_RECORD, record, strlen(record), 0444) < 0 ||
	    file_write(staging, PENDING_MARKER, "", 0, 0644) < 0 || syncfs(staging) < 0 ||
	    catalog_share_directory(&self->lock, staging) < 0 ||
	    renameat(self->lock.directory, self->staging, self->lock.directory, version->version) <
		    0)
		return fail_errno(err, "record the version");
	return 0;
}

/* Only a copy has a journal, so only a copy can be resumed. */
static int write_version(struct publishing *self, struct error *err)
{
	int directory = self->lock.directory;
	bool resumes = !self->version.adopted && self->version.form != FORM_PACKED &&
		       file_exists(directory, path_join(self->staging, COPY_JOURNAL));

	if ((!resumes && tree_remove(directory, self->staging) < 0) ||
	    make_directories(directory, self->staging, 0700) < 0)
		return fail_errno(err, "make a staging directory");

	auto_close int staging = openat(directory, self->staging, O_LIST);

	if (!self->version.adopted && (make_directories(staging, VERSION_DATA, 0755) < 0 ||
				       fchmodat(staging, VERSION_DATA, 0755, 0) < 0))
		return fail_errno(err, "make a staging directory");

	auto_close int data = self->version.adopted ? dup(self->builder.source)
						    : openat(staging, VERSION_DATA, O_LIST);

	return fill(self, staging, data, err) < 0 ? -1 : commit(self, staging, err);
}

/* The staging directory is kept for resuming if the system failed, but not if the source is bad. */
static int handle_failure(const struct publishing *self, struct error *err)
{
	const struct catalog_lock *lock = &self->lock;

	if (error_is_out_of_room(err))
		error_append(err, "the file system or quota of %s is full", lock->root);
	if (err->number && file_exists(lock->directory, path_join(self->staging, COPY_JOURNAL)))
		return fail_advice(
			err,
			"mend that and repeat the command to resume, or remove %s/" CATALOG
			"/%s/%s",
			lock->root, lock->name, self->staging);
	tree_remove(lock->directory, self->staging);
	return -1;
}

static int finish_publishing(struct publishing *self, struct error *err)
{
	if (catalog_refresh(&self->lock, err) < 0)
		return fail_advice(err,
				   "the version is stored, and repeating the command will show it");

	const struct dataset_version *version = last_of(&self->lock.versions);

	unlinkat(self->lock.directory, path_join(version->version, COPY_JOURNAL), 0);
	unlinkat(self->lock.directory, path_join(version->version, PENDING_MARKER), 0);
	if (self->request->json)
		json_print(json_permanent(catalog_record(version)));
	say("%s %s@%s: %s, %s%s%s", version->adopted ? "adopted" : "published", version->name,
	    version->version, human_count(version->files, "file").text,
	    human_size(version->bytes).text, version->group ? ", for the group " : "",
	    version->group ? version->group : "");
	return 0;
}

/* Returns whether the same command was killed after storing its version, but before showing it. */
static bool only_needs_refresh(const struct publishing *self)
{
	const struct dataset_version *last = last_of(&self->lock.versions);

	return last &&
	       file_exists(self->lock.directory, path_join(last->version, PENDING_MARKER)) &&
	       last->source && equal(last->source, self->version.source) &&
	       (!self->request->version || equal(self->request->version, last->version)) &&
	       (self->request->add || self->request->pack == (last->form == FORM_PACKED));
}

static int publish(struct publishing *self, const char *root, struct error *err)
{
	const struct image_request *request = self->request;

	if (catalog_check_name("dataset", self->version.name, err) < 0 ||
	    (request->version && catalog_check_name("version", request->version, err) < 0) ||
	    open_source(self, root, err) < 0 ||
	    catalog_lock_acquire(root, self->version.name, &self->lock, err) < 0)
		return -1;
	if (only_needs_refresh(self))
		return finish_publishing(self, err);
	if (choose_base(self, err) < 0 || describe(self, err) < 0 || check_adoption(self, err) < 0)
		return -1;
	if (manifest_builder_prescan(&self->builder, err) < 0)
		return fail_within(err, "%s", request->images.items[1]);
	return write_version(self, err) < 0 ? handle_failure(self, err)
					    : finish_publishing(self, err);
}

int command_publish(const struct image_request *request, struct store *store, struct error *err)
{
	const char *path = request->images.items[0];
	struct publishing self = { request, CATALOG_LOCK_NONE, .version.name = path_name(path),
				   .readers = NO_GROUP, .staging = format(".draft-%u", geteuid()) };
	int result = publish(&self, path_parent(path), err);

	(void)store;
	path_table_free(&self.builder.paths);
	catalog_lock_release(&self.lock);
	return result < 0 ? fail_within(err, "publish %s", self.version.name) : 0;
}
