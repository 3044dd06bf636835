#include "launcher/planning/threads.h"

#include <sys/param.h>

#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/plan/environment.h"

#define OPENMP "OMP_NUM_THREADS"

/* The script is one of the command's first two words, as in job.sh or bash job.sh. */
enum { SCRIPT_HEAD_BYTES = 64 * 1024, SCRIPT_WORDS_MAX = 2 };

static const struct {
	const char *name;
	bool overrides_openmp; /* the library follows OMP_NUM_THREADS if this is unset */
} counts[] = {
	{ OPENMP, false },
	{ "MKL_NUM_THREADS", true },
	{ "OPENBLAS_NUM_THREADS", true },
	{ "BLIS_NUM_THREADS", true },
	{ "NUMEXPR_NUM_THREADS", true },
	{ "NUMBA_NUM_THREADS", false },
	{ "JULIA_NUM_THREADS", false },
	{ "RAYON_NUM_THREADS", false },
	{ "GOMAXPROCS", false },
};

static bool file_mentions_openmp(struct servers *servers, const char *path)
{
	auto_free char *head = allocate(SCRIPT_HEAD_BYTES);
	struct stat status;

	return !servers_outage(servers, path) && stat(path, &status) == 0 &&
	       S_ISREG(status.st_mode) &&
	       file_read_head(AT_FDCWD, path, head, SCRIPT_HEAD_BYTES) == 0 && strstr(head, OPENMP);
}

/* A script that exports its own OMP_NUM_THREADS expects MKL and OpenBLAS to obey it. */
static bool job_chooses_openmp(const struct project *project, struct servers *servers,
			       const struct environment *environment)
{
	const struct words *command = &project->command;

	list_each (word, command)
		if (strstr(*word, OPENMP "=") ||
		    (word < command->items + SCRIPT_WORDS_MAX &&
		     file_mentions_openmp(servers, path_normal(project->workdir, *word))))
			return true;
	return environment_get(environment, OPENMP);
}

void plan_thread_counts(unsigned threads, struct origin origin, const struct project *project,
			struct servers *servers, struct environment *environment)
{
	bool chosen = job_chooses_openmp(project, servers, environment);

	array_each (count, counts)
		if (!(chosen && count->overrides_openmp))
			environment_default(environment, count->name, format("%u", threads),
					    origin);
}

unsigned threads_per_rank(const struct limit *cpus, const struct allocation *allocation)
{
	unsigned own = (unsigned)cpus->value;

	if (cpus->origin.kind == ORIGIN_OPTION || allocation->cpus_are_per_rank ||
	    !allocation->step.name)
		return own;
	return MIN(own, MAX((unsigned)allocation->cpus.value / allocation->step.ranks, 1));
}
