#include "launcher/jobs/consumption.h"

#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/host/processes.h"
#include "runtime/limits/footprint.h"

struct consumption consumption_of(const struct job_state *job)
{
	const struct job_scope scope = { job->pid, 0,
					 (ino_t)job_state_get_number(job, "user_namespace") };
	scoped(processes_free) struct processes all = processes_descendants(&scope);
	struct consumption used = { .processes = all.count };
	struct process_stat process;
	char io[512];

	if (process_read_stat(job->pid, &process))
		used.cpu_seconds = process.cpu_seconds;
	for (size_t i = 0; i < all.count; i++) {
		if (process_read_stat(all.pids[i], &process))
			used.cpu_seconds += process.cpu_seconds;
		used.memory_bytes += footprint_of_process(all.pids[i]);
		if (file_read_head(AT_FDCWD, proc_path(all.pids[i], "io").text, io, sizeof io) < 0)
			continue;
		used.read_bytes += (uint64_t)text_number_after(io, "\nread_bytes:");
		used.written_bytes += (uint64_t)text_number_after(io, "\nwrite_bytes:");
	}
	return used;
}
