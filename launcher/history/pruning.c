#include "launcher/history/pruning.h"

#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/clock.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

/* No job waits in a queue for longer than this. */
#define ALIVE_SECONDS_MAX (90 * 86400.0)

static uint64_t size_of(const struct past_job *job)
{
	uint64_t bytes = 0;

	list_each (entry, &job->entries)
		bytes += MAX(entry->kibibytes, BLOCK_KIBIBYTES) * KIB;
	return bytes;
}

static bool is_needed(const struct past_job *job)
{
	return past_job_may_be_alive(job) && !past_job_was_cancelled(job, "") &&
	       (double)job->newest->time / 1000 > clock_unix() - ALIVE_SECONDS_MAX;
}

/* A side file comes before its job's first record, so a young one is spared. */
static void remove_side_files(const char *history, const struct words *files,
			      const struct words *needed_keys)
{
	list_each (file, files) {
		const char *path = path_join(history, *file);
		struct stat status;

		if (!words_contain_sorted(needed_keys, text_before(*file, ".")) &&
		    lstat(path, &status) == 0 && (double)status.st_mtime < clock_unix() - 86400)
			unlink(path);
	}
}

struct past_jobs history_prune(const char *history, uint64_t limit,
			       const struct history_listing *listing)
{
	struct past_jobs all = past_jobs_from(&listing->entries), left = { .items = all.items };
	struct words needed_keys = { 0 };
	uint64_t bytes = 0;

	list_each (job, &all)
		bytes += size_of(job);
	list_each (job, &all) {
		bool is_newest = job == all.items + all.count - 1;

		words_add(&needed_keys, is_needed(job) ? job->first->key : NULL);
		if (bytes <= limit || is_newest || is_needed(job)) {
			left.items[left.count++] = *job;
			continue;
		}
		bytes -= size_of(job);
		list_each (entry, &job->entries)
			unlink(path_join(history, entry->file));
	}
	words_sort(&needed_keys);
	remove_side_files(history, &listing->side_files, &needed_keys);
	return left;
}
