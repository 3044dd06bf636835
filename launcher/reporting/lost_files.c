#include "launcher/reporting/lost_files.h"

#include <math.h>
#include <sys/param.h>
#include <unistd.h>

#include "launcher/reporting/bind_advice.h"
#include "launcher/reporting/keep_files.h"
#include "runtime/base/clock.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"
#include "runtime/host/terminal.h"
#include "runtime/state/job_state.h"
#include "runtime/state/written_files.h"

enum { TIMEOUT_SECONDS = 10, NAMED_MAX = 8 };

/* Lost caches are reported only above this total size, as they were then probably downloaded. */
#define SMALL_CACHES_MAX (64 * MIB)
/* A scheduler may kill berth before it has copied this much, so berth first says where it is. */
#define LONG_COPY_BYTES GIB

struct scan {
	const struct planned_job *job;
	struct written_places places;
	enum keeping keeping;
	struct file_list by_kind[WRITTEN_KINDS];
	struct words home_paths; /* the entries of home_paths that the job has created */
	const char *home_path;	 /* the entry that is being copied */
};

int lost_files_prepare(const char *keep_pattern, const struct allocation *allocation,
		       struct lost_files *lost, struct error *err)
{
	struct stat status;

	if (!keep_pattern)
		return 0;

	const char *keep = lost->keep_directory = allocation_task_path(allocation, keep_pattern);

	if (make_directories(AT_FDCWD, keep, 0777) < 0 || access(keep, W_OK | X_OK) < 0 ||
	    utimensat(AT_FDCWD, keep, NULL, 0) < 0 || stat(keep, &status) < 0) {
		error_set_errno(err, "--keep %s", keep);
		return fail_advice(err, "name a directory that you can write to");
	}
	lost->keep_directory_time = clock_seconds(status.st_ctim);
	return 0;
}

static bool is_mount_point(const struct plan *plan, const char *path)
{
	list_each (mount, &plan->mounts)
		if (mount->kind != MOUNT_COPY && mount->kind != MOUNT_FILE &&
		    equal(mount->target, path))
			return true;
	return false;
}

static const char *home_path_holding(const struct planned_job *job, const char *path)
{
	list_each (entry, &job->plan.home_paths)
		if (path_below(path, *entry))
			return *entry;
	return NULL;
}

static int note_file(const struct written_file *file, void *context)
{
	struct scan *scan = context;
	const char *entry = home_path_holding(scan->job, file->path);
	struct file_list *list = &scan->by_kind[file->kind];

	if (is_mount_point(&scan->job->plan, file->path))
		return 0;
	if (entry) {
		if (!words_contain(&scan->home_paths, entry))
			list_add(&scan->home_paths, entry);
		return 0;
	}
	if (list->count++ < FILE_LIST_MAX)
		list_add(&list->paths, text_copy(file->path));
	list->bytes += (uint64_t)file->visit->status.st_size;
	return 0;
}

static const char *choose_to_keep(const struct written_file *file, const void *context)
{
	const struct scan *scan = context;

	return keeping_takes(scan->keeping, file->kind) &&
			       !is_mount_point(&scan->job->plan, file->path) &&
			       !home_path_holding(scan->job, file->path)
		       ? file->path + 1
		       : NULL;
}

static const char *choose_for_home(const struct written_file *file, const void *context)
{
	const struct scan *scan = context;
	const char *entry = home_path_holding(scan->job, file->path);

	if (!entry || entry != scan->home_path || is_mount_point(&scan->job->plan, file->path))
		return NULL;
	return file->path + (strrchr(entry, '/') - entry) + 1;
}

static void add_list(struct file_list *sum, const struct file_list *more)
{
	words_add_some(&sum->paths, more->paths.items,
		       MIN(more->paths.count, FILE_LIST_MAX - sum->paths.count));
	words_sort(&sum->paths);
	sum->count += more->count;
	sum->bytes += more->bytes;
}

static struct file_list files_that_are(const struct scan *scan, bool kept)
{
	struct file_list list = { 0 };

	for (enum written_kind kind = 0; kind < WRITTEN_KINDS; kind++)
		if (keeping_takes(scan->keeping, kind) == kept &&
		    (kept || kind != WRITTEN_CACHE || scan->by_kind[kind].bytes > SMALL_CACHES_MAX))
			add_list(&list, &scan->by_kind[kind]);
	return list;
}

static const char *amount_of(const struct file_list *list)
{
	return format("%s (%s) that the job wrote outside its directory",
		      human_count(list->count, "file").text, human_size(list->bytes).text);
}

static const char *names_in(const struct file_list *list)
{
	struct words named = list->paths;

	named.count = MIN(named.count, NAMED_MAX);
	return format("%s%s", text_join(&named, ", "),
		      list->count > named.count ? " and more" : "");
}

static const char *own_directory_name(const struct planned_job *job)
{
	const char *index = job->context->allocation.array_index;

	return format("berth-kept-%s%s%s", job->id, index ? "." : "", index ? index : "");
}

/* A shell's changes can be hours of work, and its user is there to be asked. */
static bool user_wants_all_kept(const struct scan *scan)
{
	const struct planned_job *job = scan->job;
	struct file_list lost = files_that_are(scan, false);

	if (!job->request->is_shell || scan->keeping != KEEP_RESULTS || !lost.count ||
	    verbosity == QUIET)
		return false;

	int key = terminal_ask_for_key(
		format("you are about to lose %s: %s", amount_of(&lost), names_in(&lost)),
		format("press k within %d seconds to keep them in %s, or another key to let them "
		       "go",
		       TIMEOUT_SECONDS, path_join(job->project.workdir, own_directory_name(job))),
		TIMEOUT_SECONDS);

	return key == 'k' || key == 'K';
}

static int copy_to_home(struct scan *scan, struct error *err)
{
	list_each (entry, &scan->home_paths) {
		const struct keep_request request = { &scan->places,
						      choose_for_home,
						      scan,
						      path_parent(*entry),
						      own_directory_name(scan->job),
						      .merge = true,
						      .replace_before = HUGE_VAL };

		scan->home_path = *entry;

		const char *place = keep_files(&request, err);

		if (!place)
			return fail_within(err, "home_paths: bring %s to the real home", *entry);
		if (!equal(place, request.destination))
			say_error("what the job wrote to %s is in %s, as something else is in its "
				  "way",
				  *entry, place);
	}
	return 0;
}

static int keep(const struct scan *scan, const struct scratch *scratch, struct lost_files *lost,
		struct error *err)
{
	const struct planned_job *job = scan->job;
	const struct file_list kept = files_that_are(scan, true);
	/* The tasks of an array or a step write the same names, and need not overlap in time. */
	bool has_siblings =
		job->context->allocation.array_index || job->context->allocation.has_peers;
	bool is_own = lost->keep_directory &&
		      !equal(lost->keep_directory, job->request->options.results.keep);
	const struct keep_request request = {
		&scan->places,
		choose_to_keep,
		scan,
		lost->keep_directory ? lost->keep_directory : job->project.workdir,
		own_directory_name(job),
		.merge = lost->keep_directory,
		.replace_before = has_siblings && !is_own ? 0 : lost->keep_directory_time,
	};

	if (!kept.count)
		return 0;
	if (kept.bytes >= LONG_COPY_BYTES)
		say("copying %s from %s on this node", amount_of(&kept), scratch->path);
	if (!(lost->kept_in = keep_files(&request, err)))
		return fail_within(err, "cannot keep %s, in %s", amount_of(&kept),
				   request.destination);
	lost->kept_count = kept.count;

	const char *text =
		format("kept %s, in %s: %s", amount_of(&kept), lost->kept_in, names_in(&kept));

	if (!lost->keep_directory)
		say_error("%s; %s", text,
			  bind_advice(&kept.paths, scan->places.home, scratch->locked_dir.fd));
	else if (!equal(lost->kept_in, lost->keep_directory))
		say_error("%s; files of another task were in their way in %s, so give each task a "
			  "--keep of its own, as with {index} or {rank}",
			  text, lost->keep_directory);
	else
		say("%s", text);
	return 0;
}

/* The message is an error, unless the user has accepted the loss with --no-keep. */
static void name_losses(const struct scan *scan)
{
	const struct request *request = scan->job->request;
	const struct file_list lost = files_that_are(scan, false);
	bool changed_image = scan->by_kind[WRITTEN_SYSTEM].count;

	if (!lost.count)
		return;
	(request->options.results.no_keep ? say : say_error)(
		"lost %s: %s; %suse --keep DIR for a copy, or write them to a --bind%s",
		amount_of(&lost), names_in(&lost),
		changed_image && !request->options.root.save
			? "save changes to the image with --save FILE; for other files, "
			: "",
		scan->by_kind[WRITTEN_SETTING].count ? " or below home_paths" : "");
}

static void fail_job(struct outcome *outcome)
{
	if (!outcome->exit_status)
		outcome->exit_status = STATUS_FAILED;
}

void lost_files_handle(const struct planned_job *job, struct scratch *scratch,
		       struct lost_files *lost, struct outcome *outcome)
{
	struct scan scan = { .job = job,
			     .places = { scratch->locked_dir.fd, scratch->dev,
					 job->plan.identity.home, job->plan.start.directory },
			     .keeping = job->plan.keeping };
	struct error err, home_err;
	int result = 0;

	/* Another rank is still in this root. */
	if (scratch->locked_dir.fd < 0)
		return;
	if (written_files_walk(&scan.places, note_file, &scan) < 0 && scan.keeping != KEEP_NOTHING)
		result =
			fail_errno(&err, "list the files that the job wrote outside its directory");
	if (result == 0 && user_wants_all_kept(&scan))
		scan.keeping = KEEP_ALL;

	const struct file_list kept = files_that_are(&scan, true),
			       not_kept = files_that_are(&scan, false);

	add_list(&lost->all, &kept);
	add_list(&lost->all, &not_kept);
	if (result == 0)
		result = keep(&scan, scratch, lost, &err);
	if (copy_to_home(&scan, &home_err) < 0 && result == 0) {
		err = home_err;
		result = -1;
	}
	if (result < 0) {
		lost->preserved_in = scratch_preserve(scratch);
		error_append(&err,
			     "the job's files are still in %s on this node: take them from there "
			     "within %d days",
			     lost->preserved_in, SCRATCH_PRESERVED_DAYS);
		say_error("%s", err.text);
		job_state_add(job->plan.job_state, JOB_NOT_STORED, err.text);
		fail_job(outcome);
		return;
	}
	name_losses(&scan);
	/* With a full scratch, a script that does not check its writes has left truncated files. */
	if (outcome->scratch_room == SCRATCH_IS_FULL && (kept.count || scan.home_paths.count)) {
		job_state_add(job->plan.job_state, JOB_NOT_STORED,
			      "its scratch was full, so the files that were kept may be cut short");
		fail_job(outcome);
	}
}
