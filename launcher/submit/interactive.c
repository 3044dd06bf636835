#include "launcher/submit/interactive.h"

#include <sys/stat.h>

#include "launcher/planning/jupyter.h"
#include "launcher/planning/shell.h"
#include "launcher/submit/client.h"
#include "launcher/submit/interactive_pod.h"
#include "runtime/base/locked_dir.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

/* Below the home, where the nodes can read it. */
#define PBS_SCRIPTS ".local/state/berth-interactive"

/* srun does not read the variables with which users and sites set defaults for sbatch. */
static const struct {
	const char *variable, *option;
} sbatch_defaults[] = {
	{ "SBATCH_ACCOUNT", "--account" },
	{ "SBATCH_PARTITION", "--partition" },
	{ "SBATCH_QOS", "--qos" },
	{ "SBATCH_RESERVATION", "--reservation" },
	{ "SBATCH_CONSTRAINT", "--constraint" },
	{ "SBATCH_TIMELIMIT", "--time" },
	{ "SBATCH_GRES", "--gres" },
};

static int check_options(const struct queue_options *asked, struct error *err)
{
	const char *mode = asked->jupyter ? "--jupyter" : "--interactive";
	const char *clash = asked->interactive && asked->jupyter ? "--interactive"
			    : asked->array.text			 ? "--array"
			    : asked->nodes > 1			 ? "--nodes"
			    : asked->tasks > 1			 ? "--tasks"
			    : asked->mpi			 ? "--mpi"
			    : asked->resumes			 ? "--resume"
			    : asked->snapshot			 ? "--snapshot"
			    : asked->wait			 ? "--wait"
								 : NULL;

	return clash ? fail(err,
			    "%s runs one task, in the foreground, and cannot go with %s; leave one "
			    "out",
			    mode, clash)
		     : 0;
}

static int prepare_jupyter(struct submission *self, struct request *request, bool is_in_pod,
			   struct error *err)
{
	struct jupyter *jupyter = allocate_permanent(sizeof *jupyter);

	if (jupyter_prepare(request, jupyter, err) < 0)
		return -1;
	self->interactive = (struct interactive_job){ "jupyter", .arguments = request->command };
	self->default_name = "jupyter";
	request->command = (struct words){ 0 };
	request->choices = jupyter_choices(&jupyter->options);
	/* The node would take a token that it finds for one that the user knows. */
	unsetenv(JUPYTER_TOKEN_VARIABLE);
	return is_in_pod ? interactive_pod_prepare_jupyter(self, jupyter, request, err) : 0;
}

int interactive_prepare(struct submission *self, struct request *request,
			const struct backend **backend, struct error *err)
{
	if (!is_interactive(self->queue))
		return 0;
	if (check_options(self->queue, err) < 0)
		return -1;
	if (self->directives.count)
		say_error("an interactive job goes without the script's %s lines; ask with berth's "
			  "options",
			  text_before(self->directives.items[0], " \t"));
	self->directives = (struct words){ 0 };
	/* Slurm's qsub -I takes no command. */
	if (*backend == &slurm_qsub_backend)
		*backend = &slurm_backend;
	if (self->queue->jupyter)
		return prepare_jupyter(self, request, *backend == &kubernetes_backend, err);
	if (request->command.count)
		return 0;
	self->interactive.verb = "shell";
	self->default_name = "shell";
	if (self->queue->direct)
		words_add(&request->command, "/bin/sh", "-c",
			  "command -v bash >/dev/null && exec bash --norc; exec /bin/sh");
	else
		request->choices = shell_choices();
	return 0;
}

/* Inside another job, srun would start a step of that job, with its resources. */
static void leave_enclosing_job(void)
{
	struct words names = { 0 };

	for (char **assignment = environ; getenv("SLURM_JOB_ID") && *assignment; assignment++)
		list_add(&names, text_before(*assignment, "="));
	list_each (name, &names)
		if (text_matches(*name, "SLURM_* SRUN_CPUS_PER_TASK") &&
		    !text_matches(*name, "SLURM_CONF* SLURM_JWT"))
			unsetenv(*name);
}

static int run_with_slurm(const struct submission *self, struct error *err)
{
	const struct config *config = &self->context->config;
	struct words argv = words_of(
		*self->client == '/' ? path_join(path_parent(self->client), "srun") : "srun");

	words_add(&argv, "--nodes=1", "--ntasks=1", "--export=ALL",
		  format("--job-name=%s", self->default_name),
		  config->queue ? format("--partition=%s", config->queue) : NULL,
		  config->account ? format("--account=%s", config->account) : NULL);
	array_each (row, sbatch_defaults)
		if (getenv_filled(row->variable))
			list_add(&argv, format("%s=%s", row->option, getenv_filled(row->variable)));
	words_append(&argv, &self->options);
	/* Without --disable-status, srun takes the first Ctrl-C for a question about the job. */
	if (self->queue->interactive && isatty(STDIN_FILENO))
		list_add(&argv, "--pty");
	else
		words_add(&argv, "--disable-status", "--unbuffered",
			  self->queue->jupyter ? "--input=none" : NULL);
	words_add(&argv, "/bin/sh", "-c", self->document);
	leave_enclosing_job();
	return client_run_in_foreground(&argv, err);
}

/* Torque has the node's shell run the script's path as a command line, so it cannot be quoted. */
static int run_pbs_script(const struct submission *self, const struct backend *backend,
			  const char *script, struct error *err)
{
	struct words argv = words_of(self->client);

	if (file_write(AT_FDCWD, script, self->document, strlen(self->document), 0700) < 0)
		return fail_errno(err, "write %s", script);
	if (backend == &torque_backend && !equal(script, text_shell_word(script)))
		return fail(err,
			    "Torque cannot start %s, as its path has a special character; set "
			    "HOME to another name of your home",
			    script);
	list_add(&argv, "-I");
	words_append(&argv, &self->options);
	if (backend == &torque_backend)
		words_add(&argv, "-x", script);
	else
		words_add(&argv, "--", "/bin/sh", script);
	return client_run_in_foreground(&argv, err);
}

/* qsub -I does not carry a script to the node, and its own status is 0 however the job ends. */
static int run_with_pbs(struct submission *self, const struct backend *backend, struct error *err)
{
	const char *scripts = path_join(self->context->user.identity.home, PBS_SCRIPTS);
	auto_close int parent =
		make_directories(AT_FDCWD, scripts, 0700) < 0 ? -1 : open(scripts, O_LIST);
	struct locked_dir place;

	if (parent < 0 || locked_dir_create(parent, &place) < 0) {
		error_set_errno(err, "make a directory for the job's script in %s", scripts);
		return fail_advice(err, "make room in your home");
	}

	int status =
		run_pbs_script(self, backend, format("%s/%s/job.sh", scripts, place.name), err);

	locked_dir_remove(&place);
	return status;
}

int interactive_run(struct submission *self, const struct backend *backend, struct error *err)
{
	if (backend == &kubernetes_backend)
		return interactive_pod_run(self, err);
	return backend == &slurm_backend ? run_with_slurm(self, err)
					 : run_with_pbs(self, backend, err);
}
