/* Sets default thread counts for libraries, which would otherwise count all the node's CPUs. */
#pragma once

#include "launcher/project/project.h"
#include "launcher/schedulers/allocation.h"
#include "launcher/storage/servers.h"

/* Ranks that share one allocation of CPUs each get their part of it. */
unsigned threads_per_rank(const struct limit *cpus, const struct allocation *allocation);
void plan_thread_counts(unsigned threads, struct origin origin, const struct project *project,
			struct servers *servers, struct environment *environment);
