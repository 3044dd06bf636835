#include "launcher/run/input_check.h"

#include "runtime/base/text.h"

void input_check_after_job(const struct image *image, const char *cache,
			   const struct dataset_watch *watch, struct outcome *outcome)
{
	struct words of_datasets = dataset_watch_finish(watch);

	words_append(&outcome->input_errors, &of_datasets);
	if (image_was_cleaned_away(image))
		list_add(
			&outcome->input_errors,
			format("the image's files in %s were deleted under the job, so it may have "
			       "missed some; run it again, and clean the cache only with berth "
			       "image prune",
			       cache));
	if (outcome->input_errors.count && !outcome->exit_status)
		outcome->exit_status = STATUS_FAILED;
}
