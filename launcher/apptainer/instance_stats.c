/* Apptainer's instance stats. The figures come from /proc, as an instance may have no cgroup. */
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "launcher/apptainer/instances.h"
#include "launcher/apptainer/verbs.h"
#include "launcher/jobs/consumption.h"
#include "runtime/base/clock.h"
#include "runtime/base/json.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

#define INTERVAL_SECONDS 1.0

static uint64_t memory_limit_of(const struct job_state *job)
{
	uint64_t limit = (uint64_t)job_state_get_number(job, "memory_limit");

	return limit ? limit : (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

/* Apptainer writes a size as one word, such as 1.5MiB. */
static struct quantity size_word(uint64_t bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	struct quantity word;
	double size = (double)bytes;
	size_t unit = 0;

	for (; size >= 1024; unit++)
		size /= 1024;
	snprintf(word.text, sizeof word.text, "%.4g%s", size, units[unit]);
	return word;
}

/* This allocates nothing, as it may be called every second for days. */
static void print_row(const struct job_state *job, const struct consumption *used, double load)
{
	const char *name = job_state_get(job, "name");
	int width = (int)MAX(strlen(name), strlen("INSTANCE NAME"));
	uint64_t limit = memory_limit_of(job);
	char cpu[32], memory[80], share[32], io[80];

	snprintf(cpu, sizeof cpu, "%.2f%%", 100 * load);
	snprintf(memory, sizeof memory, "%s / %s", size_word(used->memory_bytes).text,
		 size_word(limit).text);
	snprintf(share, sizeof share, "%.2f%%", 100 * (double)used->memory_bytes / (double)limit);
	snprintf(io, sizeof io, "%s / %s", size_word(used->read_bytes).text,
		 size_word(used->written_bytes).text);
	printf("%-*s    %-9s    %-19s    %-7s    %-19s    PIDS\n", width, "INSTANCE NAME",
	       "CPU USAGE", "MEM USAGE / LIMIT", "MEM %", "BLOCK I/O");
	printf("%-*s    %-9s    %-19s    %-7s    %-19s    %zu\n", width, name, cpu, memory, share,
	       io, used->processes);
}

/* These are the members of Apptainer's document for which berth has a figure. */
static void print_json(const struct job_state *job, const struct consumption *used)
{
	json_print(json_permanent(json_pack(
		"{s{s{sI}} s{s{sI sI}} s{sI} s{s[{ss sI} {ss sI}]}}", "cpu_stats", "cpu_usage",
		"total_usage", (json_int_t)(used->cpu_seconds * 1e9), "memory_stats", "usage",
		"usage", (json_int_t)used->memory_bytes, "limit", (json_int_t)memory_limit_of(job),
		"pids_stats", "current", (json_int_t)used->processes, "blkio_stats",
		"io_service_bytes_recursive", "op", "Read", "value", (json_int_t)used->read_bytes,
		"op", "Write", "value", (json_int_t)used->written_bytes)));
}

static int stream_rows(struct job_state *job, bool once, struct error *err)
{
	struct consumption before = consumption_of(job);

	for (double then = clock_now();;) {
		clock_sleep(INTERVAL_SECONDS);

		const struct consumption used = consumption_of(job);
		double now = clock_now();

		if (!job_state_process_lives(job))
			return once ? fail(err, "the instance has ended") : 0;
		if (!once && isatty(STDOUT_FILENO))
			fputs("\033[2J\033[H", stdout);
		print_row(job, &used, MAX(0, used.cpu_seconds - before.cpu_seconds) / (now - then));
		if (once || fflush(stdout) != 0)
			return 0;
		before = used;
		then = now;
	}
}

int verb_instance_stats(const struct invocation *invocation, struct error *err)
{
	struct job_states found;

	if (instances_find(invocation, &found, err) < 0)
		return -1;
	if (found.count > 1) {
		fputs("Error for command \"stats\": several instances match; name one\n", stderr);
		return STATUS_USAGE;
	}
	if (!found.count || job_state_open(found.items) < 0) {
		fputs("Error for command \"stats\": no instance found\n", stderr);
		return STATUS_USAGE;
	}
	if (!flag_is_on(invocation, "json"))
		return stream_rows(found.items, flag_is_on(invocation, "no-stream"), err);

	const struct consumption used = consumption_of(found.items);

	print_json(found.items, &used);
	return 0;
}
