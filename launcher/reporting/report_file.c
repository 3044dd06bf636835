#include "launcher/reporting/report_file.h"

#include <errno.h>
#include <unistd.h>

#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/json.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

#define REPORT_MAX (64 * MIB)

/* /dev/stdout may lead to a regular file, which is then the job's log. */
static bool is_stream(const char *path)
{
	struct stat status;

	return text_matches(path, "/dev/std* /dev/fd/* /proc/self/fd/*") ||
	       (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

/* Returns NULL unless the file holds a report. */
static const json_t *read_report(const char *path)
{
	struct bytes contents;
	struct error ignored;
	char first[2];

	if (file_read_head(AT_FDCWD, path, first, sizeof first) < 0 || *first != '{' ||
	    file_read(AT_FDCWD, path, REPORT_MAX, &contents) < 0)
		return NULL;

	const json_t *report = json_parse(&contents, &ignored);

	return json_text_at(report, "ended_by") ? report : NULL;
}

/* An empty file does not count, since mktemp leaves one. */
static bool holds_other_data(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && (status.st_size || S_ISDIR(status.st_mode)) &&
	       !read_report(path);
}

static bool belongs_to_sibling(const struct report_file *file)
{
	const struct allocation *ours = file->allocation;

	if (!ours->array_index)
		return false;

	const json_t *theirs = json_object_get(read_report(file->path), "allocation");
	const json_t *index = json_object_get(theirs, "array_index");
	const char *array = json_text_at(theirs, "array_id");

	return json_is_integer(index) &&
	       json_integer_value(index) != strtoll(ours->array_index, NULL, 10) &&
	       (!ours->array_id || (array && equal(array, ours->array_id)));
}

int report_file_check(const char *path, struct error *err)
{
	if (is_stream(path))
		return 0;
	if (holds_other_data(path))
		return fail(
			err,
			"--report %s: it exists and is no report of berth's, so it is left as it "
			"is; name another file, and check that a FILE follows --report",
			path);
	if (access(file_exists(AT_FDCWD, path) ? path : path_parent(path), W_OK) < 0) {
		error_set_errno(err, "--report %s", path);
		return fail_advice(err, "name a file in a directory that you can write to");
	}
	return 0;
}

/* report.json becomes report.INDEX.json. */
static const char *with_index(const char *path, const char *index)
{
	const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
	const char *dot = strrchr(name, '.');

	dot = dot && dot != name ? dot : strchr(name, 0);
	return format("%.*s.%s%s", (int)(dot - path), path, index, dot);
}

const char *report_file_for_each_task(const char *path)
{
	return strstr(path, "{index}") || is_stream(path) ? path : with_index(path, "{index}");
}

int report_file_open(const char *pattern, const struct allocation *allocation,
		     struct report_file *file, struct error *err)
{
	const char *path = allocation_task_path(allocation, pattern);
	int stream = -1;

	if (is_stream(path) && (stream = open(path, O_WRONLY | O_APPEND | O_CLOEXEC)) < 0)
		return fail_errno(err, "--report %s", path);
	if (report_file_check(path, err) < 0)
		return -1;

	const char *real = stream < 0 ? path_real(path) : NULL;

	*file = (struct report_file){ real ? real : path, stream, .allocation = allocation };
	return 0;
}

void report_file_remove_old(struct report_file *file)
{
	struct stat status;

	file->old_is_removed = true;
	if (file->path && file->stream < 0 && stat(file->path, &status) == 0 && status.st_size &&
	    !belongs_to_sibling(file) && unlink(file->path) < 0)
		file_write(AT_FDCWD, file->path, "", 0, 0666);
}

/* The old report was removed at the start, so this job or another has written what is there now. */
static bool is_taken(const struct report_file *file)
{
	struct stat status;

	return holds_other_data(file->path) || belongs_to_sibling(file) ||
	       (file->old_is_removed && stat(file->path, &status) == 0 && status.st_size);
}

/* Unlike a rename, a link fails if another task has just taken the name. */
static int put_in_place(const char *partial, const struct report_file *file, const char *job_id)
{
	const struct allocation *allocation = file->allocation;

	if (link(partial, file->path) == 0)
		return unlink(partial);
	if (!is_taken(file))
		return rename(partial, file->path);

	bool by_sibling = belongs_to_sibling(file);
	const char *own = with_index(file->path, by_sibling ? allocation->array_index : job_id);

	if (holds_other_data(own))
		return errno = EEXIST, -1;
	if (by_sibling)
		say_error(
			"%s is the report of another task of this array, so this task's is %s; put "
			"{index} in the name",
			file->path, own);
	else
		say_error("%s was written while the job ran, so the report is %s; give each job a "
			  "--report of its own%s",
			  file->path, own,
			  allocation->has_peers ? ", with {rank} in the name" : "");
	return rename(partial, own);
}

int report_file_write(const struct report_file *file, const char *job_id, const char *text)
{
	const char *partial = format("%s.%d-%.6f.partial", file->path, getpid(), clock_unix());
	struct stat old;

	if (file->stream >= 0)
		return write_all(file->stream, text, strlen(text));

	mode_t mode = stat(file->path, &old) == 0 ? old.st_mode & ACCESSPERMS : 0666;

	if (file_write(AT_FDCWD, partial, text, strlen(text), mode) == 0 &&
	    put_in_place(partial, file, job_id ? job_id : format("%d", getpid())) == 0)
		return 0;

	int reason = errno;

	unlink(partial);
	/* The user may write to the file but not to its directory, or the file is a mount. */
	if ((reason == EACCES || reason == EPERM || reason == EBUSY || reason == EROFS) &&
	    !holds_other_data(file->path))
		return file_write(AT_FDCWD, file->path, text, strlen(text), mode);
	return errno = reason, -1;
}
