#include "launcher/tracking/usage_chart.h"

#include <stdio.h>
#include <sys/param.h>

#include "launcher/history/usage_series.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

enum { ROWS = 3, STEPS = 8, LABEL_WIDTH = 22 };

static const char *as_size(double value)
{
	return text_copy(human_size((uint64_t)value).text);
}

static const char *as_cpus(double percent)
{
	return format("%.3g", percent / 100);
}

static const char *as_percent(double percent)
{
	return format("%.0f%%", percent);
}

static const struct chart {
	const char *title, *key;
	const char *limit; /* the key of the report's limit that is the chart's top; or NULL */
	double factor; /* from that limit to the chart's unit; without a limit, the lowest top */
	const char *(*text_of)(double);
} charts[] = {
	{ "memory", "memory_bytes", "memory_bytes", 1, as_size },
	{ "CPUs", "cpu_percent", "cpus", 100, as_cpus },
	{ "GPU load", "gpu_percent", NULL, 100, as_percent },
	{ "GPU memory", "gpu_memory_bytes", NULL, 1, as_size },
};

static size_t columns_for_each(size_t spans)
{
	return USAGE_SPANS / MAX(spans, 1);
}

static void print_chart(const struct chart *chart, const json_t *values, size_t count, double top)
{
	static const char *const blocks[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };

	for (size_t i = 0; i < count; i++)
		top = MAX(top, json_number_value(json_array_get(values, i)));
	for (int row = ROWS - 1; row >= 0; row--) {
		printf("%-11s%*s │", row == ROWS - 1 ? chart->title : "", LABEL_WIDTH - 12,
		       row == ROWS - 1 ? chart->text_of(top)
		       : row	       ? ""
				       : "0");
		for (size_t i = 0; i < count * columns_for_each(count); i++) {
			double value = json_number_value(
				json_array_get(values, i / columns_for_each(count)));
			/* Any use at all shows. */
			int height = (int)(MAX(value, 0) / top * ROWS * STEPS + 0.99) - row * STEPS;

			fputs(blocks[MAX(MIN(height, STEPS), 0)], stdout);
		}
		putchar('\n');
	}
}

void usage_chart_print(const json_t *record)
{
	const json_t *usage = json_object_get(record, "usage"),
		     *limits = json_object_get(json_object_get(record, "report"), "limits");
	size_t count = MIN(json_array_size(json_object_get(usage, "memory_bytes")), USAGE_SPANS);

	if (count < 2)
		return;
	putchar('\n');
	array_each (chart, charts) {
		const json_t *values = json_object_get(usage, chart->key);
		uint64_t limit =
			chart->limit ? json_count_at(json_object_get(limits, chart->limit), "value")
				     : 0;

		if (values)
			print_chart(chart, values, count, (double)MAX(limit, 1) * chart->factor);
	}
	printf("%*s0%*s\n", LABEL_WIDTH + 1, "", (int)(count * columns_for_each(count)) - 1,
	       human_duration((double)(count * json_count_at(usage, "span_seconds"))).text);
}
