#include "images/overlay/commit.h"

#include <sys/param.h>

#include "images/ext3/e2fsprogs.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

#define FREE_BLOCKS "\n  Free blocks: "
enum { PAGES_AT_ONCE = 256 };

enum page_kind { UNCHANGED, WAS_FREE, WAS_IN_USE };

/* A list reads "1-5, 7, 9-12". A page counts as free only if all of it is. */
static void note_free_blocks(const struct shadow *shadow, const char *list, unsigned char *kinds)
{
	uint64_t block_size = shadow->original->block_size, count = shadow_page_count(shadow);

	while (*list >= '0' && *list <= '9') {
		char *end;
		uint64_t first = strtoull(list, &end, 10);
		uint64_t last = *end == '-' ? strtoull(end + 1, &end, 10) : first;

		for (uint64_t page = howmany(first * block_size, SHADOW_PAGE);
		     page < MIN((last + 1) * block_size / SHADOW_PAGE, count); page++)
			kinds[page] = kinds[page] ? WAS_FREE : UNCHANGED;
		list = end + strspn(end, ", ");
	}
}

const char *shadow_list_free_blocks(const struct shadow *shadow, struct error *err)
{
	struct words argv = { 0 };
	struct spawned dump;

	words_add(&argv, "dumpe2fs", e2fsprogs_path(shadow->file));
	if (e2fsprogs_run(argv, &dump, err) < 0)
		return NULL;
	if (dump.status)
		return error_set(err, "%s", spawn_last_line(&dump)), NULL;
	return dump.answer.data;
}

static void classify(const struct shadow *shadow, const char *free_blocks, unsigned char *kinds)
{
	for (uint64_t page = 0; page < shadow_page_count(shadow); page++)
		kinds[page] = shadow->state->is_changed[page] ? WAS_IN_USE : UNCHANGED;
	/* This page holds the superblock, which is written last. */
	kinds[0] = UNCHANGED;
	for (const char *line = free_blocks; (line = strstr(line, FREE_BLOCKS));)
		note_free_blocks(shadow, line += strlen(FREE_BLOCKS), kinds);
}

/* Copies pages to the user's file. In the file from, the file system starts at from_offset. */
static int copy_run(const struct ext3 *to, int from, uint64_t from_offset, uint64_t page,
		    size_t count)
{
	static char data[PAGES_AT_ONCE * SHADOW_PAGE];
	uint64_t at = page * SHADOW_PAGE;
	size_t size = MIN(count * SHADOW_PAGE, to->size - at);

	return read_all_at(from, data, size, from_offset + at) < 0
		       ? -1
		       : write_all_at(to->fd, data, size, to->offset + at);
}

static int copy_pages(const struct shadow *shadow, const unsigned char *kinds, enum page_kind kind,
		      int from, uint64_t from_offset)
{
	uint64_t total = shadow_page_count(shadow);

	for (uint64_t page = 0, count; page < total; page += MAX(count, 1)) {
		count = 0;
		while (count < PAGES_AT_ONCE && page + count < total && kinds[page + count] == kind)
			count++;
		if (count && copy_run(shadow->original, from, from_offset, page, count) < 0)
			return -1;
	}
	return fsync(shadow->original->fd);
}

/* A lock may not reach other nodes, but every writer changes the superblock. */
int overlay_check_unchanged(const struct ext3 *original, struct error *err)
{
	struct ext3 now;

	posix_fadvise(original->fd, (off_t)original->offset, SHADOW_PAGE, POSIX_FADV_DONTNEED);
	if (ext3_read(original->fd, &now, err) < 0)
		return -1;
	if (memcmp(now.superblock, original->superblock, sizeof now.superblock) != 0)
		return fail(err, "it is in use by another program, which has just written to it");
	return 0;
}

int shadow_commit(const struct shadow *shadow, const char *free_blocks, bool *is_damaged,
		  struct error *err)
{
	const struct ext3 *original = shadow->original;
	auto_free unsigned char *kinds = allocate(shadow_page_count(shadow));

	classify(shadow, free_blocks, kinds);
	if (overlay_check_unchanged(original, err) < 0)
		return -1;
	/* A page in use may be a hole. Writing it as it is makes a full quota show in time. */
	if (copy_pages(shadow, kinds, WAS_FREE, shadow->pages, 0) < 0 ||
	    copy_pages(shadow, kinds, WAS_IN_USE, original->fd, original->offset) < 0) {
		error_set_errno(err, "write to it");
		return error_is_out_of_room(err)
			       ? fail_advice(err, "make room on the file system that holds it")
			       : -1;
	}
	if (overlay_check_unchanged(original, err) < 0)
		return -1;
	*is_damaged = true;
	if (ext3_mark_dirty(original) < 0 || fsync(original->fd) < 0 ||
	    copy_pages(shadow, kinds, WAS_IN_USE, shadow->pages, 0) < 0 ||
	    copy_run(original, shadow->pages, 0, 0, 1) < 0 || fsync(original->fd) < 0)
		return fail_errno(err, "write to it");
	*is_damaged = false;
	return 0;
}
