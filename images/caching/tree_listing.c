#include "images/caching/tree_listing.h"

#include <limits.h>
#include <pthread.h>
#include <sys/param.h>

#include "images/datasets/batch.h"
#include "images/io/progress.h"
#include "images/io/workers.h"
#include "runtime/base/clock.h"
#include "runtime/base/new_calls.h"
#include "runtime/base/text.h"

#define DISK_BLOCK (4 * KIB)

struct spread {
	struct listed_entry *entries;
	size_t count;
	int (*task)(void *, struct listed_entry *, struct error *);
	void *context;
};

static int run_spread(void *context, size_t turn, struct error *err)
{
	const struct spread *self = context;
	size_t index = turn % SERVER_THREADS * howmany(self->count, SERVER_THREADS) +
		       turn / SERVER_THREADS;

	return index < self->count ? self->task(self->context, &self->entries[index], err) : 0;
}

int tree_listing_each(const struct tree_listing *listing, size_t first,
		      int (*task)(void *context, struct listed_entry *, struct error *),
		      void *context, struct error *err)
{
	struct spread spread = { listing->items + first, listing->count - first, task, context };

	return workers_run(howmany(spread.count, SERVER_THREADS) * SERVER_THREADS,
			   MIN(spread.count, SERVER_THREADS), run_spread, &spread, err);
}

struct scan {
	const char *top;
	enum stamps stamps;
	pthread_mutex_t lock;
	struct tree_listing *listing;
	struct LIST_OF(struct listed_entry) next_level;
};

static int take_stamp(struct scan *self, const char *path, struct listed_entry *entry)
{
	struct cached_status fresh;

	if (syscall(SYS_statx, AT_FDCWD, path,
		    AT_SYMLINK_NOFOLLOW | (self->stamps == FRESH_STAMPS ? STATUS_FORCE_SYNC : 0),
		    STATUS_WANTED, &fresh) < 0)
		return -1;

	const struct stat status = {
		.st_ino = fresh.inode,
		.st_size = (off_t)fresh.size,
		.st_mtim = { fresh.written.seconds, fresh.written.nanoseconds },
		.st_ctim = { fresh.changed.seconds, fresh.changed.nanoseconds }
	};
	struct tree_listing *listing = self->listing;

	entry->stamp = stamp_of(&status);
	entry->type = fresh.mode & S_IFMT;
	pthread_mutex_lock(&self->lock);
	listing->signature += text_hash(entry->path, entry->stamp);
	listing->bytes += roundup(fresh.size, DISK_BLOCK);
	if (clock_seconds(status.st_ctim) > clock_seconds(listing->last_change))
		listing->last_change = status.st_ctim;
	pthread_mutex_unlock(&self->lock);
	return 0;
}

static int add_children(struct scan *self, const char *path, const char *parent, struct error *err)
{
	auto_closedir DIR *directory = directory_open(AT_FDCWD, path);
	bool is_too_long = false;

	if (!directory)
		return fail_errno(err, "list %s", path);
	/* A listing that fails half way must not pass for a short one. */
	for (const struct dirent *child;
	     !is_too_long && (errno = 0, child = directory_next(directory));) {
		pthread_mutex_lock(&self->lock);
		list_add(&self->next_level, { format("%s/%s", parent, child->d_name),
					      .type = DTTOIF((mode_t)child->d_type) });
		is_too_long = self->listing->count + self->next_level.count > LISTED_ENTRIES_MAX;
		pthread_mutex_unlock(&self->lock);
	}
	if (!is_too_long && errno)
		return fail_errno(err, "list %s", path);
	return is_too_long ? fail(err, "it has more than the limit of %d entries; pack it in parts",
				  LISTED_ENTRIES_MAX)
			   : 0;
}

static int visit(void *context, struct listed_entry *entry, struct error *err)
{
	struct scan *self = context;
	char path[PATH_MAX];

	progress_add(0);
	if (snprintf(path, sizeof path, "%s%s", self->top, entry->path) >= PATH_MAX)
		return fail(err, "%.200s is past the limit of %d bytes", path, PATH_MAX - 1);
	if (self->stamps != NO_STAMPS && take_stamp(self, path, entry) < 0)
		return fail_errno(err, "examine %s", path);
	return S_ISDIR(entry->type) ? add_children(self, path, entry->path, err) : 0;
}

int tree_listing_read(const char *top, enum stamps stamps, struct tree_listing *listing,
		      struct error *err)
{
	struct scan self = { top, stamps, PTHREAD_MUTEX_INITIALIZER, .listing = listing };

	*listing = (struct tree_listing){ 0 };
	list_add(listing, { "", .type = S_IFDIR });
	for (size_t first = 0; first < listing->count; self.next_level.count = 0) {
		if (tree_listing_each(listing, first, visit, &self, err) < 0)
			return -1;
		first = listing->count;
		list_each (entry, &self.next_level)
			list_add(listing, *entry);
	}
	return 0;
}
