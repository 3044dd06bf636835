#include "images/commands/copy_to_node.h"

#include <sys/mman.h>
#include <sys/param.h>

#include "images/caching/file_copies.h"
#include "images/caching/hot_files.h"
#include "images/caching/pacing.h"
#include "images/caching/profile.h"
#include "images/caching/staged_tree.h"
#include "images/store/import_lock.h"
#include "runtime/base/clock.h"
#include "runtime/base/cpus.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

/* Most of a thread's time goes to waiting for the server. */
enum { WARMING_THREADS = 8 };

static int open_image(const struct image_request *request, int fd, struct hot_request *hot,
		      uint64_t *hash, struct error *err)
{
	const char *identity = file_identity(fd);
	struct local_copy *copy = file_copy_find(request, fd, identity).pages;
	struct backing_file *file =
		identity ? backing_file_new(fd, (uint64_t)request->offset, copy) : NULL;

	if (!file)
		return fail_errno(err, "read it");

	*hot = (struct hot_request){
		.image = squashfs_open_parts(file, fd, file_copy_finder(request), err),
		.file = fd,
		.identity = identity,
		.room.configured_limit = request->cache_limit,
	};
	if (!hot->image)
		return -1;
	*hash = squashfs_profile_key(hot->image);
	return 0;
}

int command_keep_hot(const struct image_request *request, struct store *store, struct error *err)
{
	const struct read_log *log =
		mmap(NULL, sizeof *log, PROT_READ, MAP_SHARED, STDOUT_FILENO, 0);
	struct hot_request hot;
	uint64_t hash, bytes;

	if (log == MAP_FAILED)
		return 0;
	verbosity = QUIET;
	if (request->cpus > 0)
		cpus_restrict((unsigned)request->cpus, (unsigned)request->first_cpu);
	pacing_begin(log);
	if (store_open(request->cache, store, err) < 0 ||
	    open_image(request, STDIN_FILENO, &hot, &hash, err) < 0 ||
	    !equal(hot.identity, request->identity))
		return 0;

	const struct trace trace = trace_of(log);

	hot.traces = &trace;
	hot.trace_count = hot.threads = 1;
	hot.room.is_speculative = true;
	return hot_files_add(store, &hot, &bytes, err) < 0 && err->number == EBUSY ? -1 : 0;
}

int command_reserve(const struct image_request *request, struct store *store, struct error *err)
{
	const char *name = copy_name_of_file(request->identity);
	auto_close int copy = copy_store_open(store, name, err);
	const struct room_policy room = { request->cache_limit, .is_speculative = true };

	if (copy >= 0 && copy_store_reserve(store, copy, local_copy_room((uint64_t)request->size),
					    &room, err) == 0)
		return 0;
	unlinkat(store->cache.fd, path_join(CACHE_COPIES, name), AT_REMOVEDIR);
	return -1;
}

static json_t *describe(const struct node_copy *copy, const char *form)
{
	return json_permanent(json_pack(
		"{ss so sI so}", "form", form, "path", json_from_text(copy->path), "size_bytes",
		(json_int_t)copy->bytes, "note", json_from_text(copy->note)));
}

static int stage(const struct image_request *request, const struct store *store,
		 struct node_copy *copy, struct error *err)
{
	const char *path = request->images.items[0];
	const struct dataset_version *version;
	struct dataset_versions versions;

	if (!request->version)
		return stage_unpublished_tree(store, request, path, copy, err);
	if (catalog_versions(path_parent(path), path_name(path), &versions, err) < 0 ||
	    !(version = catalog_find(&versions, request->version, err)))
		return -1;
	return version->form == FORM_PACKED
		       ? whole_file_copy(store, request, catalog_contents(version), version, copy,
					 err)
		       : stage_published_tree(store, request, version, copy, err);
}

/* The file has a line that names a dataset's last staging, and then that staging's answer. */
static const char *last_staging(const struct store *store, const char *path)
{
	struct bytes text;

	return file_read(store->cache.fd, path, MIB, &text) < 0 ? "" : text.data;
}

static void record_staging(const struct store *store, const char *path, const char *text)
{
	if (make_directories(store->cache.fd, CACHE_STAGINGS, 0700) == 0)
		file_write(store->cache.fd, path, text, strlen(text), 0600);
}

int command_stage(const struct image_request *request, struct store *store, struct error *err)
{
	const char *subject = request->version
				      ? format("%s@%s", request->images.items[0], request->version)
				      : request->images.items[0];
	const char *record = format(
		CACHE_STAGINGS "/%016jx",
		(uintmax_t)text_hash(subject, request->for_all + (uint64_t)request->cache_limit));
	const char *before = text_before(last_staging(store, record), "\n");
	scoped(import_lock_release) struct import_lock lock =
		import_lock_acquire(store->cache.fd, subject, subject, request->stall_seconds);
	const char *last = last_staging(store, record), *answer = strchrnul(last, '\n');
	const char *title = format("%d %f", getpid(), clock_unix());
	struct node_copy copy;

	/* A staging that began while this one waited has seen all earlier changes. */
	if (!equal(text_before(last, "\n"), before) && ends_with(answer, "}\n"))
		return fputs(answer, stdout), 0;
	record_staging(store, record, title);
	if (stage(request, store, &copy, err) == 0)
		answer = json_format(describe(&copy, "whole"));
	else if (err->kind != ERROR_DAMAGED)
		answer = json_format(
			json_permanent(json_pack("{so}", "declined", json_from_text(err->text))));
	else
		return -1;
	record_staging(store, record, format("%s\n%s", title, answer));
	fputs(answer, stdout);
	return 0;
}

/* Returns 1 if the image has no profile. */
static int warm_hot_files(const struct image_request *request, const struct store *store,
			  struct node_copy *copy, struct error *err)
{
	auto_close int fd = open(request->images.items[0], O_RDONLY | O_CLOEXEC);
	struct hot_request hot;
	uint64_t hash;

	if (fd < 0)
		return fail_errno(err, "open %s", request->images.items[0]);
	if (open_image(request, fd, &hot, &hash, err) < 0)
		return -1;

	scoped(profile_free) struct profile profile = profile_read(&request->library, hash);

	if (!profile.count)
		return 1;
	hot.traces = profile.traces;
	hot.trace_count = profile.count;
	hot.threads = WARMING_THREADS;
	hot.patience_seconds = request->stall_seconds;
	*copy = (struct node_copy){ .path = format("%s/" CACHE_COPIES "/%s", store->cache.path,
						   copy_name_of_hot_files(hot.identity)) };
	return hot_files_add(store, &hot, &copy->bytes, err);
}

/* The copy of the topmost part stands for the image, and has the size of all of them. */
static int warm_all_parts(const struct image_request *request, const struct store *store,
			  struct node_copy *copy, struct error *err)
{
	const char *path = request->images.items[0];
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	const char *real = fd < 0 ? NULL : path_real(path);
	struct node_copy lower;

	if (!real)
		return fail_errno(err, "open %s", path);

	const struct squashfs *image = squashfs_open(fd, (uint64_t)request->offset, err);

	if (!image || whole_file_copy(store, request, path, NULL, copy, err) < 0)
		return -1;
	for (size_t i = 1; i < squashfs_part_count(image); i++) {
		path = library_part_path(path_parent(path_parent(real)),
					 squashfs_lower_name(squashfs_part(image, i)));
		if (whole_file_copy(store, request, path, NULL, &lower, err) < 0)
			return fail_within(err, "its part %s", path);
		copy->bytes += lower.bytes;
		copy->note = copy->note ? copy->note : lower.note;
	}
	return 0;
}

int command_warm(const struct image_request *request, struct store *store, struct error *err)
{
	struct node_copy copy;
	int needs_all = request->for_all ? 1 : warm_hot_files(request, store, &copy, err);

	if (needs_all < 0 || (needs_all && warm_all_parts(request, store, &copy, err) < 0))
		return -1;
	json_print(describe(&copy, needs_all ? "whole" : "hot files"));
	return 0;
}
