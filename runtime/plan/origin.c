#include "runtime/plan/origin.h"

#include "runtime/base/text.h"

static const struct {
	const char *without_detail, *before_detail;
} texts[ORIGIN_KINDS] = {
	[ORIGIN_BERTH] = { .without_detail = "berth" },
	[ORIGIN_IMAGE] = { .without_detail = "the image" },
	[ORIGIN_HOST] = { .without_detail = "the host" },
	[ORIGIN_WORKDIR] = { .without_detail = "the working directory" },
	[ORIGIN_DATASETS] = { .without_detail = "the datasets" },
	[ORIGIN_COMMAND_LINE] = { .without_detail = "the command line" },
	[ORIGIN_BIND_OPTION] = { .before_detail = "--bind " },
	[ORIGIN_HOME_PATHS] = { .without_detail = "home_paths" },
	[ORIGIN_VARIABLE] = { .before_detail = "$" },
	[ORIGIN_DEVICE_HOOK] = { .before_detail = "the hook for " },
	[ORIGIN_CDI_FILE] = { .without_detail = "a CDI file" },
	[ORIGIN_APPTAINER] = { .without_detail = "Apptainer's rules" },
};

const char *origin_text(struct origin origin)
{
	const char *before = texts[origin.kind].before_detail;

	if (!origin.detail)
		return texts[origin.kind].without_detail;
	return before ? format("%s%s", before, origin.detail) : origin.detail;
}
