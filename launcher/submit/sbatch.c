/* Submits jobs to Slurm, and follows them. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>

#include "launcher/request/config.h"
#include "launcher/request/request.h"
#include "launcher/request/verb_options.h"
#include "launcher/schedulers/slurm.h"
#include "launcher/submit/batch_script.h"
#include "launcher/submit/client.h"
#include "launcher/submit/directives.h"
#include "launcher/submit/queued_command.h"
#include "launcher/submit/submission.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

/* Slurm shows its error 4021, "IO setup failed", as if it were a wait status. */
#define SIGNAL_LAUNCH_FAILED 53

enum { OFFERS_MAX = 8 };

static void add_text(struct words *options, const char *option, const char *value)
{
	if (value)
		list_add(options, format("%s=%s", option, value));
}

static void add_count(struct words *options, const char *option, unsigned count)
{
	add_text(options, option, count ? format("%u", count) : NULL);
}

static const char *gres_for(const struct submission *submission, const char *device_class,
			    const struct device_spec *spec)
{
	const char *name = queued_device_name(submission, device_class, spec);

	return spec->count ? format("%s:%u", name ? name : queued_device_key(device_class, spec),
				    spec->count)
			   : NULL;
}

static const char *gres_of_native(const char *native)
{
	return text_matches(native, "--gres[=[:blank:]]*")
		       ? text_trimmed(native + strlen("--gres="))
		       : NULL;
}

const char *slurm_own_gres(const struct words *directives,
			   const struct queue_options *queue_options)
{
	struct words given = { 0 };

	words_add(&given, directives_gres(directives), getenv_filled("SBATCH_GRES"));
	list_each (native, &queue_options->native)
		words_add(&given, gres_of_native(*native));
	return given.count ? given.items[given.count - 1] : NULL;
}

/* Slurm uses only the last --gres, so berth's includes the other resources of the user's --gres. */
static const char *whole_gres(const struct submission *submission)
{
	const struct request *request = submission->request;
	const char *own = slurm_own_gres(&submission->directives, submission->queue);
	struct words gres = { 0 }, names = { 0 }, entries = text_split(own ? own : "", ',');

	words_add(&gres, gres_for(submission, "gpu", &request->options.devices.gpus),
		  gres_for(submission, "fpga", &submission->fpgas.asked));
	list_each (entry, &gres)
		list_add(&names, text_before(*entry, ":"));
	list_each (entry, &entries)
		if (names.count && **entry && strcasecmp(*entry, "none") != 0 &&
		    !words_contain(&names, text_before(*entry, ":")))
			list_add(&gres, *entry);
	return gres.count ? text_join(&gres, ",") : NULL;
}

static int choose_options(struct submission *submission, struct error *err)
{
	const struct request *request = submission->request;
	const struct queue_options *queue_options = submission->queue;
	struct words *options = &submission->options;
	const char *gres = whole_gres(submission);

	add_text(options, "--job-name", request->options.name);
	add_text(options, "--partition", queue_options->queue);
	add_text(options, "--account", queue_options->account);
	add_count(options, "--nodes", queue_options->nodes);
	add_count(options, "--ntasks",
		  queue_options->nodes || queue_options->tasks ? submission->tasks : 0);
	add_count(options, "--cpus-per-task", request->options.limits.cpus);
	if (request->options.limits.memory_bytes)
		add_text(options, "--mem",
			 format("%juM",
				(uintmax_t)howmany(request->options.limits.memory_bytes, MIB)));
	if (request->options.limits.time.seconds > 0)
		add_text(options, "--time",
			 batch_script_time(request->options.limits.time.seconds));
	add_text(options, "--gres", gres);
	add_text(options, "--array", queue_options->array.text);
	if (queue_options->resumes)
		words_add(options, "--requeue", "--open-mode=append");
	/* With --quiet, sbatch would not even print the job's id. */
	list_each (native, &queue_options->native)
		if (!text_matches(*native, "-Q --quiet") && !(gres && gres_of_native(*native)) &&
		    client_add_native(options, *native, err) < 0)
			return -1;
	return 0;
}

/* srun is named by its path, as a job may have no PATH. It gets --export and --cpus-per-task
 * explicitly, as it does not inherit suitable values from sbatch. */
static const char *srun_words(const struct submission *submission)
{
	const char *mpi = submission->queue->mpi;
	const char *srun = *submission->client == '/'
				   ? path_join(path_parent(submission->client), "srun")
				   : "srun";

	return format(
		"%s --export=ALL ${SLURM_CPUS_PER_TASK:+--cpus-per-task=$SLURM_CPUS_PER_TASK}%s%s",
		text_shell_word(srun), mpi ? " --mpi=" : "", mpi ? text_shell_word(mpi) : "");
}

static int describe(struct submission *submission, struct error *err)
{
	const struct config *config = &submission->context->config;
	double seconds = submission->request->options.limits.time.seconds;
	struct batch_script script = { 0 };
	struct words defaults = { 0 };

	if (choose_options(submission, err) < 0)
		return -1;
	/* Slurm counts in whole minutes. */
	submission->needs_own_timer = seconds > 0 && seconds != 60 * (double)(long)(seconds / 60);
	add_text(&defaults, "--job-name", submission->default_name);
	add_text(&defaults, "--partition", config->queue);
	add_text(&defaults, "--account", config->account);
	/* Of two lines for one option, Slurm takes the later. */
	batch_script_add_directives(&script, "#SBATCH", &defaults);
	words_append(&script.head, &submission->directives);
	batch_script_add_directives(&script, "#SBATCH", &submission->options);
	if (submission->tasks > 1 || submission->queue->mpi) {
		script.launcher = srun_words(submission);
		list_add(&script.prelude,
			 "[ \"$SLURM_JOB_END_TIME\" ] || export " SLURM_TIMES_VARIABLE
			 "=\"$(" SLURM_TIMES_QUERY ")\"");
	}
	return batch_script_write(submission, &script, err);
}

/* If the user or the site exports only some variables, the secrets are added to that list. */
static const char *export_option(const struct submission *submission)
{
	struct words given = { 0 }, names = { 0 };

	words_add(&given, directives_export(&submission->directives),
		  getenv_filled("SBATCH_EXPORT"));
	list_each (option, &submission->options)
		words_add(&given,
			  equal(*option, "--export") ? option[1] : after(*option, "--export="));
	if (!given.count || !submission->secrets.count)
		return NULL;

	const char *chosen = given.items[given.count - 1];

	if (strcasecmp(chosen, "NONE") != 0 && strcasecmp(chosen, "NIL") != 0)
		list_add(&names, chosen);
	list_each (secret, &submission->secrets)
		list_add(&names, batch_script_carrier(*secret));
	return format("--export=%s", text_join(&names, ","));
}

/* Before 23.02, Slurm fails a job whose log has no directory, and has nowhere to say so. */
static int make_log_directories(const struct submission *submission, struct error *err)
{
	struct words lines = text_split(submission->document, '\n');
	const char *asked = directives_directory(&lines);
	const char *start = path_normal(submission->directory, asked ? asked : ".");
	const struct log_files files = directives_slurm_logs(&lines);
	struct words logs = { 0 };

	words_add(&logs, files.output, files.errors);
	list_each (log, &logs) {
		const char *directory = path_parent(path_normal(start, *log));

		/* A place outside the job's directory may exist only on the nodes. */
		if (strchr(path_parent(*log), '%') || !path_below(directory, start) ||
		    !is_directory(AT_FDCWD, start) ||
		    make_directories(AT_FDCWD, directory, 0777) == 0)
			continue;
		error_set_errno(err, "make %s, for the job's log", directory);
		return fail_advice(err, "choose another place with Slurm's --output and --error");
	}
	return 0;
}

/* Adds which partitions have which devices, since Slurm says only that the request cannot be
 * met. */
static int fail_with_gres(const struct submission *submission, const struct reply *reply,
			  struct error *err)
{
	struct words argv = { 0 }, lines, offers = { 0 };
	struct error ignored;

	words_add(&argv, "sinfo", "--noheader", "--format=%R has %G");
	if (!strstr(submission->document, "--gres") ||
	    !(reply_mentions(reply, "node configuration") || reply_mentions(reply, "(gres)")) ||
	    client_list(&argv, &lines, &ignored) < 0)
		return -1;
	list_each (line, &lines)
		if (strchr(*line, ':') && offers.count < OFFERS_MAX)
			list_add(&offers, *line);
	return offers.count ? fail_advice(err, "of Slurm's partitions, %s; choose one with --queue",
					  text_join(&offers, ", and "))
			    : fail_advice(err, "sinfo lists no partition with GPUs or FPGAs");
}

static int submit(struct submission *submission, struct error *err)
{
	struct words argv = { 0 };
	struct reply reply;

	/* The options are repeated as arguments, since SBATCH_ variables override a script's
	 * lines. */
	words_add(&argv, submission->client, "--parsable");
	words_append(&argv, &submission->options);
	words_add(&argv, export_option(submission));
	if (make_log_directories(submission, err) < 0)
		return -1;
	if (client_submit(&argv, submission->document, &reply, err) < 0)
		return fail_with_gres(submission, &reply, err);

	/* A site's submit filter may print first. The last line is ID or ID;CLUSTER. */
	struct words lines = text_split(reply.output, '\n');
	struct words parts = text_split(lines.items[--lines.count], ';');

	list_each (line, &lines)
		say("%s", *line);
	submission->job_id = parts.items[0];
	submission->place = parts.items[1];
	return 0;
}

static const char *field_of(const char *line, const char *label)
{
	const char *start = strstr(line, label);

	return start ? text_span(start + strlen(label), strcspn(start + strlen(label), " ")) : "";
}

/* Returns the status that berth run would have exited with, or -1 if the job has not ended. */
static int status_of(const char *state, const char *exit_code)
{
	char *rest;
	int code = (int)strtol(exit_code, &rest, 10),
	    signal = *rest ? (int)strtol(rest + 1, NULL, 10) : 0;

	if (text_matches(state, "TIMEOUT DEADLINE"))
		return STATUS_TIME_LIMIT;
	if (equal(state, "OUT_OF_MEMORY"))
		return STATUS_MEMORY_LIMIT;
	if (!text_matches(state, "COMPLETED FAILED CANCELLED NODE_FAIL BOOT_FAIL PREEMPTED"))
		return -1;
	if (code || signal || equal(state, "COMPLETED"))
		return code ? code : signal ? STATUS_SIGNAL + signal : 0;
	return equal(state, "CANCELLED") ? STATUS_SIGNAL + SIGTERM : STATUS_FAILED;
}

/* sbatch --wait is not used, as it cannot tell a signal or a limit from a plain failure. */
int slurm_poll(struct submission *submission, struct error *err)
{
	struct words argv = { 0 };
	struct reply reply;
	bool ended = true;

	words_add(&argv, "scontrol",
		  submission->place ? format("--clusters=%s", submission->place) : NULL,
		  "--oneliner", "show", "job", submission->job_id);
	if (client_run(&argv, NULL, &reply, err) < 0)
		return -1;
	if (reply.status) {
		client_fail("scontrol failed", &reply, err);
		err->number = reply_mentions(&reply, "Invalid job id") ? 0 : EAGAIN;
		return -1;
	}

	struct words lines = text_split(reply.output, '\n');

	list_each (line, &lines) {
		/* The job's name comes first, and may hold anything. */
		const char *fields = after(*line, "JobId=") ? strstr(*line, " UserId=") : NULL;
		const char *state = fields ? field_of(fields, " JobState=") : NULL;
		int status = fields ? status_of(state, field_of(fields, " ExitCode=")) : 0;

		ended &= status >= 0;
		if (status == STATUS_SIGNAL + SIGNAL_LAUNCH_FAILED &&
		    submission->status < STATUS_FAILED) {
			submission->status = STATUS_FAILED;
			submission->ending = format(
				"Slurm could not start it, most likely because the node cannot "
				"write its log, %s; check that the directory exists there",
				field_of(fields, " StdOut="));
		} else if (status > submission->status &&
			   status != STATUS_SIGNAL + SIGNAL_LAUNCH_FAILED) {
			submission->status = status;
			submission->ending = format("Slurm calls it %s", state);
		}
	}
	return ended;
}

void slurm_unset_filters(void)
{
	static const char *const filters[] = { "SQUEUE_ACCOUNT", "SQUEUE_LICENSES",
					       "SQUEUE_NAMES",	 "SQUEUE_PARTITION",
					       "SQUEUE_QOS",	 "SQUEUE_STATES",
					       "SQUEUE_USERS" };

	array_each (name, filters)
		unsetenv(*name);
}

int slurm_list_unfinished(const char *cluster, struct words *jobs, struct error *err)
{
	struct words argv = { 0 };

	slurm_unset_filters();
	/* For an array, %F is the id of the whole array. */
	words_add(&argv, "squeue", cluster ? format("--clusters=%s", cluster) : NULL, "--noheader",
		  "--all", "--format=%F");
	return client_list(&argv, jobs, err);
}

const struct backend slurm_backend = { "slurm", "sbatch",   "#SBATCH* #PBS*",	  describe,
				       submit,	slurm_poll, slurm_list_unfinished };
