#include "images/caching/profile.h"

#include <libdeflate.h>
#include <sys/file.h>
#include <sys/param.h>
#include <time.h>

#include "images/caching/follower.h"
#include "images/squashfs/parts.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/sharing.h"
#include "runtime/base/text.h"

#define MAGIC "berthRP1"
#define PROFILES "profiles"

/* Fewer reads than this take no time worth saving. */
enum { UNFORESEEN_MIN = 48, UNFORESEEN_ONE_IN = 8 };
/* Jobs that all read differently would otherwise replace each other's traces for ever. */
enum { FULL_PROFILE_REST_SECONDS = 3600 };
/* A library is under a quota, and nobody removes the profile of a SIF that is deleted. */
enum { FILES_IN_LIBRARY_MAX = 200 };

struct header {
	char magic[8];
	uint32_t crc; /* of all that follows it */
	uint32_t unused;
	uint32_t counts[PROFILE_TRACES_MAX];
	struct block_read reads[];
};

#define PROFILE_BYTES_MAX                                                                          \
	(sizeof(struct header) + sizeof(struct block_read) * PROFILE_TRACES_MAX * PROFILE_READS_MAX)

static const char *profile_path(const char *library, uint64_t hash)
{
	return format("%s/" PROFILES "/%016jx.v1", library, (uintmax_t)hash);
}

static uint32_t crc_of(const struct header *header, size_t size)
{
	size_t start = offsetof(struct header, unused);

	return libdeflate_crc32(0, (const char *)header + start, size - start);
}

static bool parse(struct profile *profile, size_t size)
{
	const struct header *header = profile->data;
	size_t room = (size - sizeof *header) / sizeof *header->reads, used = 0;

	if (memcmp(header->magic, MAGIC, sizeof header->magic) != 0 ||
	    header->crc != crc_of(header, size))
		return false;
	array_each (count, header->counts) {
		if (*count > PROFILE_READS_MAX || *count > room - used)
			return false;
		if (*count)
			profile->traces[profile->count++] =
				(struct trace){ header->reads + used, *count };
		used += *count;
	}
	return true;
}

static struct profile read_file(const char *path)
{
	auto_close int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) ||
	    (size_t)status.st_size < sizeof(struct header) ||
	    (size_t)status.st_size > PROFILE_BYTES_MAX)
		return (struct profile){ 0 };

	size_t size = (size_t)status.st_size;
	struct profile profile = { .written = status.st_mtime, .data = reallocate(NULL, size) };

	if (read_all_at(fd, profile.data, size, 0) < 0 || !parse(&profile, size))
		profile_free(&profile);
	return profile;
}

struct profile profile_read(const struct words *libraries, uint64_t hash)
{
	struct profile newest = { 0 };

	list_each (library, libraries) {
		struct profile profile = read_file(profile_path(*library, hash));

		if (profile.count && (!newest.count || profile.written >= newest.written)) {
			profile_free(&newest);
			newest = profile;
		} else {
			profile_free(&profile);
		}
	}
	return newest;
}

void profile_free(struct profile *profile)
{
	free(profile->data);
	*profile = (struct profile){ 0 };
}

bool profile_exists(const char *library, uint64_t hash)
{
	return file_exists(AT_FDCWD, profile_path(library, hash));
}

void profile_remove(const char *library, uint64_t hash)
{
	unlink(profile_path(library, hash));
}

bool profile_lacks_much(size_t unforeseen, size_t reads)
{
	return unforeseen >= UNFORESEEN_MIN && unforeseen >= reads / UNFORESEEN_ONE_IN;
}

static bool foresee(const struct trace *traces, size_t count, struct trace job,
		    const struct inode_set *hot)
{
	struct follower followers[PROFILE_TRACES_MAX];
	size_t unforeseen = 0;

	for (size_t i = 0; i < count; i++)
		followers[i] = follower_new(traces[i], hot);
	for (size_t at = 0; at < job.count; at++) {
		bool is_foreseen = inode_set_find(hot, job.reads[at].inode) >= 0;

		for (size_t i = 0; i < count; i++)
			is_foreseen |= follower_advance(&followers[i], &job.reads[at]);
		unforeseen += !is_foreseen;
	}
	for (size_t i = 0; i < count; i++)
		follower_free(&followers[i]);
	return !profile_lacks_much(unforeseen, job.count);
}

static bool needs_trace(const struct profile *profile, struct trace trace,
			const struct inode_set *hot)
{
	bool is_resting = profile->count == PROFILE_TRACES_MAX &&
			  labs(time(NULL) - profile->written) < FULL_PROFILE_REST_SECONDS;

	return !is_resting && !foresee(profile->traces, profile->count, trace, hot);
}

/* Writes the new trace, and then those of the old profile that the new one does not cover. */
static int write_traces(int fd, struct trace trace, const struct profile *old)
{
	auto_free struct header *header = allocate(PROFILE_BYTES_MAX);
	char *end = (char *)header->reads;
	size_t count = 0;

	for (size_t i = 0; i <= old->count && count < PROFILE_TRACES_MAX; i++) {
		struct trace each = i ? old->traces[i - 1] : trace;

		if (i && foresee(&trace, 1, each, &(struct inode_set){ 0 }))
			continue;
		header->counts[count++] = (uint32_t)each.count;
		end = mempcpy(end, each.reads, each.count * sizeof *each.reads);
	}

	size_t size = (size_t)(end - (char *)header);

	memcpy(header->magic, MAGIC, sizeof header->magic);
	header->crc = crc_of(header, size);
	return ftruncate(fd, 0) < 0 ? -1 : write_all(fd, header, size);
}

static void remove_oldest_if_many(const char *directory)
{
	const char *oldest = NULL;
	time_t oldest_use = 0;
	struct words names;
	struct stat status;

	if (directory_names(AT_FDCWD, directory, &names) < 0 || names.count <= FILES_IN_LIBRARY_MAX)
		return;
	list_each (name, &names) {
		const char *path = path_join(directory, *name);

		if (!text_matches(*name, "*.v1 *.v1.new") || lstat(path, &status) < 0 ||
		    (oldest && MAX(status.st_atime, status.st_mtime) >= oldest_use))
			continue;
		oldest = path;
		oldest_use = MAX(status.st_atime, status.st_mtime);
	}
	if (oldest)
		unlink(oldest);
}

/*
 * All jobs use one temporary name, and its lock chooses the one that writes. Others may be able to
 * write to the library, so the name must lead to no other file. EBUSY means that another job won.
 */
static int open_temporary(const char *path)
{
	auto_close int fd =
		open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666);
	struct stat held, named;

	if (fd < 0 || fstat(fd, &held) < 0)
		return -1;
	if (!S_ISREG(held.st_mode) || held.st_nlink > 1)
		return errno = EINVAL, -1;
	if ((flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) || lstat(path, &named) < 0 ||
	    named.st_ino != held.st_ino)
		return errno = EBUSY, -1;
	return take_fd(&fd);
}

/* Returns false if the library cannot be written to. */
static bool add_in(const char *library, const struct words *libraries, uint64_t hash,
		   struct trace trace, const struct inode_set *hot)
{
	const char *path = profile_path(library, hash), *temporary = format("%s.new", path);
	auto_close int fd =
		share_directories(library, path_parent(path)) < 0 ? -1 : open_temporary(temporary);

	if (fd < 0)
		return errno == EBUSY;

	scoped(profile_free) struct profile old = profile_read(libraries, hash);
	bool is_needed = needs_trace(&old, trace, hot);

	share_like(library, temporary);
	/* NFS reports a full quota only at the sync. */
	if (is_needed && write_traces(fd, trace, &old) == 0 && fdatasync(fd) == 0 &&
	    rename(temporary, path) == 0) {
		remove_oldest_if_many(path_parent(path));
		return true;
	}
	unlink(temporary);
	return !is_needed;
}

void profile_add(const struct words *libraries, uint64_t hash, struct trace trace,
		 const struct inode_set *hot)
{
	scoped(profile_free) struct profile old = profile_read(libraries, hash);

	trace.count = MIN(trace.count, PROFILE_READS_MAX);
	if (!needs_trace(&old, trace, hot))
		return;
	list_each (library, libraries)
		if (add_in(*library, libraries, hash, trace, hot))
			return;
}
