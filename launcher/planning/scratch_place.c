/* Chooses the file system for the job's scratch. */
#include "launcher/planning/planner.h"

#include "launcher/storage/fitness.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

int plan_scratch(struct planner *planner, struct error *err)
{
	const char *cache = planner->config.cache, *best = planner->config.scratch;
	const char *candidates[] = { planner->allocation.temporary, cache, "/tmp", "/dev/shm" };
	enum fitness best_fitness = best ? LOCAL_DISK : UNFIT;

	array_each (candidate, candidates) {
		enum fitness fitness =
			best_fitness == LOCAL_DISK ? UNFIT : storage_fitness(*candidate);

		if (fitness > best_fitness) {
			best = *candidate;
			best_fitness = fitness;
		}
	}
	if (!best)
		return fail(err,
			    "no directory for the job's scratch is writable; set BERTH_SCRATCH");
	if (best_fitness == IN_MEMORY)
		say_detail("no local disk was found, so the job's /tmp and root take memory, in %s",
			   best);
	planner->plan.scratch =
		path_join(best, format("berth-scratch-%u", planner->plan.identity.uid));
	return 0;
}
