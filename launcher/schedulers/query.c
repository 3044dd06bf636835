#include "launcher/schedulers/query.h"

#include <sys/file.h>

#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/private.h"
#include "runtime/base/quoting.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/spawn.h"
#include "runtime/base/text.h"

#define TIMEOUT_SECONDS 5

/* Jobs are hashed onto a fixed number of files, so that no file ever has to be removed. */
enum { SLOTS = 128 };

static int open_slot(const char *cache, const char *key)
{
	struct error ignored;
	auto_close int directory = private_directory_open(cache, &ignored);

	mkdirat(directory, "answers", 0700);
	return openat(directory, format("answers/%u", (unsigned)(text_hash(key, 0) % SLOTS)),
		      O_RDWR | O_CREAT | O_CLOEXEC, 0600);
}

static const char *read_cached(int slot, const char *heading, double age_seconds)
{
	struct bytes contents;
	struct stat status;

	if (fstat(slot, &status) < 0 ||
	    clock_unix() - clock_seconds(status.st_mtim) > age_seconds ||
	    read_to_end(slot, MIB, &contents) < 0)
		return NULL;
	return after(contents.data, heading);
}

static const char *ask(const struct words *command)
{
	struct spawned child;
	struct error err;

	if (spawn_run((struct spawn){ command->items, .seconds = TIMEOUT_SECONDS,
				      .with_errors = true },
		      &child, &err) == 0) {
		if (!child.status)
			return child.answer.data;
		error_set(&err, "%s", spawn_last_line(&child));
	}
	say_detail("%s: %s; so berth goes on without the scheduler's answer",
		   text_shell_line(command), err.text);
	return "";
}

const char *scheduler_query(const char *cache, const char *key, const struct words *command,
			    double age_seconds)
{
	if (!cache)
		return NULL;

	auto_close int slot = open_slot(cache, key);
	const char *heading = format("%s\n", key);
	const char *answer =
		flock(slot, LOCK_EX) == 0 ? read_cached(slot, heading, age_seconds) : NULL;

	if (!answer) {
		answer = ask(command);

		const char *record = format("%s%s", heading, answer);

		if (ftruncate(slot, 0) == 0)
			write_all_at(slot, record, strlen(record), 0);
	}
	return *answer ? answer : NULL;
}
