/* The backends of OpenPBS, of Torque, and of Slurm's qsub, which takes Torque's options. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "launcher/request/config.h"
#include "launcher/request/request.h"
#include "launcher/request/verb_options.h"
#include "launcher/schedulers/array.h"
#include "launcher/schedulers/pbs.h"
#include "launcher/submit/batch_script.h"
#include "launcher/submit/client.h"
#include "launcher/submit/directives.h"
#include "launcher/submit/queued_command.h"
#include "launcher/submit/submission.h"
#include "runtime/base/clock.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

/* The characters that every qsub accepts in a name. */
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.+-"
/* For a job that a signal ended, PBS adds this to the signal's number. */
#define SIGNAL_OFFSET 256

enum { TORQUE_LIST_MAX = 10000 };

/* The exit statuses of a job that PBS itself has killed. qsub passes on their low byte. */
enum {
	OPENPBS_OVER_MEMORY = -27,
	OPENPBS_OVER_TIME = -29,
	TORQUE_OVER_MEMORY = -10,
	TORQUE_OVER_TIME = -11
};

static int add_name(struct submission *self, const char *option, const char *flag,
		    const char *given, const char *otherwise, struct error *err)
{
	const char *allowed = equal(option, "-q") ? NAME_CHARACTERS "@" : NAME_CHARACTERS;
	const char *value =
		given || directives_have(&self->directives, format("#PBS*[[:blank:]]%s*", option))
			? given
			: otherwise;

	if (value && (value[strspn(value, allowed)] || *value == '-'))
		return fail(err, "%s %s: PBS takes only letters, digits and _ . + - there", flag,
			    value);
	if (value)
		words_add(&self->options, option, value);
	return 0;
}

static int add_common_options(struct submission *self, struct error *err)
{
	const struct request *request = self->request;
	const struct queue_options *queue_options = self->queue;
	const struct config *config = &self->context->config;

	if (queue_options->resumes && queue_options->wait)
		return fail(
			err,
			"under PBS each attempt of --resume is a job of its own, so --wait would "
			"end with the first; wait with berth job logs -f");
	if (queue_options->mpi)
		return fail(err, "--mpi is for Slurm's srun; under PBS the ranks are started by "
				 "mpirun, so leave it out");
	if (self->tasks % self->nodes)
		return fail(err,
			    "--tasks %u do not divide among --nodes %u, as PBS needs them to; "
			    "change either",
			    self->tasks, self->nodes);
	if (add_name(self, "-N", "--name", request->options.name, self->default_name, err) < 0 ||
	    add_name(self, "-q", "--queue", queue_options->queue, config->queue, err) < 0 ||
	    add_name(self, "-A", "--account", queue_options->account, config->account, err) < 0)
		return -1;
	/* With -V the job inherits the user's variables, as it does under Slurm. */
	words_add(&self->options, "-S", "/bin/sh", "-V");
	if (request->options.limits.time.seconds > 0)
		words_add(&self->options, "-l",
			  format("walltime=%s",
				 batch_script_time(request->options.limits.time.seconds)));
	return 0;
}

/* Adds a resource such as ngpus=2. A site's name may have a prefix, as in gpu_model=a100:ngpus. */
static int add_devices(const struct submission *self, struct words *chunk, const char *device_class,
		       const struct device_spec *spec, const char *usual, struct error *err)
{
	const char *name = queued_device_name(self, device_class, spec);

	if (!spec->count)
		return 0;
	if (!name && (spec->model || !usual))
		return fail(err,
			    "--%ss %s: PBS has no usual name for that; give the site's in "
			    "berth.json, as device_names {\"%s\": \"RESOURCE\"}",
			    device_class, spec->text, queued_device_key(device_class, spec));
	list_add(chunk, format("%s=%u", name ? name : usual, spec->count));
	return 0;
}

static bool asks_for_nodes(const struct submission *self)
{
	const struct request *request = self->request;

	return request->options.limits.cpus || request->options.devices.gpus.count ||
	       self->fpgas.asked.count || self->queue->nodes || self->queue->tasks;
}

/* berth's select or nodes would replace the script's, and all else that it asks for. */
static int add_chunk(struct submission *self, struct words *chunk, const char *gpus,
		     struct error *err)
{
	const char *resource = text_before(chunk->items[0], "=");

	if (directives_ask_pbs_for(&self->directives, resource))
		return fail(err,
			    "the script has a line #PBS -l %s=, and berth's options ask for "
			    "resources too; ask in one of the two places",
			    resource);
	if (add_devices(self, chunk, "gpu", &self->request->options.devices.gpus, gpus, err) < 0 ||
	    add_devices(self, chunk, "fpga", &self->fpgas.asked, NULL, err) < 0)
		return -1;
	words_add(&self->options, "-l", text_join(chunk, ":"));
	return 0;
}

static unsigned cpus_on_node(const struct submission *self)
{
	return self->tasks / self->nodes * MAX(self->request->options.limits.cpus, 1);
}

static const char *memory_of(const struct submission *self, unsigned nodes)
{
	return format("mem=%jumb",
		      (uintmax_t)howmany(self->request->options.limits.memory_bytes, MIB) * nodes);
}

/* qsub reports a kill at a limit with a status that a job can also exit with. A job that exits with
 * it leaves a file, so that berth can tell the two apart. */
static const char *note_own_status(struct submission *self)
{
	const char *directory = access(self->directory, W_OK) == 0
					? self->directory
					: self->context->user.identity.home;

	self->own_status_file =
		path_join(directory, format(".berth-status-%d-%.6f", getpid(), clock_unix()));
	return format("case $status in %u|%u) touch %s ;; esac", (uint8_t)OPENPBS_OVER_MEMORY,
		      (uint8_t)OPENPBS_OVER_TIME, batch_script_word(self->own_status_file));
}

static int status_from_openpbs(const struct submission *self, int status)
{
	if (self->own_status_file && unlink(self->own_status_file) == 0)
		return status;
	return (int8_t)status == OPENPBS_OVER_TIME     ? STATUS_TIME_LIMIT
	       : (int8_t)status == OPENPBS_OVER_MEMORY ? STATUS_MEMORY_LIMIT
						       : status;
}

static int write_script(struct submission *self, const char *only_index, const char *epilogue,
			struct error *err)
{
	struct batch_script script = { .launcher = self->tasks > 1
							   ? format("mpirun -n %u", self->tasks)
							   : NULL };

	words_add(&script.epilogue, epilogue);
	if (self->queue->resumes)
		list_add(&script.prelude, "export " BATCH_SCRIPT_VARIABLE "=\"$0\"");
	if (only_index)
		list_add(&script.prelude, format("export PBS_ARRAY_INDEX=%s", only_index));
	/* Even with -V a job has a bare PATH, without the module that brings mpirun. */
	if (script.launcher)
		list_add(&script.prelude, "PATH=${PBS_O_PATH:-$PATH}");

	list_each (native, &self->queue->native)
		if (client_add_native(&self->options, *native, err) < 0)
			return -1;
	/* Of two lines for one resource the earlier wins. */
	batch_script_add_directives(&script, "#PBS", &self->options);
	words_append(&script.head, &self->directives);
	return batch_script_write(self, &script, err);
}

static int describe_for_openpbs(struct submission *self, struct error *err)
{
	const struct request *request = self->request;
	const struct array *array = &self->queue->array;
	struct words chunk = { 0 };

	if (add_common_options(self, err) < 0)
		return -1;
	words_add(&chunk, format("select=%u", self->nodes), format("ncpus=%u", cpus_on_node(self)),
		  self->tasks > 1 ? format("mpiprocs=%u:ompthreads=%u", self->tasks / self->nodes,
					   MAX(request->options.limits.cpus, 1))
				  : NULL,
		  request->options.limits.memory_bytes ? memory_of(self, 1) : NULL);
	if ((asks_for_nodes(self) || request->options.limits.memory_bytes) &&
	    add_chunk(self, &chunk, "ngpus", err) < 0)
		return -1;
	if (self->nodes > 1 && !directives_have(&self->directives, "#PBS*place=*"))
		words_add(&self->options, "-l", "place=scatter");
	if (array->ranges.count > 1)
		return fail(err, "--array %s: OpenPBS takes only one range, as in 1-9:2",
			    array->text);
	/* OpenPBS has no array of one task, so that is a plain job which is told its index. */
	if (array->count > 1)
		words_add(&self->options, "-J", array->text);
	return write_script(self, array->count == 1 ? format("%u", array_index_at(array, 0)) : NULL,
			    self->queue->wait && array->count < 2 ? note_own_status(self) : NULL,
			    err);
}

/* Torque's arrays have no steps. */
static int add_torque_array(struct submission *self, const struct array *array, struct error *err)
{
	struct words indices = { 0 };
	bool has_steps = strchr(array->text, ':');

	if (has_steps && array->count > TORQUE_LIST_MAX)
		return fail(err,
			    "--array %s: Torque needs steps spelled out, and berth does that for "
			    "at most %d indices; use a plain range",
			    array->text, TORQUE_LIST_MAX);
	for (unsigned i = 0; has_steps && i < array->count; i++)
		list_add(&indices, format("%u", array_index_at(array, i)));
	words_add(&self->options, "-t",
		  has_steps ? format("%s%s", text_join(&indices, ","), strchrnul(array->text, '%'))
			    : array->text);
	return 0;
}

static int describe_for_torque(struct submission *self, struct error *err)
{
	const struct request *request = self->request;
	struct words chunk = { 0 };

	words_add(&chunk, format("nodes=%u", self->nodes), format("ppn=%u", cpus_on_node(self)));
	if (add_common_options(self, err) < 0 ||
	    (asks_for_nodes(self) && add_chunk(self, &chunk, "gpus", err) < 0) ||
	    (self->queue->array.text && add_torque_array(self, &self->queue->array, err) < 0))
		return -1;
	/* Torque's mem is for the whole job, not for one node. */
	if (request->options.limits.memory_bytes)
		words_add(&self->options, "-l", memory_of(self, self->nodes));
	return write_script(self, NULL, NULL, err);
}

static struct words qsub_command(const struct submission *self)
{
	struct words argv = { 0 };

	/* The options are repeated as arguments, which override any line of the script. */
	list_add(&argv, self->client);
	words_append(&argv, &self->options);
	return argv;
}

static int submit_with(struct submission *self, const struct words *argv, struct error *err)
{
	struct reply reply;

	if (client_submit(argv, self->document, &reply, err) < 0)
		return -1;
	self->job_id = strrchr(reply.output, '\n') ? strrchr(reply.output, '\n') + 1 : reply.output;
	return 0;
}

static int submit(struct submission *self, struct error *err)
{
	struct words argv = qsub_command(self);

	return submit_with(self, &argv, err);
}

/* Slurm's qsub reads no standard input, and sbatch behind it reads the script's #PBS lines. */
static int submit_to_slurm_qsub(struct submission *self, struct error *err)
{
	struct words argv = { 0 };

	words_add(&argv, self->client, "/dev/stdin");
	return submit_with(self, &argv, err);
}

/* OpenPBS forgets a job as it ends, unless the site keeps a history; so qsub itself has to wait. */
static int submit_to_openpbs(struct submission *self, struct error *err)
{
	struct words argv = qsub_command(self);
	struct reply reply;

	if (!self->queue->wait)
		return submit(self, err);
	words_add(&argv, "-W", "block=true");
	if (client_run(&argv, self->document, &reply, err) < 0)
		return -1;
	if (!*reply.output)
		return client_fail("qsub refused the job", &reply, err);
	self->job_id = text_before(reply.output, "\n");
	self->status = status_from_openpbs(self, reply.status);
	self->ending = *reply.error_text ? reply.error_text : NULL;
	return 0;
}

static int has_been_waited_for(struct submission *self, struct error *err)
{
	(void)self;
	(void)err;
	return 1;
}

static int status_from_torque(const char *text)
{
	int status = text ? (int)strtol(text, NULL, 10) : -1;

	if (status < 0)
		return status == TORQUE_OVER_TIME     ? STATUS_TIME_LIMIT
		       : status == TORQUE_OVER_MEMORY ? STATUS_MEMORY_LIMIT
						      : STATUS_FAILED;
	return status > SIGNAL_OFFSET ? STATUS_SIGNAL + status % STATUS_SIGNAL : status;
}

static int poll_torque(struct submission *self, struct error *err)
{
	struct words argv = { 0 };
	struct reply reply;
	bool ended = true;

	words_add(&argv, "qstat", "-f", "-t", self->job_id);
	if (client_run(&argv, NULL, &reply, err) < 0)
		return -1;
	if (reply.status) {
		client_fail("qstat failed", &reply, err);
		if (reply_mentions(&reply, "Unknown Job Id"))
			return fail_advice(err, "the job has ended, and the site's keep_completed "
						"is too short to learn how");
		err->number = EAGAIN;
		return -1;
	}
	for (const char *job = reply.output; (job = strstr(job, "Job Id:")); job++) {
		const char *next = strstr(job + 1, "\nJob Id:");
		const char *qstat_output = next ? text_span(job, (size_t)(next - job)) : job;
		const char *state = qstat_attribute(qstat_output, "job_state");

		if (state && equal(state, "C"))
			self->status = MAX(self->status, status_from_torque(qstat_attribute(
								 qstat_output, "exit_status")));
		else
			ended = false;
	}
	return ended;
}

/* A job's line is ID NAME USER TIME STATE QUEUE. Torque lists ended jobs for a while, as C. */
static int list_unfinished(const char *place, struct words *jobs, struct error *err)
{
	struct words argv = words_of("qstat"), lines;

	(void)place;
	if (client_list(&argv, &lines, err) < 0)
		return -1;
	list_each (line, &lines) {
		struct words fields = text_split(text_trimmed(*line), ' '), filled = { 0 };

		list_each (field, &fields)
			words_add(&filled, **field ? *field : NULL);
		if (filled.count > 2 && !equal(filled.items[filled.count - 2], "C"))
			list_add(jobs, text_before(filled.items[0], ".[*"));
	}
	return 0;
}

const struct backend openpbs_backend = { "openpbs",	    "qsub",
					 "#PBS*",	    describe_for_openpbs,
					 submit_to_openpbs, has_been_waited_for,
					 list_unfinished };
const struct backend torque_backend = { "torque", "qsub",      "#PBS*",	       describe_for_torque,
					submit,	  poll_torque, list_unfinished };
const struct backend slurm_qsub_backend = { "slurm",
					    "qsub",
					    "#SBATCH* #PBS*",
					    describe_for_torque,
					    submit_to_slurm_qsub,
					    slurm_poll,
					    slurm_list_unfinished };
