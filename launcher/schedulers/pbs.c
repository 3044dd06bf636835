/* Reads an OpenPBS or Torque allocation. No variable holds its memory, or OpenPBS's time limit. */
#include "launcher/schedulers/pbs.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>
#include <unistd.h>

#include "launcher/schedulers/allocation.h"
#include "launcher/schedulers/query.h"
#include "launcher/schedulers/readers.h"
#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

#define TIME_ORIGIN origin_of(ORIGIN_ALLOCATION, "PBS's walltime")
/* How far the server's figure for the time used may lag behind. */
#define ACCOUNTING_LAG_SECONDS 300

const char *qstat_attribute(const char *qstat_output, const char *name)
{
	const char *label = format(" %s = ", name),
		   *line = qstat_output ? strcasestr(qstat_output, label) : NULL;

	return line ? text_trimmed(
			      text_span(line + strlen(label), strcspn(line + strlen(label), "\n")))
		    : NULL;
}

static const char *ask_qstat(const struct allocation *allocation, double age_seconds)
{
	struct words command = { 0 };

	/* PBS gives a job a bare PATH, and keeps the one with which it was submitted. */
	words_add(&command, "/bin/sh", "-c",
		  "PATH=${PBS_O_PATH:+$PBS_O_PATH:}$PATH:/opt/pbs/bin qstat -f \"$PBS_JOBID\"");
	return scheduler_query(allocation->cache, format("pbs %s", allocation->job_id), &command,
			       age_seconds);
}

static double duration_in(const char *qstat_output, const char *name)
{
	const char *text = qstat_attribute(qstat_output, name);
	struct error ignored;
	double seconds;

	return text && parse_duration(text, &seconds, &ignored) == 0 ? seconds : 0;
}

static double size_in(const char *qstat_output, const char *name)
{
	const char *text = qstat_attribute(qstat_output, name);
	struct error ignored;
	uint64_t bytes;

	return text && parse_size(text, &bytes, &ignored) == 0 ? (double)bytes : 0;
}

/* Returns 0 if the time is unknown. PBS writes the node file when the job starts. */
static double start_of_job(const char *qstat_output)
{
	const char *stime = qstat_attribute(qstat_output, "stime"),
		   *nodes = getenv_filled("PBS_NODEFILE");
	const char *text = stime ? stime : qstat_attribute(qstat_output, "start_time");
	struct tm local = { .tm_isdst = -1 };
	struct stat status;

	if (text && strptime(text, "%a %b %d %T %Y", &local))
		return (double)mktime(&local);
	return nodes && stat(nodes, &status) == 0 ? (double)status.st_mtime : 0;
}

static void set_times(struct allocation *allocation, const char *qstat_output, double seconds)
{
	double start = start_of_job(qstat_output),
	       used = duration_in(qstat_output, "resources_used.walltime");

	/* The time that a job spent suspended does not count. */
	if (used > 0)
		start = MAX(start, clock_unix() - used - ACCOUNTING_LAG_SECONDS);
	allocation->seconds = (struct limit){ seconds, TIME_ORIGIN, BY_SCHEDULER };
	allocation->deadline = (struct limit){ seconds > 0 && start > 0 ? start + seconds : 0,
					       TIME_ORIGIN, BY_SCHEDULER };
}

static void ask_times(struct allocation *allocation, double age_seconds)
{
	const char *qstat_output = ask_qstat(allocation, age_seconds);

	if (qstat_output)
		set_times(allocation, qstat_output,
			  duration_in(qstat_output, "Resource_List.walltime"));
}

/* RLIMIT_RSS holds either mem, the job's memory on this node, or pmem, that of one process. */
static void read_memory(struct allocation *allocation, const char *qstat_output)
{
	const char *nodes = qstat_attribute(qstat_output, "Resource_List.nodect");
	double total = size_in(qstat_output, "Resource_List.mem"),
	       each = size_in(qstat_output, "Resource_List.pmem");
	struct limit *memory = &allocation->memory_bytes;

	*memory = (struct limit){ read_resident_limit(), origin_of(ORIGIN_ALLOCATION, "PBS's mem"),
				  BY_WATCHDOG };
	if (total > 0 && (each > 0 || memory->value == 0) && (!nodes || equal(nodes, "1")))
		memory->value = total;
	else if (each > 0)
		*memory = (struct limit){ each * MAX(allocation->cpus.value, 1),
					  origin_of(ORIGIN_ALLOCATION, "PBS's pmem"), BY_WATCHDOG };
	allocation->memory_may_be_per_rank = true;
}

static const char *short_host_name(void)
{
	char host[256] = "";

	gethostname(host, sizeof host - 1);
	return text_before(host, ".");
}

/* OpenPBS's exec_vnode looks like (n1:ncpus=1:ngpus=1)+(n2[0]:ngpus=1+n2[1]:ngpus=1). */
static struct words resources_placed_here(const char *qstat_output)
{
	const char *placed = qstat_attribute(qstat_output, "exec_vnode"), *host = short_host_name();
	struct words vnodes = text_split(placed ? text_replace(placed, "(", "") : "", '+');
	struct words resources = { 0 };

	list_each (vnode, &vnodes) {
		struct words parts = text_split(text_before(*vnode, ")"), ':');

		if (strcasecmp(text_before(parts.items[0], ".["), host) != 0)
			continue;
		list_each (part, &parts)
			if (strchr(*part, '='))
				list_add(&resources, *part);
	}
	return resources;
}

/* The job's totals, divided among its chunks. */
static struct words resources_of_one_chunk(const char *qstat_output)
{
	const char *nodes = qstat_attribute(qstat_output, "Resource_List.nodect");
	unsigned long chunks = MAX(nodes ? strtoul(nodes, NULL, 10) : 1, 1);
	struct words lines = text_split(qstat_output, '\n'), resources = { 0 };

	list_each (line, &lines) {
		const char *name = after(text_trimmed(*line), "Resource_List.");
		const char *total = name ? strstr(name, " = ") : NULL;

		if (total)
			list_add(&resources, format("%s=%lu", text_before(name, " "),
						    howmany(strtoul(total + 3, NULL, 10), chunks)));
	}
	return resources;
}

static struct resources ask_resources(const struct allocation *allocation)
{
	const char *answer = ask_qstat(allocation, AGE_AT_START_SECONDS);
	/* qstat folds long lines. */
	const char *qstat_output = text_replace(answer ? answer : "", "\n\t", "");
	struct words placed = resources_placed_here(qstat_output);

	/* A vnode need not be named after its host. */
	return (struct resources){ .of_job = placed.count ? placed
							  : resources_of_one_chunk(qstat_output) };
}

/* Torque's GPU file has a line HOST-gpuINDEX for each GPU. The hooks read CUDA_VISIBLE_DEVICES, so
 * that is set from the file. */
static void name_gpus_for_hooks(void)
{
	const char *path = getenv_filled("PBS_GPUFILE");
	struct words indices = { 0 };
	struct bytes contents;

	if (!path || getenv("CUDA_VISIBLE_DEVICES") ||
	    file_read(AT_FDCWD, path, MIB, &contents) < 0)
		return;

	const char *host = short_host_name();
	struct words lines = text_split(contents.data, '\n');

	list_each (line, &lines)
		if (text_matches(*line, format("%s-gpu[0-9]* %s.*-gpu[0-9]*", host, host)))
			list_add(&indices, text_trimmed(strrchr(*line, '-') + strlen("-gpu")));
	if (indices.count)
		setenv("CUDA_VISIBLE_DEVICES", text_join(&indices, ","), 0);
}

int pbs_read(struct allocation *allocation, struct error *err)
{
	bool is_torque = getenv_filled("PBS_NUM_PPN");
	unsigned cpus, seconds;

	if (!getenv_filled("PBS_JOBID"))
		return 0;
	if (read_number(is_torque ? "PBS_NUM_PPN" : "NCPUS", &cpus, err) < 0 ||
	    read_number("PBS_WALLTIME", &seconds, err) < 0)
		return -1;
	allocation->scheduler = "pbs";
	allocation->job_id = getenv_filled("PBS_JOBID");
	allocation->array_index =
		getenv_filled(getenv("PBS_ARRAY_INDEX") ? "PBS_ARRAY_INDEX" : "PBS_ARRAYID");
	allocation->array_id =
		allocation->array_index ? text_before(allocation->job_id, "[") : NULL;
	allocation->temporary = getenv("TMPDIR");
	allocation->more_memory = "ask for more with mem in qsub's -l, or berth submit --memory";
	allocation->more_time = "ask for more with qsub -l walltime, or berth submit --time";
	allocation->ask_times = ask_times;
	allocation->ask_resources = ask_resources;

	const char *qstat_output =
		allocation->has_peers ? NULL : ask_qstat(allocation, AGE_AT_START_SECONDS);
	double walltime = duration_in(qstat_output, "Resource_List.walltime");

	allocation->cpus = (struct limit){
		cpus, origin_of(ORIGIN_ALLOCATION, is_torque ? "PBS's ppn" : "PBS's ncpus"),
		BY_AFFINITY
	};
	/* NCPUS follows ompthreads, which may be less than the job's CPUs, so it pins nothing. */
	if (!is_torque)
		allocation->cpus.enforcer = BY_NOBODY;
	set_times(allocation, qstat_output, walltime > 0 ? walltime : seconds);
	read_memory(allocation, qstat_output);
	name_gpus_for_hooks();
	return 0;
}
