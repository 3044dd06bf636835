#include "launcher/devices/usage.h"

#include <sys/mman.h>
#include <sys/param.h>

#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"
#include "runtime/host/processes.h"

/* The number is the version of struct device_usage, as berths of two releases may meet. */
#define FACT "usage_1"
/* The last sample may be well before the end, as a hook whose samples are costly takes few. */
#define LAST_SAMPLE_SHARE 0.75
#define LAST_SAMPLE_SLACK_SECONDS 2

static const struct device_usage unknown = {
	.load_percent = -1, .peak_load_percent = -1, .memory_bytes = -1, .peak_memory_bytes = -1
};

void usage_share(struct devices *devices, int job_state)
{
	size_t size = devices->count * sizeof unknown;
	auto_close int fd = memfd_create("berth-usage", MFD_CLOEXEC);
	struct device_usage *usage =
		fd < 0 || ftruncate(fd, (off_t)size) < 0
			? MAP_FAILED
			: mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (usage == MAP_FAILED)
		return;
	list_each (device, devices) {
		*usage = unknown;
		device->usage = usage++;
	}
	if (job_state >= 0)
		job_state_add(job_state, FACT, format("fd/%d", take_fd(&fd)));
}

void usage_record(struct device_usage *usage, const json_t *sample, double age_seconds)
{
	const json_t *load = json_object_get(sample, "load_percent"),
		     *memory = json_object_get(sample, "memory_bytes");
	double percent = json_is_number(load) ? json_number_value(load) : -1;

	/* The load is rounded up, so that a small load is not taken for an idle device. */
	usage->load_percent = percent < 0 ? -1 : (int32_t)(MIN(percent, 100) + 0.999);
	usage->memory_bytes = json_is_integer(memory) ? json_integer_value(memory) : -1;
	usage->peak_load_percent = MAX(usage->peak_load_percent, usage->load_percent);
	usage->peak_memory_bytes = MAX(usage->peak_memory_bytes, usage->memory_bytes);
	if (usage->load_percent < 0)
		return;
	usage->load_sum += (uint64_t)usage->load_percent;
	usage->load_samples++;
	usage->last_load_seconds = age_seconds;
}

const struct device_usage *usage_of_job(const struct job_state *job)
{
	const char *place = job_state_get(job, FACT);
	size_t size = job_state_get_all(job, "device").count * sizeof unknown;
	auto_close int fd =
		place ? open(proc_path(job->pid, place).text, O_RDONLY | O_CLOEXEC) : -1;
	struct device_usage *usage = fd < 0 ? NULL : allocate_permanent(size);

	return usage && read_all_at(fd, usage, size, 0) == 0 ? usage : NULL;
}

static json_t *figure(int64_t value)
{
	return value < 0 ? json_null() : json_integer(value);
}

json_t *usage_summary_to_json(const struct device_usage *usage)
{
	usage = usage ? usage : &unknown;
	return json_pack("{so so so}", "mean_load_percent",
			 usage->load_samples
				 ? json_real((double)usage->load_sum / (double)usage->load_samples)
				 : json_null(),
			 "peak_load_percent", figure(usage->peak_load_percent), "peak_memory_bytes",
			 figure(usage->peak_memory_bytes));
}

json_t *usage_present_to_json(const struct device_usage *usage)
{
	return json_pack("{so so}", "load_percent", figure(usage->load_percent), "memory_bytes",
			 figure(usage->memory_bytes));
}

const char *usage_present_to_text(const struct device_usage *usage)
{
	struct words figures = { 0 };

	if (usage->load_percent >= 0)
		list_add(&figures, format("%d%%", usage->load_percent));
	if (usage->memory_bytes >= 0)
		list_add(&figures, text_copy(human_size((uint64_t)usage->memory_bytes).text));
	return figures.count ? text_join(&figures, " ") : NULL;
}

bool usage_was_idle(const struct device_usage *usage, double wall_seconds)
{
	return usage && usage->peak_load_percent == 0 &&
	       usage->last_load_seconds >=
		       LAST_SAMPLE_SHARE * wall_seconds - LAST_SAMPLE_SLACK_SECONDS;
}
