#include "launcher/run/input_check.h"

#include "runtime/base/text.h"

static void report_deleted(const char *what, const char *cache, struct outcome *outcome)
{
	list_add(&outcome->input_errors,
		 format("%s in %s were deleted under the job, so it may have missed some; run it "
			"again, and clean the cache only with berth image prune",
			what, cache));
}

void input_check_after_job(const struct planned_job *job, const struct dataset_watch *watch,
			   struct outcome *outcome)
{
	const char *cache = job->context->config.cache;
	struct words of_datasets = dataset_watch_finish(watch);

	words_append(&outcome->input_errors, &of_datasets);
	if (image_was_cleaned_away(&job->image) ||
	    (!outcome->overlay_refused && hot_files_were_cleaned_away(&job->hot_files)))
		report_deleted("the image's files", cache, outcome);
	list_each (staged, &job->datasets.staged)
		if (staged_dataset_was_cleaned_away(staged))
			report_deleted(format("the staged files of %s", staged->name), cache,
				       outcome);
	if (outcome->input_errors.count && !outcome->exit_status)
		outcome->exit_status = STATUS_FAILED;
}
