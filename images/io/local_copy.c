/* The copy holds the original's bytes at their own offsets, and then the pages' checksums. */
#include "images/io/local_copy.h"

#include <libdeflate.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>

#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"

#define PAGE (4 * KIB)
/* The least that is fetched at once. */
#define SEGMENT (128 * KIB)
#define PAGES_IN_CHUNK (COPY_CHUNK / PAGE)
#define POLL_SECONDS 0.0005
/* The process that is fetching a range may have been suspended. */
#define PATIENCE_SECONDS 2.0

struct local_copy {
	int fd;
	uint64_t size;
	atomic_bool is_filling;
	atomic_uint_fast64_t bytes_fetched;
	int original, direct; /* direct is the same file with O_DIRECT, or -1 */
	struct stat opened;
};

static uint64_t sum_position(uint64_t size, uint64_t where)
{
	return roundup(size, COPY_CHUNK) + howmany(where, PAGE) * sizeof(uint32_t);
}

uint64_t local_copy_room(uint64_t size)
{
	return sum_position(size, size);
}

size_t local_copy_chunks(const struct local_copy *copy)
{
	return howmany(copy->size, COPY_CHUNK);
}

struct local_copy *local_copy_new(int fd, uint64_t size)
{
	struct local_copy *copy = allocate_permanent(sizeof *copy);

	copy->fd = fd;
	copy->size = size;
	return copy;
}

int local_copy_set_original(struct local_copy *copy, int original)
{
	if (fstat(original, &copy->opened) < 0)
		return -1;
	copy->original = original;
	/* Through the page cache a read would be split at the read-ahead size, and held twice. */
	copy->direct = open(path_of_fd(original), O_RDONLY | O_DIRECT | O_CLOEXEC);
	copy->is_filling = true;
	return 0;
}

bool local_copy_is_filling(const struct local_copy *copy)
{
	return copy->is_filling;
}

uint64_t local_copy_bytes_fetched(const struct local_copy *copy)
{
	return copy->bytes_fetched;
}

/* No sum is 0, which is what a hole reads as. */
static uint32_t sum_of_page(const char *pages, size_t size, size_t page)
{
	uint32_t sum = libdeflate_crc32(0, pages + page * PAGE, MIN(PAGE, size - page * PAGE));

	return sum ? sum : 1;
}

/* Reads whole pages of one chunk. */
static int read_pages(const struct local_copy *copy, uint64_t start, char *pages, size_t size)
{
	uint32_t sums[PAGES_IN_CHUNK] = { 0 };
	size_t count = howmany(size, PAGE);

	if (read_all_at(copy->fd, sums, count * sizeof *sums, sum_position(copy->size, start)) <
		    0 ||
	    !*sums || read_all_at(copy->fd, pages, size, start) < 0)
		return errno = ENODATA, -1;
	for (size_t page = 0; page < count; page++)
		if (sums[page] != sum_of_page(pages, size, page))
			return errno = ENODATA, -1;
	return 0;
}

static bool has_segment(const struct local_copy *copy, uint64_t start, enum fetching fetching,
			char *buffer)
{
	uint32_t sum;

	if (fetching == FETCH_AND_CHECK)
		return read_pages(copy, start, buffer, MIN(SEGMENT, copy->size - start)) == 0;
	return read_all_at(copy->fd, &sum, sizeof sum, sum_position(copy->size, start)) == 0 && sum;
}

/* The lock only saves fetching twice. It belongs to the open file, so the copy is opened anew. */
static int lock_range(const struct local_copy *copy, uint64_t start, size_t size)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = (off_t)start, .l_len = (off_t)size };
	double deadline = clock_now() + PATIENCE_SECONDS;
	char path[32];

	snprintf(path, sizeof path, "/proc/self/fd/%d", copy->fd);

	int fd = open(path, O_WRONLY | O_CLOEXEC);

	while (fcntl(fd, F_OFD_SETLK, &lock) < 0 && errno == EAGAIN && clock_now() < deadline)
		clock_sleep(POLL_SECONDS);
	return fd;
}

static int read_original(const struct local_copy *copy, uint64_t start, char *data, size_t size)
{
	struct stat now;

	if ((pread(copy->direct, data, roundup(size, PAGE), (off_t)start) != (ssize_t)size &&
	     read_all_at(copy->original, data, size, start) < 0) ||
	    fstat(copy->original, &now) < 0)
		return -1;
	if (now.st_size != copy->opened.st_size ||
	    memcmp(&now.st_mtim, &copy->opened.st_mtim, sizeof now.st_mtim) != 0)
		return errno = ESTALE, -1;
	return 0;
}

static int write_pages(const struct local_copy *copy, uint64_t start, const char *data, size_t size)
{
	uint32_t sums[PAGES_IN_CHUNK];
	size_t count = howmany(size, PAGE);

	for (size_t page = 0; page < count; page++)
		sums[page] = sum_of_page(data, size, page);
	if (write_all_at(copy->fd, data, size, start) < 0 ||
	    write_all_at(copy->fd, sums, count * sizeof *sums, sum_position(copy->size, start)) < 0)
		return -1;
	/* A cgroup at its memory limit can reclaim only the pages that have been written out. */
	sync_file_range(copy->fd, (off_t)start, (off_t)size, SYNC_FILE_RANGE_WRITE);
	return 0;
}

/* Fetches the missing segments in a part of one chunk, and neighbours in one read. */
static ssize_t fetch_segments(struct local_copy *copy, uint64_t start, uint64_t end,
			      enum fetching fetching)
{
	if (!copy->is_filling)
		return errno = ENODATA, -1;

	auto_close int lock = lock_range(copy, start, end - start);
	auto_free char *data = aligned_alloc(PAGE, end - start);
	ssize_t fetched = 0;

	end = MIN(end, copy->size);
	for (uint64_t run_end; data && start < end; start = run_end + SEGMENT) {
		for (run_end = start; run_end < end && !has_segment(copy, run_end, fetching, data);)
			run_end += SEGMENT;

		size_t size = MIN(run_end, end) - start;

		if (size && (read_original(copy, start, data, size) < 0 ||
			     write_pages(copy, start, data, size) < 0)) {
			copy->is_filling = false;
			return -1;
		}
		fetched += (ssize_t)size;
		copy->bytes_fetched += size;
	}
	return data ? fetched : -1;
}

ssize_t local_copy_fetch(struct local_copy *copy, size_t chunk, enum fetching fetching)
{
	return fetch_segments(copy, chunk * COPY_CHUNK, (chunk + 1) * COPY_CHUNK, fetching);
}

int local_copy_read(struct local_copy *copy, uint64_t where, void *data, size_t size)
{
	if (where > copy->size || size > copy->size - where)
		return errno = ENODATA, -1;
	for (char *rest = data; size;) {
		size_t taken = MIN(size, COPY_CHUNK - where % COPY_CHUNK);
		uint64_t start = where - where % PAGE;
		size_t span = MIN(roundup(where + taken, PAGE), copy->size) - start;
		auto_free char *margins = span == taken ? NULL : reallocate(NULL, span);
		char *pages = margins ? margins : rest;

		if (read_pages(copy, start, pages, span) < 0 &&
		    (fetch_segments(copy, start - start % SEGMENT, roundup(start + span, SEGMENT),
				    FETCH_AND_CHECK) < 0 ||
		     read_pages(copy, start, pages, span) < 0))
			return -1;
		if (margins)
			memcpy(rest, margins + where % PAGE, taken);
		rest += taken;
		where += taken;
		size -= taken;
	}
	return 0;
}
