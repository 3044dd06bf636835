#include "images/mount/learning.h"

#include <pthread.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "images/mount/prefetch.h"
#include "images/mount/recorder.h"
#include "images/squashfs/parts.h"
#include "runtime/base/clock.h"
#include "runtime/base/server_status.h"
#include "runtime/base/spawn.h"

/* A job that makes fewer requests than these is over before reading ahead could help it. */
enum { READS_BEFORE_PROFILE = 48, LOOKUPS_BEFORE_TABLES = 200 };

/* How long the job must have read nothing before the profile is saved, or files are copied. */
#define SAVING_QUIET_SECONDS 2.0
#define COPYING_QUIET_SECONDS 0.1
/* The pause after each round of copying doubles, so that a long job makes few layers. */
#define FIRST_PAUSE_SECONDS 1.0
#define LONGEST_PAUSE_SECONDS 600.0

static struct {
	const struct image_request *request; /* NULL if nothing is learned */
	const struct volume *image;
	int fd, status, log;
	atomic_size_t lookups;
	pthread_once_t hot_is_read;
	struct inode_set hot;

	pthread_mutex_t saving;
	atomic_size_t unforeseen, unforeseen_when_saved;
	atomic_bool has_news;
} self = { .hot_is_read = PTHREAD_ONCE_INIT, .saving = PTHREAD_MUTEX_INITIALIZER };

static void read_hot_files(void)
{
	list_each (layer, &self.request->hot_layers)
		inode_set_add_layer(&self.hot, AT_FDCWD, *layer);
	inode_set_sort(&self.hot);
}

static const struct inode_set *hot_files(void)
{
	pthread_once(&self.hot_is_read, read_hot_files);
	return &self.hot;
}

static struct server_status read_status(void)
{
	struct server_status status = { 0 };

	read_all_at(self.status, &status, sizeof status, 0);
	return status;
}

static void set_has_news(bool has_news)
{
	if (atomic_exchange(&self.has_news, has_news) != has_news)
		write_all_at(self.status, &(char){ has_news }, 1,
			     offsetof(struct server_status, has_profile_to_save));
}

static void follow_job(void)
{
	const struct read_log *log = recorder_log();

	self.unforeseen = prefetch_advance();
	if (profile_lacks_much(self.unforeseen - MIN(self.unforeseen, self.unforeseen_when_saved),
			       MIN(log->count, PROFILE_READS_MAX)))
		set_has_news(true);
}

static void *save_profile(void *unused)
{
	pthread_mutex_lock(&self.saving);
	if (self.has_news) {
		self.unforeseen_when_saved = self.unforeseen;
		profile_add(&self.request->library, squashfs_profile_key(self.image->image),
			    trace_of(recorder_log()), hot_files());
		set_has_news(false);
		follow_job();
	}
	pthread_mutex_unlock(&self.saving);
	return unused;
}

static void *keep_profile(void *unused)
{
	struct profile profile =
		profile_read(&self.request->library, squashfs_profile_key(self.image->image));

	prefetch_follow(&profile, hot_files(), read_status().container);
	profile_free(&profile);
	follow_job();
	for (size_t count = 0;;) {
		recorder_wait(count, SAVING_QUIET_SECONDS);
		count = recorder_log()->count;
		save_profile(NULL);
	}
	return unused;
}

static bool has_cold_files(size_t first, size_t end)
{
	for (size_t i = first; i < end; i++)
		if (inode_set_find(hot_files(), recorder_log()->reads[i].inode) < 0)
			return true;
	return false;
}

/* Returns false if the round should be repeated. */
static bool copy_hot_files(void)
{
	struct image_request request = *self.request;
	/* A process that is dying must not hold the job's standard error open. */
	auto_close int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	int status = 0;

	request.offset = (double)self.image->offset;

	pid_t child =
		spawn_program((struct spawn){ image_request_encode("keep-hot", &request).items,
					      .errors = nowhere },
			      self.fd, self.log);

	return child < 0 || (waitpid(child, &status, 0) > 0 && status == 0);
}

static void *keep_hot_files(void *unused)
{
	double pause = FIRST_PAUSE_SECONDS;

	clock_sleep(COPYING_QUIET_SECONDS);
	for (size_t done = 0;;) {
		recorder_wait(done, COPYING_QUIET_SECONDS);

		size_t count = recorder_log()->count;

		if (!has_cold_files(done, count) || read_status().has_no_overlay) {
			done = count;
			continue;
		}
		done = copy_hot_files() ? count : done;
		clock_sleep(pause);
		pause = MIN(2 * pause, LONGEST_PAUSE_SECONDS);
	}
	return unused;
}

static void start_thread(void *(*run)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, NULL) == 0)
		pthread_detach(thread);
}

void learning_start(const struct image_request *request, const struct volume *image, int fd,
		    int status)
{
	/* The berth that locked them may be a rank that ends before the others. */
	list_each (layer, &request->hot_layers)
		flock(open(*layer, O_LIST), LOCK_SH | LOCK_NB);
	if (!request->library.count || (self.log = recorder_start()) < 0)
		return;
	self.request = request;
	self.image = image;
	self.fd = fd;
	self.status = status;
	prefetch_init(image);
	if (request->identity)
		start_thread(keep_hot_files);
}

void learning_note_read(uint64_t inode, struct stored_block block)
{
	static atomic_bool has_profile_thread;

	if (!self.request)
		return;
	recorder_touch();
	prefetch_record(
		&(struct block_read){ inode, block.where, .size_and_flag = block.size_and_flag });
	if (recorder_log()->count < READS_BEFORE_PROFILE)
		return;
	if (!atomic_exchange(&has_profile_thread, true))
		start_thread(keep_profile);
	follow_job();
}

void learning_note_lookup(void)
{
	if (self.request && ++self.lookups == LOOKUPS_BEFORE_TABLES)
		prefetch_tables();
}

void learning_finish(void)
{
	struct timespec deadline = clock_span(clock_unix() + PROFILE_SAVING_SECONDS);
	pthread_t thread;

	if (self.has_news && pthread_create(&thread, NULL, save_profile, NULL) == 0 &&
	    pthread_timedjoin_np(thread, NULL, &deadline) != 0)
		pthread_detach(thread);
}
