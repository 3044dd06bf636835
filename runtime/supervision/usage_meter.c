#include "runtime/supervision/usage_meter.h"

#include "runtime/base/clock.h"
#include "runtime/base/scope.h"

struct usage_reading usage_meter_read(const struct usage_meter *meter)
{
	struct supervision *watch = meter->watch;
	scoped(processes_free) struct processes all = processes_descendants(&watch->job);
	struct usage_reading reading = {
		clock_seconds_of(watch->usage.ru_utime) + clock_seconds_of(watch->usage.ru_stime),
		watchdog_present_bytes(watch->watchdog, &watch->job),
	};
	struct process_stat process;

	for (size_t i = 0; i < all.count; i++)
		if (process_read_stat(all.pids[i], &process))
			reading.cpu_seconds += process.cpu_seconds;
	return reading;
}
