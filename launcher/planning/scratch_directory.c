#include "launcher/planning/scratch_directory.h"

#include "launcher/storage/fitness.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

const char *scratch_directory_choose(const struct context *context, struct error *err)
{
	const char *cache = context->config.cache, *best = context->config.scratch;
	const char *candidates[] = { context->allocation.temporary, cache, "/tmp", "/dev/shm" };
	enum fitness best_fitness = best ? LOCAL_DISK : UNFIT;

	array_each (candidate, candidates) {
		enum fitness fitness =
			best_fitness == LOCAL_DISK ? UNFIT : storage_fitness(*candidate);

		if (fitness > best_fitness) {
			best = *candidate;
			best_fitness = fitness;
		}
	}
	if (!best) {
		error_set(err, "no directory for the job's scratch is writable; set BERTH_SCRATCH");
		return NULL;
	}
	if (best_fitness == IN_MEMORY)
		say_detail("no local disk was found, so the job's /tmp and root take memory, in %s",
			   best);
	return path_join(best, format("berth-scratch-%u", context->user.identity.uid));
}
