#include "images/caching/pacing.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "runtime/base/clock.h"

#define STEP_SECONDS 0.002
#define QUIET_SECONDS 0.05
#define CONTENDED_SECONDS 0.001
#define BACKOFF_MAX_SECONDS 0.1
#define PENDING_BYTES_MAX (4 * MIB)

enum { LOWEST_NICE = 19, PENDING_FILES_MAX = 64 };
/* The lowest of the best-effort class. In the idle class a write could outlast the job. */
enum { IOPRIO_FOR_PROCESS = 1, IOPRIO_LOW = 2 << 13 | 7 };

static struct {
	const struct read_log *job;
	double next_check, backoff;
	int pending[PENDING_FILES_MAX];
	size_t pending_files, pending_bytes;
} pacing;

void pacing_begin(const struct read_log *job)
{
	pacing.job = job;
	setpriority(PRIO_PROCESS, 0, LOWEST_NICE);
	syscall(SYS_ioprio_set, IOPRIO_FOR_PROCESS, 0, IOPRIO_LOW);
}

/* A nice value has no effect on a job in another cgroup or session, so this also stands back. */
void pacing_yield(void)
{
	if (!pacing.job || clock_now() < pacing.next_check)
		return;

	double before = clock_now();

	sched_yield();
	pacing.backoff = clock_now() - before < CONTENDED_SECONDS
				 ? pacing.backoff / 2
				 : MIN(2 * pacing.backoff + STEP_SECONDS, BACKOFF_MAX_SECONDS);
	if (pacing.backoff >= STEP_SECONDS)
		clock_sleep(pacing.backoff);
	while (clock_now() < pacing.job->last_read_at + QUIET_SECONDS)
		clock_sleep(QUIET_SECONDS);
	pacing.next_check = clock_now() + STEP_SECONDS;
}

int pacing_flush(void)
{
	int result = 0;

	for (size_t i = 0; i < pacing.pending_files; i++) {
		result |= sync_file_range(pacing.pending[i], 0, 0,
					  SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE |
						  SYNC_FILE_RANGE_WAIT_AFTER);
		posix_fadvise(pacing.pending[i], 0, 0, POSIX_FADV_DONTNEED);
		close_fd(&pacing.pending[i]);
	}
	pacing.pending_files = pacing.pending_bytes = 0;
	return result;
}

int pacing_write_behind(int fd, size_t bytes)
{
	if (!pacing.job)
		return 0;

	int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	if (copy < 0)
		return -1;
	sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	pacing.pending[pacing.pending_files++] = copy;
	pacing.pending_bytes += bytes;
	return pacing.pending_files < PENDING_FILES_MAX && pacing.pending_bytes < PENDING_BYTES_MAX
		       ? 0
		       : pacing_flush();
}
