#include "hooks/amdgpu/visibility.h"

#include <stdlib.h>
#include <strings.h>

#include "runtime/base/text.h"

/* An index into among, or the start of one GPU's UUID. */
static const struct gpu *find(const struct gpus *among, const char *entry)
{
	const struct gpu *found = NULL;

	if (*entry && !entry[strspn(entry, "0123456789")]) {
		unsigned long long index = strtoull(entry, NULL, 10);

		return index < among->count ? &among->items[index] : NULL;
	}
	list_each (gpu, among) {
		if (!gpu->uuid || strlen(entry) <= strlen("GPU-") ||
		    strncasecmp(gpu->uuid, entry, strlen(entry)) != 0)
			continue;
		if (found)
			return NULL;
		found = gpu;
	}
	return found;
}

/* ROCm would stop at a bad entry in silence, and the job would end well without its GPU. */
static int apply(const char *name, const char *value, struct gpus *gpus, struct error *err)
{
	bool means_none = !*value || text_matches(value, "-1 NoDevFiles");
	struct words entries = means_none ? (struct words){ 0 } : text_split(value, ',');
	struct gpus kept = { 0 };

	list_each (entry, &entries) {
		const struct gpu *gpu = find(gpus, text_trimmed(*entry));

		if (!gpu)
			return fail(err,
				    "%s=%s: '%s' is none of the %zu AMD GPUs that it can choose "
				    "among; correct or unset it",
				    name, value, *entry, gpus->count);
		if (!gpus_find(&kept, gpu->address))
			list_add(&kept, *gpu);
	}
	*gpus = kept;
	return 0;
}

int visibility_filter(const struct gpus *usable, bool scheduled, struct gpus *visible,
		      struct error *err)
{
	const char *runtime = getenv("ROCR_VISIBLE_DEVICES"), *hip = getenv("HIP_VISIBLE_DEVICES");
	const char *second_name = hip && *hip			   ? "HIP_VISIBLE_DEVICES"
				  : getenv("CUDA_VISIBLE_DEVICES") ? "CUDA_VISIBLE_DEVICES"
								   : "GPU_DEVICE_ORDINAL";
	const char *second = getenv(second_name);

	*visible = scheduled && !runtime && !second ? (struct gpus){ 0 } : *usable;
	if (runtime && apply("ROCR_VISIBLE_DEVICES", runtime, visible, err) < 0)
		return -1;
	/* The same text twice is Slurm's copy, and not a second filter. */
	return second && !(runtime && equal(runtime, second))
		       ? apply(second_name, second, visible, err)
		       : 0;
}
