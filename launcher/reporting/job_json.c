#include "launcher/reporting/job_json.h"

#include <stdlib.h>

#include "launcher/devices/usage.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

json_t *image_to_json(const struct planned_job *job)
{
	static const char *const places[] = { [PLACE_DIRECTORY] = "the directory",
					      [PLACE_FILE] = "the file",
					      [PLACE_CACHE] = "the cache",
					      [PLACE_LIBRARY] = "the library" };
	const struct image *image = &job->image;

	return json_pack("{so ss? ss? so ss?}", "reference",
			 json_from_text(request_image_for_display(job->request)), "digest",
			 image->record.digest, "origin", places[image->place], "path",
			 json_from_text(image->path), "access",
			 !image->path	  ? NULL
			 : image->is_file ? "mounted"
					  : "unpacked");
}

static json_t *limit_to_json(const struct limit *limit)
{
	static const char *const enforcers[] = { [BY_WATCHDOG] = "watchdog",
						 [BY_CGROUP] = "cgroup",
						 [BY_AFFINITY] = "affinity",
						 [BY_SCHEDULER] = "scheduler",
						 [BY_NOBODY] = "nobody" };
	json_int_t whole = (json_int_t)limit->value;

	if (limit->origin.kind == ORIGIN_NONE)
		return json_null();
	return json_pack(
		"{so ss ss}", "value",
		(double)whole == limit->value ? json_integer(whole) : json_real(limit->value),
		"origin", origin_text(limit->origin), "enforced_by", enforcers[limit->enforcer]);
}

json_t *limits_to_json(const struct limits *limits)
{
	return json_pack("{so so so so so}", "memory_bytes", limit_to_json(&limits->memory_bytes),
			 "cpus", limit_to_json(&limits->cpus), "time_seconds",
			 limit_to_json(&limits->seconds), "grace_seconds",
			 limit_to_json(&limits->grace_seconds), "deadline",
			 limit_to_json(&limits->deadline));
}

static json_t *number_or_null(const char *digits)
{
	return digits ? json_integer(strtoll(digits, NULL, 10)) : json_null();
}

json_t *allocation_to_json(const struct allocation *allocation)
{
	return json_pack("{ss? so so so so si}", "scheduler", allocation->scheduler, "job_id",
			 json_from_text(allocation->job_id), "array_id",
			 json_from_text(allocation->array_id), "array_index",
			 number_or_null(allocation->array_index), "rank",
			 number_or_null(allocation->rank), "ranks_on_node",
			 allocation->step.name ? (int)allocation->step.ranks : 1);
}

json_t *devices_to_json(const struct devices *devices, bool with_usage)
{
	json_t *array = json_array();

	list_each (device, devices) {
		json_t *entry = json_pack("{ss so ss?}", "kind", device->kind, "id",
					  json_from_text(device->id), "model", device->model);

		if (with_usage && device->hook && hook_knows(device->hook, "usage"))
			json_object_update_new(entry, usage_summary_to_json(device->usage));
		json_array_append_new(array, entry);
	}
	return array;
}

json_t *datasets_to_json(const struct datasets *datasets)
{
	json_t *array = json_array();

	list_each (dataset, datasets)
		json_array_append_new(array,
				      json_pack("{so so}", "name", json_from_text(dataset->name),
						"version", json_from_text(dataset->version)));
	return array;
}

static const char *on_one_line(const json_t *value)
{
	auto_free char *text =
		json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(10));

	return text_copy(text ? text : "null");
}

const char *json_as_lines(json_t *document)
{
	struct words members = { 0 };
	json_t *value, *entry;
	const char *key;
	size_t index;

	json_object_foreach (document, key, value) {
		struct words entries = { 0 };

		json_array_foreach (value, index, entry)
			list_add(&entries, on_one_line(entry));
		list_add(&members, format("  \"%s\": %s", key,
					  entries.count ? format("[\n    %s\n  ]",
								 text_join(&entries, ",\n    "))
							: on_one_line(value)));
	}
	return format("{\n%s\n}\n", text_join(&members, ",\n"));
}
