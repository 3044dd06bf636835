#include "images/export/config.h"

#include <time.h>

#include "images/index/platform.h"
#include "runtime/base/text.h"

#define EPOCH "1970-01-01T00:00:00Z"

/* History is optional, but buildah refuses one that does not account for every layer. */
static json_t *history_of(const json_t *base, size_t layers)
{
	const json_t *history = json_object_get(base, "history"), *entry;
	size_t index, counted = 0;

	json_array_foreach (history, index, entry)
		counted += !json_is_true(json_object_get(entry, "empty_layer"));
	if (json_is_array(history) && counted == layers)
		return json_deep_copy(history);

	json_t *blank = json_array();

	while (layers--)
		json_array_append_new(blank, json_pack("{ss}", "created", EPOCH));
	return blank;
}

static const char *text_or(const char *text, const char *otherwise)
{
	return text ? text : otherwise;
}

json_t *config_begin(const struct image_record *record, const json_t *base)
{
	struct words ids = json_words_at(json_object_get(base, "rootfs"), "diff_ids");
	struct words platform = text_split(text_or(record->platform, platform_of_host()), '/');

	return json_permanent(json_pack(
		"{ss ss* ss ss ss* sO s{ss so} so}", "created",
		text_or(json_text_at(base, "created"), EPOCH), "author",
		text_or(json_text_at(record->build, "author"), json_text_at(base, "author")), "os",
		platform.items[0], "architecture", text_or(platform.items[1], "unknown"), "variant",
		platform.count > 2 ? platform.items[2] : json_text_at(base, "variant"), "config",
		record_to_config(record), "rootfs", "type", "layers", "diff_ids",
		json_from_words(&ids), "history", history_of(base, ids.count)));
}

/* The clock would change the digest at each export, so an image is as old as its newest file. */
static void advance_time(json_t *config, time_t newest)
{
	char text[sizeof EPOCH];
	struct tm parts;

	if (gmtime_r(&newest, &parts) && strftime(text, sizeof text, "%FT%TZ", &parts) &&
	    strcmp(text, json_text_at(config, "created")) > 0)
		json_object_set_new(config, "created", json_string(text));
}

void config_add_step(json_t *config, const char *created_by, const struct layer_blob *layer)
{
	if (layer) {
		advance_time(config, layer->newest);
		json_array_append_new(
			json_object_get(json_object_get(config, "rootfs"), "diff_ids"),
			json_string(layer->diff_id));
	}
	json_array_append_new(json_object_get(config, "history"),
			      json_pack("{sO ss* so*}", "created",
					json_object_get(config, "created"), "created_by",
					created_by, "empty_layer", layer ? NULL : json_true()));
}
