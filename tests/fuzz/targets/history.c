/* The names of records, a record, an exported job, and text that may hold secrets. */
#include "launcher/history/redaction.h"
#include "launcher/tracking/exported_job.h"
#include "launcher/tracking/job_summary.h"
#include "launcher/tracking/restoration.h"
#include "launcher/tracking/usage_chart.h"
#include "tests/fuzz/harness.h"

void fuzz(struct bytes input)
{
	const struct words words = input_words(input);
	struct history_entries entries = { 0 };
	struct history_entry entry;
	struct error err;

	redact_words(&words);
	list_each (word, &words)
		if (entry_parse(*word, &entry))
			list_add(&entries, entry);

	const struct past_jobs jobs = past_jobs_from(&entries);

	list_each (job, &jobs)
		json_decref(job_summary_to_json(job));

	const json_t *record = exported_job_read(input_file("job.json", input), &err);

	if (record)
		restoration_check(record, &err);
	usage_chart_print(json_parse(&input, &err));
}
