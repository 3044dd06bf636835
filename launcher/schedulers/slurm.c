#include "launcher/schedulers/slurm.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "launcher/schedulers/allocation.h"
#include "launcher/schedulers/query.h"
#include "launcher/schedulers/readers.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

#define TIME_ORIGIN origin_of(ORIGIN_ALLOCATION, "Slurm's --time")
/* Slurm reports a job without a time limit as ending after a year. */
#define YEAR_SECONDS (365 * 86400)
/* An answer with a later time is garbled, and the time might not fit a time_t. */
#define LATEST_UNIX_TIME 1e11
/* The steps of the batch script and of salloc's shell are not tasks. Slurm 26.05 writes their ids
 * as -5 and -6. */
#define FIRST_SPECIAL_STEP 0xfffffff0
/* A shell command that prints the GRES of the job, the node and the step. For the first job of an
 * array, scontrol prints all the elements, so the id has to be compared. */
#define RESOURCES_QUERY                                                                            \
	"job=$(scontrol -d show job \"$SLURM_JOB_ID\") || exit; "                                  \
	"printf '%s\\n' \"$job\" | while read -r first rest; do case \"$first $rest\" in "         \
	"JobId=*) id=${first#*=} ;; "                                                              \
	"Nodes=*GRES=?*) if [ \"$id\" = \"$SLURM_JOB_ID\" ] && "                                   \
	"scontrol show hostnames \"${first#*=}\" | grep -qxF \"$SLURMD_NODENAME\"; "               \
	"then echo \"job ${rest#*GRES=}\"; fi ;; esac; done; "                                     \
	"scontrol show node \"$SLURMD_NODENAME\" | sed -n 's/^ *Gres=/node /p'; "                  \
	"case $SLURM_STEP_ID in [0-9]*) scontrol show step \"$SLURM_JOB_ID.$SLURM_STEP_ID\" | "    \
	"sed -n 's/^ *TresPerNode=/step /p' ;; esac"

/* Returns this node's entry in a list such as 2(x3),1. */
static unsigned count_for_node(const char *list, unsigned node)
{
	for (char *rest = text_copy(list ? list : ""); *rest; rest += *rest == ',') {
		unsigned long count = strtoul(rest, &rest, 10);
		unsigned long repeats = after(rest, "(x") ? strtoul(rest + 2, &rest, 10) : 1;

		if (node < repeats)
			return (unsigned)count;
		node -= (unsigned)repeats;
		rest += strcspn(rest, ",");
	}
	return 0;
}

/* PMIx keeps a directory for the step in Slurm's TmpFS, and no variable names it. */
static void add_pmix_directory(struct allocation *allocation, const char *step)
{
	const char *places[] = { getenv_filled("SLURM_PMIX_TMPDIR"), getenv_filled("TMPDIR"),
				 "/tmp" };

	array_each (place, places)
		if (*place && getenv_filled("PMIX_SERVER_TMPDIR"))
			list_add(&allocation->mpi_directories,
				 format("%s/spmix_appdir_%u_%s.%s", *place, getuid(),
					allocation->job_id, step));
}

static int read_task(struct allocation *allocation, struct error *err)
{
	const char *step = getenv_filled("SLURM_STEP_ID"), *ids = getenv_filled("SLURM_GTIDS");
	unsigned rank, tasks, node;

	if (!step || strtoul(step, NULL, 10) >= FIRST_SPECIAL_STEP || allocation->rank)
		return 0;
	if (read_number("SLURM_PROCID", &rank, err) < 0 ||
	    read_number("SLURM_NODEID", &node, err) < 0 ||
	    read_number("SLURM_STEP_NUM_TASKS", &tasks, err) < 0)
		return -1;

	unsigned here = count_for_node(getenv("SLURM_STEP_TASKS_PER_NODE"), node);

	here = here ? here : ids ? (unsigned)text_split(ids, ',').count : 1;
	allocation->rank = format("%u", rank);
	allocation->has_peers = tasks > 1 || here > 1;
	allocation->cpus_are_per_rank = getenv_filled("SLURM_CPUS_PER_TASK");
	add_pmix_directory(allocation, step);
	return read_step(format("slurm %s.%s %u", allocation->job_id, step, node), "SLURM_LOCALID",
			 here, &allocation->step, err);
}

static int read_cpus(struct allocation *allocation, struct error *err)
{
	unsigned per_task, on_node, tasks;

	if (read_number("SLURM_CPUS_PER_TASK", &per_task, err) < 0 ||
	    read_number("SLURM_CPUS_ON_NODE", &on_node, err) < 0 ||
	    read_number("SLURM_NTASKS", &tasks, err) < 0)
		return -1;
	/* A batch script with several tasks needs the CPUs of all of them, as it may call
	 * mpirun. */
	if (per_task && (allocation->cpus_are_per_rank || tasks <= 1 || !on_node))
		allocation->cpus =
			(struct limit){ per_task,
					origin_of(ORIGIN_ALLOCATION, "Slurm's --cpus-per-task"),
					BY_AFFINITY };
	else
		allocation->cpus =
			(struct limit){ on_node, origin_of(ORIGIN_ALLOCATION, "Slurm's allocation"),
					BY_AFFINITY };
	return 0;
}

static int read_memory(struct allocation *allocation, struct error *err)
{
	static const struct {
		const char *variable, *times, *option;
	} rows[] = {
		{ "SLURM_MEM_PER_NODE", NULL, "--mem" },
		{ "SLURM_MEM_PER_CPU", "SLURM_CPUS_ON_NODE", "--mem-per-cpu" },
		{ "SLURM_MEM_PER_GPU", "SLURM_GPUS_ON_NODE", "--mem-per-gpu" },
	};
	const char *option = "--mem";
	double bytes = 0, resident = read_resident_limit();

	array_each (row, rows) {
		unsigned mebibytes, factor = 1;

		if (read_number(row->variable, &mebibytes, err) < 0 ||
		    (row->times && read_number(row->times, &factor, err) < 0))
			return -1;
		if (!factor && row == &rows[1])
			factor = (unsigned)allocation->cpus.value;
		if (mebibytes && bytes == 0) {
			bytes = (double)mebibytes * (factor ? factor : 1) * MIB;
			option = row->option;
		}
	}
	/* The variables may be missing, or stale in a step, but Slurm keeps RLIMIT_RSS right. */
	if (resident > 0 && resident != bytes) {
		bytes = resident;
		option = "--mem";
	}
	allocation->memory_bytes =
		(struct limit){ bytes, origin_of(ORIGIN_ALLOCATION, format("Slurm's %s", option)),
				BY_WATCHDOG };
	allocation->more_memory =
		format("ask for more with Slurm's %s, or berth submit --memory", option);
	return 0;
}

static void set_times(struct allocation *allocation, double seconds, double end)
{
	bool unlimited = seconds >= YEAR_SECONDS;

	allocation->seconds = (struct limit){ unlimited ? 0 : seconds, TIME_ORIGIN, BY_SCHEDULER };
	allocation->deadline = (struct limit){ unlimited ? 0 : end, TIME_ORIGIN, BY_SCHEDULER };
}

/* Only a line with this job's id counts: squeue prints all the elements for the first job of an
 * array, and an answer inherited through the environment may be about another job. */
static bool take_times(struct allocation *allocation, const char *answer)
{
	struct words lines = text_split(answer ? answer : "", '\n');
	struct error ignored;
	double seconds;

	list_each (line, &lines) {
		struct words fields = text_split(text_trimmed(*line), ' ');

		if (fields.count != 4 || !equal(fields.items[0], allocation->job_id))
			continue;
		if (parse_duration(fields.items[3], &seconds, &ignored) < 0)
			seconds = YEAR_SECONDS;

		/* A cancelled job ends before start + limit, and a suspended job after it. */
		double end =
			MAX(strtod(fields.items[1], NULL) + seconds, strtod(fields.items[2], NULL));

		if (end >= 0 && end < LATEST_UNIX_TIME) {
			set_times(allocation, seconds, end);
			return true;
		}
	}
	return false;
}

static const char *ask(const struct allocation *allocation, const char *topic, const char *query,
		       double age_seconds)
{
	const char *restarts = getenv_filled("SLURM_RESTART_COUNT");
	const char *key =
		format("slurm %s %s %s", topic, allocation->job_id, restarts ? restarts : "0");
	struct words command = { 0 };

	words_add(&command, "/bin/sh", "-c", query);
	return scheduler_query(allocation->cache, key, &command, age_seconds);
}

static void ask_times(struct allocation *allocation, double age_seconds)
{
	take_times(allocation, ask(allocation, "times", SLURM_TIMES_QUERY, age_seconds));
}

struct words slurm_parse_gres(const char *list)
{
	struct words resources = { 0 };

	while (*(list += strspn(list, ", \n"))) {
		const char *name = text_before(list, ",( \n"), *colon = strrchr(name, ':');
		const char *count = after(list + strlen(name), "(CNT:");

		list += strlen(name);
		/* What is in brackets may hold commas. */
		list += *list == '(' ? strcspn(list, ")") : 0;
		list += *list == ')';
		if (colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")]) {
			count = colon + 1;
			name = text_span(name, (size_t)(colon - name));
		}
		name = text_matches(name, "gres[:/]*") ? name + strlen("gres:") : name;
		if (*name && !strchr(name, '='))
			list_add(&resources,
				 format("%s=%s", name, count ? text_before(count, ")") : "1"));
	}
	return resources;
}

/* No variable describes a resource without a GRES plugin, such as an FPGA. A controller that was
 * reset reuses job ids, so an answer is shared only within one launch or one batch script. */
static struct resources ask_resources(const struct allocation *allocation)
{
	const char *port = getenv_filled("SLURM_SRUN_COMM_PORT");
	const char *launch = allocation->step.name
				     ? format("%s %s", allocation->step.name, port ? port : "")
				     : format("%d", getsid(0));
	const char *answer = ask(allocation, format("resources %s", launch), RESOURCES_QUERY,
				 AGE_AT_START_SECONDS);
	struct words lines = text_split(answer ? answer : "", '\n');
	struct resources resources = { 0 };

	list_each (line, &lines) {
		struct words *list = after(*line, "job ")    ? &resources.of_job
				     : after(*line, "step ") ? &resources.of_step
				     : after(*line, "node ") ? &resources.of_node
							     : NULL;

		if (!list)
			continue;

		struct words named = slurm_parse_gres(strchr(*line, ' '));

		words_append(list, &named);
	}
	return resources;
}

static int read_times(struct allocation *allocation, struct error *err)
{
	const char *start = getenv_filled("SLURM_JOB_START_TIME"),
		   *end = getenv_filled("SLURM_JOB_END_TIME");

	/* This excludes salloc's shell on the login node, which the deadline does not end. */
	if (getenv_filled("SLURMD_NODENAME")) {
		allocation->ask_times = ask_times;
		allocation->ask_resources = ask_resources;
	}
	if (end && end[strspn(end, "0123456789")])
		return fail(err,
			    "the scheduler's SLURM_JOB_END_TIME: '%s' is not a time in Unix "
			    "seconds; do not set it by hand",
			    end);
	if (end)
		set_times(allocation, start ? strtod(end, NULL) - strtod(start, NULL) : 0,
			  strtod(end, NULL));
	else if (!take_times(allocation, getenv(SLURM_TIMES_VARIABLE)) && allocation->ask_times &&
		 !allocation->has_peers)
		ask_times(allocation, AGE_AT_START_SECONDS);
	return 0;
}

int slurm_read(struct allocation *allocation, struct error *err)
{
	if (!getenv_filled("SLURM_JOB_ID"))
		return 0;
	allocation->scheduler = "slurm";
	allocation->job_id = getenv_filled("SLURM_JOB_ID");
	allocation->array_id = getenv_filled("SLURM_ARRAY_JOB_ID");
	allocation->array_index = getenv_filled("SLURM_ARRAY_TASK_ID");
	allocation->temporary = getenv(getenv("SLURM_TMPDIR") ? "SLURM_TMPDIR" : "TMPDIR");
	allocation->more_time = "ask for more with Slurm's --time, or berth submit --time";
	if (read_task(allocation, err) < 0 || read_cpus(allocation, err) < 0 ||
	    read_memory(allocation, err) < 0)
		return -1;
	if (!allocation->rank)
		allocation->tasks_on_node = count_for_node(getenv("SLURM_TASKS_PER_NODE"), 0);
	return read_times(allocation, err);
}
