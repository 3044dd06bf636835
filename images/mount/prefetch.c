#include "images/mount/prefetch.h"

#include <fcntl.h>
#include <sys/param.h>

#include "images/caching/follower.h"
#include "images/mount/preload.h"
#include "images/mount/recorder.h"
#include "runtime/base/cpus.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/thread.h"

/* Neighbours among this many reads are merged into one request. */
enum { BATCH = 64, FETCHERS = 8 };
#define GAP_MAX (16 * KIB)
#define RANGE_MAX MIB
#define TABLES_MAX (8 * MIB)
#define TABLE_RANGE (256 * KIB)
/* This must be well below the size of the reader's cache. */
#define INFLATED_AHEAD_BYTES (8 * MIB)

/* Preloading takes a process and a walk through the image, so it waits for this confidence. */
enum { CONFIDENCE_TO_PRELOAD = 64 };
/* One read in this many is not preloaded, so that the job's progress can still be seen. */
enum { PRELOAD_STRIDE = 16 };

enum progress { FETCHED = 1, INFLATED = 2, PRELOADED = 4 };

static struct {
	pthread_mutex_t lock;
	pthread_cond_t can_fetch, can_inflate;
	const struct volume *image;
	int fds[PARTS_MAX]; /* -1 for a part that is read from a copy */
	pid_t container;
	bool has_fetchers, has_inflater, has_tables, is_preloading;

	struct follower followers[PROFILE_TRACES_MAX];
	uint8_t *progress[PROFILE_TRACES_MAX]; /* for each read of each trace */
	size_t count, leader;
	bool is_following;
	size_t reads_seen, unforeseen;

	struct extent tables; /* what is left to fetch of one part's tables */
	size_t parts_with_tables_left;
	struct extent ranges[BATCH]; /* the batch that is being fetched */
	size_t next_range, range_count;
} self = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
	   .can_inflate = PTHREAD_COND_INITIALIZER };

void prefetch_init(const struct volume *image)
{
	self.image = image;
}

/* Returns the index of the leader's first read that needs the step, or else limit. */
static size_t first_without(enum progress step, size_t limit)
{
	size_t index = self.followers[self.leader].next;

	while (index < limit && (self.progress[self.leader][index] & step))
		index++;
	return index;
}

static size_t fetching_horizon(void)
{
	return self.count ? follower_horizon(&self.followers[self.leader]) : 0;
}

static size_t inflating_horizon(void)
{
	return self.is_preloading
		       ? fetching_horizon()
		       : MIN(fetching_horizon(),
			     self.followers[self.leader].next +
				     INFLATED_AHEAD_BYTES / squashfs_block_size(self.image->image));
}

/* A far horizon is approached in whole batches, so that there is something to merge. */
static bool has_batch(void)
{
	const struct follower *leader = &self.followers[self.leader];
	size_t horizon = fetching_horizon(), first = first_without(FETCHED, horizon);

	return first < horizon && (first + BATCH <= horizon || horizon == leader->count ||
				   first < leader->next + BATCH);
}

static int by_start(const void *a, const void *b)
{
	uint64_t left = ((const struct extent *)a)->start,
		 right = ((const struct extent *)b)->start;

	return (left > right) - (left < right);
}

static const struct backing_file *file_at(uint64_t position)
{
	size_t part = position >> PART_SHIFT;

	return part < squashfs_part_count(self.image->image)
		       ? squashfs_file(squashfs_part(self.image->image, part))
		       : NULL;
}

static void plan_batch(void)
{
	const struct follower *leader = &self.followers[self.leader];
	uint8_t *progress = self.progress[self.leader];
	size_t horizon = fetching_horizon(), count = 0;
	struct extent blocks[BATCH];

	for (size_t i = leader->next; i < horizon && count < BATCH; i++) {
		struct extent block = squashfs_block_extent(block_of(&leader->reads[i]));

		if (!(progress[i] & FETCHED) && file_at(block.start) &&
		    WITHIN_PART(block.start) < backing_file_size(file_at(block.start)) &&
		    block.size <= squashfs_block_size(self.image->image))
			blocks[count++] = block;
		progress[i] |= FETCHED;
	}
	qsort(blocks, count, sizeof *blocks, by_start);
	self.next_range = self.range_count = 0;
	for (size_t i = 0; i < count; i++) {
		struct extent *last = self.range_count ? &self.ranges[self.range_count - 1] : NULL;
		uint64_t end = blocks[i].start + blocks[i].size;

		if (last && blocks[i].start <= last->start + last->size + GAP_MAX &&
		    end - last->start <= RANGE_MAX)
			last->size = MAX(last->size, end - last->start);
		else
			self.ranges[self.range_count++] = blocks[i];
	}
}

static bool has_tables_left(void)
{
	while (!self.tables.size && self.parts_with_tables_left)
		self.tables = squashfs_tables_extent(
			squashfs_part(self.image->image, --self.parts_with_tables_left));
	return self.tables.size;
}

static struct extent wait_for_range(void)
{
	struct extent range;

	pthread_mutex_lock(&self.lock);
	while (!has_tables_left() && self.next_range == self.range_count) {
		if (has_batch())
			plan_batch();
		else
			pthread_cond_wait(&self.can_fetch, &self.lock);
	}
	if (self.tables.size) {
		range = (struct extent){ self.tables.start, MIN(self.tables.size, TABLE_RANGE) };
		self.tables.start += range.size;
		self.tables.size -= range.size;
	} else {
		range = self.ranges[self.next_range++];
	}
	if (has_tables_left() || self.next_range < self.range_count || has_batch())
		pthread_cond_signal(&self.can_fetch);
	pthread_mutex_unlock(&self.lock);
	return range;
}

/* The bytes are dropped. They stay in the page cache, where the node's other jobs find them too. */
static void *fetch(void *unused)
{
	char *buffer = allocate_permanent(RANGE_MAX);

	for (;;) {
		struct extent range = wait_for_range();

		read_all_at(self.fds[range.start >> PART_SHIFT], buffer, range.size,
			    backing_file_offset(file_at(range.start)) + WITHIN_PART(range.start));
	}
	return unused;
}

/* Returns the next read to inflate, and where its progress is noted. */
static uint8_t *wait_for_block(struct block_read *read, bool *is_to_preload)
{
	size_t index;

	pthread_mutex_lock(&self.lock);
	while ((index = first_without(INFLATED, inflating_horizon())) >= inflating_horizon())
		pthread_cond_wait(&self.can_inflate, &self.lock);

	uint8_t *progress = &self.progress[self.leader][index];

	*progress |= INFLATED;
	*read = self.followers[self.leader].reads[index];
	*is_to_preload = index % PRELOAD_STRIDE &&
			 self.followers[self.leader].confidence >= CONFIDENCE_TO_PRELOAD;
	pthread_mutex_unlock(&self.lock);
	return progress;
}

static struct preloader *start_preloading(void)
{
	prefetch_tables();
	return self.has_tables && self.container
		       ? preloader_start(self.image->image, self.followers, self.count,
					 self.container)
		       : NULL;
}

static void *inflate(void *unused)
{
	struct squashfs_reader *reader = squashfs_reader_new(self.image->image);
	struct preloader *preloader = NULL;

	for (bool has_tried = false, is_to_preload;;) {
		struct block_read read;
		uint8_t *progress = wait_for_block(&read, &is_to_preload);
		auto_block const struct block *block = squashfs_get_block(reader, block_of(&read));

		if (is_to_preload && !has_tried)
			preloader = start_preloading();
		has_tried |= is_to_preload;
		if (!block || !is_to_preload || !preloader)
			continue;
		pthread_mutex_lock(&self.lock);
		self.is_preloading = true;
		*progress |= PRELOADED;
		pthread_mutex_unlock(&self.lock);
		preloader_send(preloader, reader, &read);
	}
	return unused;
}

/* Advice belongs to the open file. The first doubles the largest request. */
static int open_for_fetching(const struct backing_file *file)
{
	int shared = backing_file_descriptor(file);
	int fd = shared < 0 ? -1 : open(path_of_fd(shared), O_RDONLY | O_CLOEXEC);

	posix_fadvise(fd, 0, 0, POSIX_FADV_SEQUENTIAL);
	posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
	return fd;
}

/* Call this with the lock held. */
static void wake_fetchers(void)
{
	pthread_t thread;

	if (!self.has_fetchers) {
		bool has_work = false;

		self.has_fetchers = true;
		for (uint64_t i = 0; i < squashfs_part_count(self.image->image); i++)
			has_work |=
				(self.fds[i] = open_for_fetching(file_at(i << PART_SHIFT))) >= 0;
		for (int i = 0; has_work && i < FETCHERS; i++)
			pthread_create(&thread, NULL, fetch, NULL);
	}
	pthread_cond_signal(&self.can_fetch);
}

void prefetch_tables(void)
{
	uint64_t size = 0;

	for (size_t i = 0; i < squashfs_part_count(self.image->image); i++)
		size += squashfs_tables_extent(squashfs_part(self.image->image, i)).size;
	pthread_mutex_lock(&self.lock);
	if (size <= TABLES_MAX && !self.has_tables) {
		self.has_tables = true;
		self.parts_with_tables_left = squashfs_part_count(self.image->image);
		wake_fetchers();
	}
	pthread_mutex_unlock(&self.lock);
}

void prefetch_follow(const struct profile *profile, const struct inode_set *hot, pid_t container)
{
	struct follower followers[PROFILE_TRACES_MAX];
	pthread_t thread;

	for (size_t i = 0; i < profile->count; i++)
		followers[i] = follower_new(profile->traces[i], hot);
	pthread_mutex_lock(&self.lock);
	for (; self.count < profile->count; self.count++) {
		self.followers[self.count] = followers[self.count];
		self.progress[self.count] = allocate(followers[self.count].count);
	}
	self.container = container;
	self.is_following = true;
	self.has_inflater =
		self.count && cpus_count() > 1 && pthread_create(&thread, NULL, inflate, NULL) == 0;
	pthread_mutex_unlock(&self.lock);
}

static void follow_read(const struct block_read *read)
{
	bool is_foreseen = false;

	for (size_t i = 0; i < self.count; i++)
		is_foreseen |= follower_advance(&self.followers[i], read);
	for (size_t i = 0; i < self.count; i++)
		if (self.followers[i].confidence > self.followers[self.leader].confidence)
			self.leader = i;
	self.unforeseen += !is_foreseen;
}

static bool is_preloaded(const struct block_read *read)
{
	for (size_t i = 0; i < self.count; i++) {
		long index = follower_find(&self.followers[i], read);

		if (index >= 0 && (self.progress[i][index] & PRELOADED))
			return true;
	}
	return false;
}

static void record_preloaded(size_t first, size_t end)
{
	const struct follower *leader = &self.followers[self.leader];

	for (size_t i = first; i < MIN(end, leader->count); i++)
		if (self.progress[self.leader][i] & PRELOADED)
			recorder_add(&leader->reads[i]);
}

void prefetch_record(const struct block_read *read)
{
	pthread_mutex_lock(&self.lock);

	const struct follower *leader = &self.followers[self.leader];
	long index = self.is_preloading ? follower_find(leader, read) : -1;

	if (index >= 0 && follower_is_near(leader, index) && !is_preloaded(read)) {
		record_preloaded(leader->next, (size_t)index);
		recorder_add(read);
		record_preloaded((size_t)index, (size_t)index + PRELOAD_STRIDE);
	} else if (!is_preloaded(read)) {
		recorder_add(read);
	}
	pthread_mutex_unlock(&self.lock);
}

size_t prefetch_advance(void)
{
	const struct read_log *log = recorder_log();

	pthread_mutex_lock(&self.lock);
	while (self.is_following && self.reads_seen < MIN(log->count, PROFILE_READS_MAX))
		follow_read(&log->reads[self.reads_seen++]);
	if (self.next_range == self.range_count && has_batch())
		wake_fetchers();

	size_t horizon = inflating_horizon(), next = self.followers[self.leader].next;

	/* Waking a thread costs more than inflating a block, so the inflater works in bursts. */
	if (self.has_inflater && first_without(INFLATED, horizon) < (next + horizon) / 2)
		pthread_cond_signal(&self.can_inflate);

	size_t unforeseen = self.unforeseen;

	pthread_mutex_unlock(&self.lock);
	return unforeseen;
}
