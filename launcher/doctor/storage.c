#include "launcher/doctor/storage.h"

#include <stdlib.h>
#include <sys/statvfs.h>

#include "images/index/catalog.h"
#include "launcher/datasets/site_datasets.h"
#include "launcher/planning/scratch_directory.h"
#include "launcher/storage/fitness.h"
#include "launcher/storage/liveness.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/private.h"
#include "runtime/base/quoting.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"
#include "runtime/host/mount_table.h"

/* An image of the usual size does not fit in less. */
#define ROOM_MIN (2 * GIB)
#define TEST_WRITE_BYTES (64 * KIB)

static bool answers(const char *path)
{
	struct words paths = { 0 };

	list_add(&paths, path);
	return !liveness_find_dead(&paths).count;
}

static struct finding no_answer(const char *subject, const char *path, enum grade grade,
				const char *without)
{
	return (struct finding){
		subject, grade,
		format("%s has not answered within %d seconds", path, LIVENESS_SECONDS), without,
		"bring its file server back, or as root unmount it with umount -f -l"
	};
}

static uint64_t room_in(const char *path)
{
	struct statvfs disk;

	return statvfs(path, &disk) < 0 ? 0 : (uint64_t)disk.f_bavail * disk.f_frsize;
}

static const char *describe(const char *path)
{
	const char *real = path_real(path), *type = "unknown";
	struct mount_table mounts = { 0 };
	struct stat status = { 0 };
	size_t longest = 0;

	mount_table_read("/", "*", &mounts);
	list_each (mount, &mounts) {
		if (real && path_below(real, mount->point) && strlen(mount->point) >= longest) {
			longest = strlen(mount->point);
			type = mount->type;
		}
	}
	stat(path, &status);
	return format("%s: %s, %s free, uid %u, mode %o", path, type,
		      human_size(room_in(path)).text, status.st_uid, status.st_mode & ALLPERMS);
}

/* Only a real write shows a quota. */
static int try_writing(const char *directory, struct error *err)
{
	char *path = format("%s/.berth-doctor-XXXXXX", directory);
	auto_close int fd = mkostemp(path, O_CLOEXEC);
	int result = fd < 0 ||
				     write_all(fd,
					       memset(allocate_permanent(TEST_WRITE_BYTES), 1,
						      TEST_WRITE_BYTES),
					       TEST_WRITE_BYTES) < 0 ||
				     fsync(fd) < 0
			     ? fail_errno(err, "write to %s", directory)
			     : 0;

	if (fd >= 0) {
		close_fd(&fd);
		unlink(path);
	}
	return result;
}

static struct finding examine_local(const char *subject, const char *path, const char *variable)
{
	const char *fix = format("set %s, or \"%s\" in berth.json, to a directory of your own on a "
				 "local disk with room",
				 variable, subject);
	struct error err;

	if (!answers(path))
		return no_answer(subject, path, GRADE_BROKEN, "a start waits for it");

	auto_close int fd = private_directory_open(path, &err);

	if (fd < 0 || try_writing(path, &err) < 0)
		return (struct finding){ subject, GRADE_BROKEN, text_copy(err.text),
					 "no job can start", fix };

	enum fitness fitness = storage_fitness(path);
	const char *loss = fitness == IN_MEMORY
				   ? "it is in memory, so what it holds counts against jobs' limits"
			   : fitness == HOLDS_NO_OVERLAY
				   ? "it is no plain local disk, so unpacking is slow and no "
				     "overlay can be written there"
			   : room_in(path) < ROOM_MIN
				   ? "a large image, or a job that writes much, runs out of room"
				   : NULL;

	return (struct finding){ subject, loss ? GRADE_LIMITED : GRADE_OK, describe(path),
				 loss ? loss : "no job can start", loss ? fix : NULL };
}

static struct finding examine_library(const char *path, bool is_own)
{
	const char *without =
		is_own ? "berth pull works only with -o FILE" : "its images are not found";
	const char *fix =
		is_own ? "make room, or put a directory of your own that all nodes see first in "
			 "BERTH_LIBRARY"
		       : format("have its owner run chmod -R a+rX %s, or take it out of berth.json",
				text_shell_word(path));
	const char *existing = path;
	struct error err;

	if (!answers(path))
		return no_answer("library", path, GRADE_BROKEN,
				 "a start from an image's name waits for it");
	while (is_own && !file_exists(AT_FDCWD, existing) && errno == ENOENT)
		existing = path_parent(existing);
	if (is_own ? try_writing(existing, &err) < 0
		   : access(path, R_OK | X_OK) < 0 && fail_errno(&err, "read %s", path))
		return (struct finding){ "library", GRADE_LIMITED, text_copy(err.text), without,
					 fix };

	const char *detail = existing == path
				     ? describe(path)
				     : format("%s will be made in %s", path, describe(existing));

	if (is_own && room_in(existing) < ROOM_MIN)
		return (struct finding){ "library", GRADE_LIMITED, detail,
					 "a large image cannot be pulled", fix };
	return (struct finding){ "library", GRADE_OK, detail, without, NULL };
}

bool examine_home(const struct user *user, struct findings *findings)
{
	const char *home = user->host_home;

	if (!home || answers(home))
		return true;
	list_add(findings, no_answer("home", home, GRADE_BROKEN, "a start waits for it"));
	return false;
}

static void examine_binds(const struct config *config, struct findings *findings)
{
	struct words sources = { 0 };

	list_each (bind, &config->binds)
		list_add(&sources, text_before(bind->text, ":"));

	struct words dead = liveness_find_dead(&sources);

	list_each (path, &dead)
		list_add(findings, no_answer("binds", *path, GRADE_LIMITED, "jobs go without it"));
}

const char *examine_storage(const struct context *context, struct findings *findings)
{
	const struct words *libraries = &context->config.library;
	struct finding cache = examine_local("cache", context->config.cache, "BERTH_CACHE");
	const char *scratch = NULL;
	struct error err;

	list_add(findings, cache);
	if (answers(context->config.cache) && !(scratch = scratch_directory_choose(context, &err)))
		list_add(findings,
			 finding_from_error("scratch", GRADE_BROKEN, &err, "no job can start"));
	if (scratch)
		list_add(findings, examine_local("scratch", scratch, "BERTH_SCRATCH"));
	list_each (library, libraries)
		list_add(findings, examine_library(*library, library == libraries->items));
	examine_binds(&context->config, findings);
	return scratch;
}

static struct finding examine_root(const struct site_datasets *site,
				   const struct dataset_root *root)
{
	const char *without = "jobs see none of its datasets";
	size_t count = 0, published = 0;
	struct catalog_index index;
	struct error err;

	if (!root->real)
		return (struct finding){
			"datasets", GRADE_LIMITED, format("%s: %s", root->path, root->failure),
			without, "mount the export there, or set \"datasets\" in berth.json"
		};
	if (root->has_catalog && catalog_index_read(root->real, &index, &err) < 0 &&
	    err.number != ENOENT)
		return finding_from_error(
			"datasets", GRADE_LIMITED, &err,
			"jobs cannot pin versions, and packed datasets are missing");
	list_each (dataset, &site->datasets) {
		count += dataset->root == root;
		published += dataset->root == root && dataset->version;
	}
	return (struct finding){ "datasets", GRADE_OK,
				 format("%s; %s, %zu of them published", describe(root->path),
					human_count(count, "dataset").text, published),
				 without, NULL };
}

void examine_datasets(const struct config *config, struct findings *findings)
{
	struct words dead = liveness_find_dead(&config->datasets), paths = { 0 };
	struct site_datasets site;

	list_each (path, &dead)
		list_add(findings, no_answer("datasets", *path, GRADE_BROKEN,
					     "jobs go without its datasets"));
	if (dead.count)
		return;
	site_datasets_read(config, &site);
	list_each (root, &site.roots)
		list_add(findings, examine_root(&site, root));
	list_each (dataset, &site.datasets)
		if (dataset->form != FORM_RETIRED)
			list_add(&paths, dataset_path(dataset));
	dead = liveness_find_dead(&paths);
	list_each (path, &paths) {
		if (words_contain(&dead, *path))
			list_add(
				findings,
				no_answer(
					"datasets", *path, GRADE_LIMITED,
					"a job that uses it hangs or goes without it; others run"));
		else if (!file_exists(AT_FDCWD, *path) && errno != EACCES)
			list_add(findings,
				 { "datasets", GRADE_LIMITED,
				   format("%s: %s", *path, strerror(errno)), "jobs go without it",
				   "mount or restore it; or remove the link, or retire the "
				   "version" });
	}
}
