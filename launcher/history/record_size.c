#include "launcher/history/record_size.h"

#include "runtime/base/text.h"

enum { ROOM_FOR_NAMES = 256 };

/* The most needed comes first. A part without a holder is at the top of the record. */
static const struct part {
	const char *holder, *name;
} parts[] = {
	{ NULL, "job" },       { NULL, "reasons" },   { NULL, "report" },
	{ "job", "options" },  { "job", "command" },  { "script", "text" },
	{ "code", "changes" }, { "code", "patches" }, { "report", "datasets" },
};

static bool fits(const json_t *record)
{
	return strlen(json_format_compact(record)) + ROOM_FOR_NAMES <= RECORD_SIZE_MAX;
}

static json_t *holder_of(json_t *record, const struct part *part)
{
	return part->holder ? json_object_get(record, part->holder) : record;
}

void record_limit_size(json_t *record)
{
	/* The record of a job's end is made from that of its start, which may lack parts. */
	struct words left_out = json_words_at(record, "left_out");
	json_t *values[COUNT(parts)];

	if (fits(record))
		return;
	for (size_t i = COUNT(parts); i-- > 0;) {
		values[i] =
			json_incref(json_object_get(holder_of(record, &parts[i]), parts[i].name));
		json_object_del(holder_of(record, &parts[i]), parts[i].name);
	}
	for (size_t i = 0; i < COUNT(parts); i++) {
		json_t *holder = holder_of(record, &parts[i]);

		if (values[i] &&
		    (json_object_set_new(holder, parts[i].name, values[i]) < 0 || !fits(record))) {
			json_object_del(holder, parts[i].name);
			list_add(&left_out, parts[i].name);
		}
	}
	json_object_set_new(record, "left_out", json_from_words(&left_out));
}
