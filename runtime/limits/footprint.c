#include "runtime/limits/footprint.h"

#include <sys/param.h>
#include <sys/sysmacros.h>

#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

/* Listing the process tree costs a call per thread, so it may use only a thousandth of a core. */
#define LIST_REST_FACTOR 1000
#define SECONDS_TO_TRY_A_PID 4e-6

struct member {
	pid_t pid;
	bool is_new, has_ended, awaits_count;
	uint64_t faults, resident_pages;
	struct mapped resident;
	/* No page is in the shares of two members. next_share belongs to the count in progress. */
	struct mapped share, next_share;
	uint64_t next_beside_files;
};

static uint64_t minus(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

static uint64_t total_of(struct mapped memory)
{
	return memory.anonymous + memory.shared;
}

static size_t position_of(const struct footprint *self, pid_t pid)
{
	size_t low = 0, high = self->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (self->members[middle].pid < pid)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool is_member(const struct footprint *self, pid_t pid)
{
	size_t at = position_of(self, pid);

	return at < self->count && self->members[at].pid == pid;
}

static void add_member(struct footprint *self, pid_t pid)
{
	size_t at = position_of(self, pid);

	if (is_member(self, pid))
		return;
	self->members = reallocate(self->members, (self->count + 1) * sizeof *self->members);
	memmove(self->members + at + 1, self->members + at,
		(self->count++ - at) * sizeof *self->members);
	self->members[at] = (struct member){ pid, .is_new = true };
}

/* Reads the last field of /proc/loadavg. */
static pid_t newest_pid(void)
{
	char text[128];

	file_read_head(AT_FDCWD, "/proc/loadavg", text, sizeof text);
	return strrchr(text, ' ') ? (pid_t)strtol(strrchr(text, ' '), NULL, 10) : 0;
}

static void try_pid(struct footprint *self, const struct job_scope *job, pid_t pid)
{
	struct process_stat stat;

	if (!is_member(self, pid) && process_read_stat(pid, &stat) && !stat.is_thread &&
	    (stat.parent == job->supervisor ? job_scope_has_child(job, pid)
					    : is_member(self, stat.parent)))
		add_member(self, pid);
}

/* This looks back two samples, because a process gets its pid a moment before /proc shows it. */
static void find_new_members(struct footprint *self, const struct job_scope *job)
{
	pid_t from = self->newest_pids[1], to = newest_pid();

	self->newest_pids[1] = self->newest_pids[0] ? self->newest_pids[0] : to;
	self->newest_pids[0] = to;
	if (clock_now() < self->list_due && from > 0 && to >= from &&
	    (to - from) * SECONDS_TO_TRY_A_PID < self->list_seconds) {
		for (pid_t pid = from + 1; pid <= to; pid++)
			try_pid(self, job, pid);
		return;
	}

	double start = clock_thread_cpu();
	scoped(processes_free) struct processes all = processes_descendants(job);

	for (size_t i = 0; i < all.count; i++)
		add_member(self, all.pids[i]);
	self->list_seconds = clock_thread_cpu() - start;
	self->list_due = clock_now() + LIST_REST_FACTOR * self->list_seconds;
}

static struct mapped read_resident(pid_t pid)
{
	char text[8192];

	file_read_head(AT_FDCWD, proc_path(pid, "status").text, text, sizeof text);
	return (struct mapped){ (uint64_t)text_number_after(text, "\nRssAnon:") * KIB,
				(uint64_t)text_number_after(text, "\nRssShmem:") * KIB };
}

/* New anonymous pages belong to the process alone, but new shared pages may have existed before. */
static void follow_change(struct mapped *share, struct mapped before, struct mapped now)
{
	share->anonymous = minus(share->anonymous + now.anonymous, before.anonymous);
	share->shared = minus(share->shared, minus(before.shared, now.shared));
}

void footprint_allow_for(struct footprint *self, uint64_t bytes)
{
	self->ceiling += bytes;
	self->next_ceiling += bytes;
}

/* A copy-on-write after a fork allocates a page, and shows only as a fault. */
static void update(struct footprint *self, struct member *member, const struct process_stat *stat)
{
	struct mapped now = read_resident(member->pid), before = member->resident;
	uint64_t faulted = minus(stat->faults, member->faults) * (uint64_t)getpagesize();

	if (member->is_new && stat->is_plain_fork) {
		size_t at = position_of(self, stat->parent);
		uint64_t inherited =
			is_member(self, stat->parent) ? total_of(self->members[at].resident) : 0;

		/*
		 * A count in progress may have attributed a share to the new process without
		 * reading it.
		 */
		if (self->is_counting || self->shares_are_fresh)
			footprint_allow_for(self, total_of(now));
		footprint_allow_for(self, faulted + minus(total_of(now), inherited));
	} else {
		footprint_allow_for(self, MAX(faulted, minus(total_of(now), total_of(before))));
		follow_change(&member->share, before, now);
		follow_change(&member->next_share, before, now);
	}
	member->is_new = false;
	member->faults = stat->faults;
	member->resident_pages = stat->resident_pages;
	member->resident = now;
}

static void add_to(struct mapped *sum, struct mapped more)
{
	sum->anonymous += more.anonymous;
	sum->shared += more.shared;
}

static void add_up(struct footprint *self)
{
	struct mapped shares = { 0 }, next_shares = { 0 }, largest = { 0 }, all = { 0 };

	for (const struct member *member = self->members; member < self->members + self->count;
	     member++) {
		add_to(&shares, member->share);
		add_to(&next_shares, member->next_share);
		add_to(&all, member->resident);
		largest.anonymous = MAX(largest.anonymous, member->resident.anonymous);
		largest.shared = MAX(largest.shared, member->resident.shared);
	}
	self->at_least.anonymous =
		MAX(MAX(shares.anonymous, next_shares.anonymous), largest.anonymous);
	self->at_least.shared = MAX(MAX(shares.shared, next_shares.shared), largest.shared);
	self->resident_sum = total_of(all);
	self->at_most = MIN(self->ceiling, self->resident_sum);
}

void footprint_sample(struct footprint *self, const struct job_scope *job)
{
	struct process_stat stat;
	size_t kept = 0;

	find_new_members(self, job);
	for (size_t i = 0; i < self->count; i++) {
		struct member *member = &self->members[i];

		if (!process_read_stat(member->pid, &stat))
			member->has_ended = true;
		else if (member->is_new || stat.faults != member->faults ||
			 stat.resident_pages != member->resident_pages)
			update(self, member, &stat);
	}
	for (size_t i = 0; i < self->count; i++) {
		if (!self->members[i].has_ended)
			self->members[kept++] = self->members[i];
		else if (self->members[i].awaits_count)
			self->next_ceiling += total_of(self->members[i].resident);
	}
	self->count = kept;
	self->shares_are_fresh = false;
	add_up(self);
}

/* Reads the share with each page divided among the processes that map it. False on failure. */
static bool read_proportional(pid_t pid, struct mapped resident, struct mapped *share)
{
	char text[4096];

	if (file_read_head(AT_FDCWD, proc_path(pid, "smaps_rollup").text, text, sizeof text) < 0)
		return false;

	uint64_t all_kinds = (uint64_t)text_number_after(text, "\nPss:") * KIB;

	/* Before Linux 5.3, Pss is not split by kind, and includes the page cache. */
	share->anonymous = MIN(all_kinds, resident.anonymous);
	share->shared = MIN(all_kinds - share->anonymous, resident.shared);
	if (strstr(text, "\nPss_Anon:"))
		*share = (struct mapped){ (uint64_t)text_number_after(text, "\nPss_Anon:") * KIB,
					  (uint64_t)text_number_after(text, "\nPss_Shmem:") * KIB };
	return true;
}

/* A mapping's first line is "START-END MODE OFFSET MAJOR:MINOR INODE PATH". */
static bool maps_one_of(const char *line, const struct memory_files *files)
{
	for (int field = 0; field < 3 && line; field++)
		line = strchr(line + 1, ' ');
	if (!line)
		return false;

	char *end;
	unsigned major = (unsigned)strtoul(line, &end, 16);
	unsigned minor = (unsigned)strtoul(end + (*end == ':'), &end, 16);

	return memory_files_contain(files, makedev(major, minor), strtoull(end, NULL, 10));
}

static uint64_t share_of_files(pid_t pid, const struct memory_files *files)
{
	auto_fclose FILE *smaps = fopen(proc_path(pid, "smaps").text, "re");
	auto_free char *line = NULL;
	size_t room = 0;
	uint64_t bytes = 0;
	bool counts = false;

	while (smaps && getline(&line, &room, smaps) > 0) {
		if (strchr("0123456789abcdef", *line))
			counts = maps_one_of(line, files);
		else if (counts && after(line, "Pss:"))
			bytes += (uint64_t)text_number_after(line, "Pss:") * KIB;
	}
	return bytes;
}

static void count_member(struct footprint *self, struct member *member,
			 const struct memory_files *files)
{
	struct mapped share = { 0 };
	struct process_stat stat;

	if (!read_proportional(member->pid, member->resident, &share))
		self->next_ceiling += total_of(member->resident);
	member->next_beside_files =
		minus(share.shared,
		      share.shared && files->count ? share_of_files(member->pid, files) : 0);
	self->next_ceiling += share.anonymous + member->next_beside_files;
	/*
	 * The count already includes memory gained since the sample, so update the sample now to
	 * avoid adding that memory twice.
	 */
	if (process_read_stat(member->pid, &stat))
		update(self, member, &stat);
	member->next_share = (struct mapped){ MIN(share.anonymous, member->resident.anonymous),
					      MIN(share.shared, member->resident.shared) };
	member->awaits_count = false;
}

void footprint_count(struct footprint *self, const struct memory_files *files, double seconds)
{
	double pause_at = clock_now() + seconds;

	for (size_t i = 0; i < self->count && !self->is_counting; i++) {
		self->members[i].awaits_count = true;
		self->members[i].next_share = (struct mapped){ 0 };
		self->members[i].next_beside_files = 0;
	}
	self->next_ceiling = self->is_counting ? self->next_ceiling : 0;
	self->is_counting = self->shares_are_fresh = true;
	for (size_t i = 0; i < self->count; i++) {
		if (!self->members[i].awaits_count)
			continue;
		count_member(self, &self->members[i], files);
		if (clock_now() >= pause_at)
			return;
	}
	self->is_counting = false;
	self->ceiling = self->next_ceiling;
	self->shared_beside_files = 0;
	for (size_t i = 0; i < self->count; i++) {
		self->members[i].share = self->members[i].next_share;
		self->shared_beside_files += self->members[i].next_beside_files;
	}
}

struct processes footprint_processes(const struct footprint *self)
{
	struct processes all = { 0 };

	for (size_t i = 0; i < self->count; i++)
		processes_add(&all, self->members[i].pid);
	return all;
}

void footprint_free(struct footprint *self)
{
	free(self->members);
	*self = (struct footprint){ 0 };
}

uint64_t footprint_of_process(pid_t pid)
{
	struct mapped resident = read_resident(pid), share = resident;

	read_proportional(pid, resident, &share);
	return total_of(share);
}
