#include "launcher/history/usage_series.h"

#include <sys/param.h>

static double span_seconds(const struct usage_series *self)
{
	return (double)(1ULL << self->doublings);
}

static struct usage_span merged(struct usage_span a, struct usage_span b)
{
	return (struct usage_span){ a.seconds + b.seconds,
				    a.cpu_seconds + b.cpu_seconds,
				    a.gpu_seconds + b.gpu_seconds,
				    a.gpu_load + b.gpu_load,
				    MAX(a.memory_bytes, b.memory_bytes),
				    MAX(a.gpu_memory_bytes, b.gpu_memory_bytes) };
}

static void double_spans(struct usage_series *self)
{
	for (size_t i = 0; i < USAGE_SPANS; i++)
		self->spans[i] = 2 * i < USAGE_SPANS
					 ? merged(self->spans[2 * i], self->spans[2 * i + 1])
					 : (struct usage_span){ 0 };
	self->count = howmany(self->count, 2);
	self->doublings++;
}

/* Returns one second at the present use. */
static struct usage_span second_of(uint64_t memory_bytes, double cpus,
				   const struct devices *devices)
{
	struct usage_span span = { 1, cpus, .memory_bytes = memory_bytes };

	list_each (device, devices) {
		const struct device_usage *usage = device->usage;

		if (!usage || !device_is_in(device, "gpu"))
			continue;
		span.gpu_seconds += usage->load_percent >= 0;
		span.gpu_load += MAX(usage->load_percent, 0);
		span.gpu_memory_bytes += (uint64_t)MAX(usage->memory_bytes, 0);
	}
	return span;
}

void usage_series_add(struct usage_series *self, double age, struct usage_reading reading,
		      const struct devices *devices)
{
	if (age <= self->age)
		return;

	/* A process that is reaped during a reading can be missed, so the sum may fall. */
	double cpus = MAX(reading.cpu_seconds - self->cpu_seconds, 0) / (age - self->age);
	const struct usage_span second = second_of(reading.memory_bytes, cpus, devices);

	while (age >= USAGE_SPANS * span_seconds(self))
		double_spans(self);
	/* The reading stands for all the time since the last one, which may cover several spans. */
	for (size_t i = (size_t)(self->age / span_seconds(self)); self->age < age; i++) {
		double end = MIN(age, (double)(i + 1) * span_seconds(self)), part = end - self->age;

		self->spans[i] = merged(
			self->spans[i],
			(struct usage_span){ part, part * second.cpu_seconds,
					     part * second.gpu_seconds, part * second.gpu_load,
					     second.memory_bytes, second.gpu_memory_bytes });
		self->count = i + 1;
		self->age = end;
	}
	self->cpu_seconds = MAX(self->cpu_seconds, reading.cpu_seconds);
}

static json_t *rounded(double value)
{
	return json_integer((json_int_t)(value + 0.5));
}

json_t *usage_series_to_json(const struct usage_series *self)
{
	if (!self->count)
		return json_null();

	json_t *memory = json_array(), *cpu = json_array(), *gpu = json_array(),
	       *gpu_memory = json_array();
	json_t *series = json_pack("{sI so so}", "span_seconds", (json_int_t)span_seconds(self),
				   "memory_bytes", memory, "cpu_percent", cpu);

	for (const struct usage_span *span = self->spans; span < self->spans + self->count;
	     span++) {
		json_array_append_new(memory, rounded((double)span->memory_bytes));
		json_array_append_new(cpu, rounded(100 * span->cpu_seconds / span->seconds));
		json_array_append_new(
			gpu,
			rounded(span->gpu_seconds > 0 ? span->gpu_load / span->gpu_seconds : 0));
		json_array_append_new(gpu_memory, rounded((double)span->gpu_memory_bytes));
		if (span->gpu_seconds > 0)
			json_object_set(series, "gpu_percent", gpu);
		if (span->gpu_memory_bytes)
			json_object_set(series, "gpu_memory_bytes", gpu_memory);
	}
	json_decref(gpu);
	json_decref(gpu_memory);
	return series;
}
