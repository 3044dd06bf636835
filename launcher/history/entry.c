#include "launcher/history/entry.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "runtime/base/clock.h"
#include "runtime/base/text.h"

#define SUFFIX ".json"

enum { FIELDS = 14, NAME_LENGTH_MAX = 48 };

static const char *const phase_names[] = {
	[JOB_SUBMITTED] = "submitted",	 [JOB_STARTED] = "started",
	[JOB_COMPLETED] = "completed",	 [JOB_FAILED] = "failed",
	[JOB_TIME_LIMIT] = "time-limit", [JOB_MEMORY_LIMIT] = "memory-limit",
	[JOB_STOPPED] = "stopped",	 [JOB_RESUMED] = "resumed",
	[JOB_CANCELLED] = "cancelled",	 [JOB_QUEUED] = "queued",
	[JOB_RUNNING] = "running",	 [JOB_LOST] = "lost",
	[JOB_UNKNOWN] = "unknown",
};

const char *job_phase_name(enum job_phase phase)
{
	return phase_names[phase];
}

bool job_phase_is_failure(enum job_phase phase)
{
	return phase == JOB_FAILED || phase == JOB_TIME_LIMIT || phase == JOB_MEMORY_LIMIT ||
	       phase == JOB_STOPPED || phase == JOB_CANCELLED || phase == JOB_LOST;
}

bool job_phase_is_over(enum job_phase phase)
{
	return phase == JOB_COMPLETED || job_phase_is_failure(phase);
}

static bool is_plain(char c)
{
	return isalnum((unsigned char)c) || strchr("._-[]", c);
}

/* Percent-encodes as much of the text as fits, and cuts it only between characters. */
static const char *encode(const char *text, size_t limit)
{
	char *encoded = allocate_permanent(3 * strlen(text) + 1), *end = encoded, *whole = encoded;

	for (; *text; text++) {
		end += sprintf(end, is_plain(*text) ? "%c" : "%%%02X", (unsigned char)*text);
		if ((size_t)(end - encoded) > limit)
			break;
		whole = (text[1] & 0xc0) == 0x80 ? whole : end;
	}
	*whole = 0;
	return encoded;
}

static const char *decode(char *text)
{
	char *to = text;

	for (const char *c = text; *c; c++) {
		bool is_code =
			*c == '%' && isxdigit((unsigned char)c[1]) && isxdigit((unsigned char)c[2]);

		*to++ = (char)(is_code ? (char)strtoul((char[]){ c[1], c[2], 0 }, NULL, 16) : *c);
		c += is_code ? 2 : 0;
	}
	*to = 0;
	return text;
}

const char *entry_short_name(const char *name)
{
	return decode(text_copy(encode(name, NAME_LENGTH_MAX)));
}

const char *entry_key_for(const char *scheduler, const char *id)
{
	return format("%0*jx", KEY_LENGTH,
		      (uintmax_t)(text_hash(id, text_hash(scheduler, 0)) >> 16));
}

const char *entry_new_key(void)
{
	return entry_key_for(history_node_name(), format("%d %.6f", getpid(), clock_unix()));
}

const char *history_node_name(void)
{
	struct utsname host;

	uname(&host);
	return text_copy(host.nodename);
}

static const char *name_with(const struct history_entry *entry, const char *name)
{
	return format("%d,%s,%ju,%s,%s,%s,%s,%s,%u,%s,%s,%u,%ju,%ju" SUFFIX, HISTORY_VERSION,
		      encode(entry->key, KEY_LENGTH), (uintmax_t)entry->time, entry->scheduler,
		      encode(entry->place, 64), encode(entry->id, 72), name,
		      encode(entry->task, 10), entry->attempt, entry->run,
		      phase_names[entry->phase], entry->status, (uintmax_t)entry->seconds,
		      (uintmax_t)entry->kibibytes);
}

const char *entry_file_name(const struct history_entry *entry)
{
	size_t room = NAME_MAX - MIN(strlen(name_with(entry, "")), NAME_MAX);

	return name_with(entry, encode(entry->name, MIN(room, NAME_LENGTH_MAX)));
}

bool entry_parse(const char *file, struct history_entry *entry)
{
	char *rest = text_copy(file), *fields[FIELDS];
	enum job_phase phase = 0;

	array_each (field, fields)
		if (!(*field = strsep(&rest, ",")))
			return false;
	while (phase <= JOB_CANCELLED && !equal(fields[10], phase_names[phase]))
		phase++;
	*entry = (struct history_entry){
		.file = file,
		.key = fields[1],
		.time = strtoull(fields[2], NULL, 10),
		.scheduler = fields[3],
		.place = decode(fields[4]),
		.id = decode(fields[5]),
		.name = decode(fields[6]),
		.task = fields[7],
		.attempt = (unsigned)strtoul(fields[8], NULL, 10),
		.run = fields[9],
		.phase = phase,
		.status = (unsigned)strtoul(fields[11], NULL, 10),
		.seconds = strtoull(fields[12], NULL, 10),
		.kibibytes = strtoull(fields[13], NULL, 10),
	};
	return !rest && strtol(fields[0], NULL, 10) == HISTORY_VERSION && phase <= JOB_CANCELLED &&
	       ends_with(file, SUFFIX);
}
