#include "launcher/code/change_check.h"

#include <sys/param.h>

#include "runtime/base/clock.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

/* A huge repository on a busy server must not keep a job's record from being written. */
#define CHECK_SECONDS_MAX 10

/* Returns -1 for a missing file. Opening it makes NFS ask its server, which stat does not. */
static double change_time(int directory, const char *path, bool asks_server)
{
	auto_close int fd = asks_server ? openat(directory, path,
						 O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC)
					: -1;
	struct stat status;

	if (fd >= 0 ? fstat(fd, &status) : fstatat(directory, path, &status, AT_SYMLINK_NOFOLLOW))
		return -1;
	return S_ISDIR(status.st_mode) ? 0 : clock_seconds(status.st_ctim);
}

json_t *change_check_prepare(const char *directory, const struct code *code)
{
	auto_close int top = open(directory, O_PATH | O_CLOEXEC);
	json_t *prepared = json_permanent(json_object());
	struct words present = { 0 };
	double newest = 0;

	list_each (file, &code->files) {
		double time = change_time(top, *file, false);

		newest = MAX(newest, time);
		words_add(&present, time < 0 ? NULL : *file);
	}
	/* As text, the time keeps all its digits. */
	json_set_exact(prepared, "newest", format("%.17g", newest));
	json_set_exact(prepared, "identity", code_identity(code));
	json_set_exact_words(prepared, "files", &present);
	return prepared;
}

struct words files_changed_since(const char *directory, const struct words *files, double time)
{
	auto_close int top = open(directory, O_PATH | O_CLOEXEC);
	struct words changed = { 0 };
	double deadline = clock_now() + CHECK_SECONDS_MAX;

	list_each (file, files) {
		if (clock_now() > deadline)
			break;

		double changed_at = change_time(top, *file, true);

		if (changed_at < 0 || changed_at > time)
			list_add(&changed, *file);
	}
	return changed;
}

struct words change_check_run(const char *directory, const json_t *prepared)
{
	const char *newest = json_text_at(prepared, "newest"),
		   *identity = json_text_at(prepared, "identity");
	struct words files = json_exact_words_at(prepared, "files");
	struct words changed =
		files_changed_since(directory, &files, newest ? strtod(newest, NULL) : 0);

	if (!changed.count || !identity)
		return changed;

	/* A file may have been saved again with the same contents, which only git can tell. */
	const struct code now = git_read_code(directory);
	const char *present = code_identity(&now);

	return present && equal(present, identity) ? (struct words){ 0 } : changed;
}
