#include "launcher/submit/fpgas.h"

#include "launcher/devices/named_files.h"
#include "launcher/devices/resources.h"
#include "launcher/reporting/fpga_advice.h"
#include "launcher/schedulers/slurm.h"
#include "launcher/submit/client.h"
#include "launcher/submit/directives.h"
#include "launcher/submit/queued_command.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

static struct device_specs fpgas_in(const struct submission *submission, const char *gres)
{
	struct words resources = slurm_parse_gres(gres ? gres : "");

	return resources_of_class(&resources, &submission->context->config.device_names, "fpga");
}

void fpgas_read_script(struct submission *submission, const struct backend *backend,
		       struct request *request)
{
	if (backend != &slurm_backend || request->options.devices.fpgas.text)
		return;

	struct device_specs specs =
		fpgas_in(submission, slurm_own_gres(&submission->directives, submission->queue));

	submission->fpgas.are_scripted = specs.count;
	if (specs.count == 1)
		request->options.devices.fpgas = specs.items[0];
}

/* *first is NULL if no file needs a card. *board is NULL if no file says which board. */
static int board_of(const struct needs *needs, const struct need **first, const char **board,
		    struct error *err)
{
	*first = NULL;
	*board = NULL;
	list_each (need, &needs->files) {
		if (!need->device || !hook_is_in(need->hook, "fpga"))
			continue;
		if (*board && need->model && !equal(*board, need->model))
			return fail(
				err,
				"%s is for a %s and %s for a %s, and berth asks for one kind of "
				"card; ask with --fpgas COUNT",
				(*first)->file, *board, need->file, need->model);
		if (!*board) {
			*first = need;
			*board = need->model;
		}
	}
	return 0;
}

/* Slurm refuses a type that the cluster has not declared, so sinfo is asked for the types. */
static const char *slurm_resource(const struct submission *submission, const char *board)
{
	const char *queue = submission->queue->queue, *untyped = NULL;
	struct words argv = { 0 }, lines;
	struct error ignored;

	words_add(&argv, "sinfo", "--noheader", "--format=%G",
		  queue ? format("--partition=%s", queue) : "--all");
	if (client_list(&argv, &lines, &ignored) < 0)
		return board ? format("fpga:%s", board) : "fpga";

	struct device_specs declared = fpgas_in(submission, text_join(&lines, ","));
	const char *other = NULL;

	list_each (kind, &declared) {
		const char *name =
			text_span(kind->text, (size_t)(strrchr(kind->text, ':') - kind->text));

		if (board && kind->model && strcasestr(kind->model, board))
			return name;
		if (!board || !kind->model)
			untyped = text_before(name, ":");
		else
			other = format("%s:%s", text_before(name, ":"), board);
	}
	return untyped ? untyped : other;
}

/* Returns NULL if the scheduler does not count FPGAs. */
static const char *resource_for(const struct submission *submission, const struct backend *backend,
				const char *board)
{
	const struct words *names = &submission->context->config.device_names;
	const char *exact = board ? words_value(names, format("fpga:%s", board)) : NULL,
		   *general = words_value(names, "fpga");

	if (exact)
		return exact;
	if (backend != &slurm_backend)
		return general;

	const char *found = slurm_resource(submission, board);

	return general && !(found && after(found, format("%s:", general))) ? general : found;
}

/* A script may name files that it never loads. They decide which board, but not whether to ask for
 * one. */
static const struct needs *needs_of_scripts(const struct planned_job *job)
{
	struct needs *needs = allocate_permanent(sizeof *needs);
	struct hooks hooks = { 0 };
	struct error ignored;

	list_each (hook, &job->devices.hooks) {
		if (!hook->files || !hook_is_in(hook, "fpga"))
			continue;
		list_add(&hooks, *hook);
		hooks.items[hooks.count - 1].named_files =
			named_files_in_scripts(&job->project.scripts, &job->plan, hook->files);
	}
	if (needs_ask(&hooks, hook_request(job->context, job->project.workdir), needs, &ignored) <
	    0)
		*needs = (struct needs){ 0 };
	hooks_stop(&hooks);
	return needs;
}

/* The site chooses Slurm's type for the model, and its letter case counts. */
static void name_model_to_slurm(struct submission *submission, const char *model)
{
	const struct device_spec *spec = &submission->fpgas.asked;

	if (spec->count && model &&
	    !words_value(&submission->context->config.device_names,
			 queued_device_key("fpga", spec)))
		submission->fpgas.resource = resource_for(submission, &slurm_backend, model);
}

/* The file that decides which board the job needs. */
struct deciding_file {
	const struct need *need; /* NULL if no file decides */
	const char *board;	 /* NULL if the file does not say which */
};

/* Files for different boards are an error only if the user has not said what to ask for. */
static int find_deciding_file(const struct submission *submission, const struct needs *needs,
			      struct deciding_file *file, struct error *err)
{
	const struct device_spec *spec = &submission->request->options.devices.fpgas;
	bool takes_any = spec->count && !spec->model && !needs->files.count;

	*file = (struct deciding_file){ 0 };
	if (spec->text ? !spec->count : submission->fpgas.are_scripted)
		return 0;
	if (board_of(takes_any ? needs_of_scripts(submission->job) : needs, &file->need,
		     &file->board, err) == 0)
		return 0;
	*file = (struct deciding_file){ 0 };
	return spec->text ? 0 : -1;
}

/* If berth asked for nodes too, that would replace the script's whole request. */
static bool script_asks_pbs_for_nodes(const struct submission *submission,
				      const struct backend *backend)
{
	return backend != &slurm_backend && backend != &kubernetes_backend &&
	       (directives_ask_pbs_for(&submission->directives, "select") ||
		directives_ask_pbs_for(&submission->directives, "nodes"));
}

static void ask_for_board(struct submission *submission, const struct backend *backend,
			  const struct deciding_file *file, unsigned count)
{
	const char *board = file->board, *resource = resource_for(submission, backend, board);
	bool script_asks = script_asks_pbs_for_nodes(submission, backend);
	struct queued_fpgas *fpgas = &submission->fpgas;

	fpgas->reason =
		format("the job asks for %s because of %s; add --fpgas none if it needs no card",
		       board ? format("a %s", board) : "an FPGA", file->need->file);
	say_detail("%s", fpgas->reason);
	if (resource ? !script_asks : backend == &kubernetes_backend) {
		fpgas->asked = (struct device_spec){ fpgas->on_node, board, count, false };
		fpgas->resource = resource;
	} else if (!submission->request->options.devices.fpgas.text && !script_asks) {
		say("%s counts no FPGAs by a name that berth knows, so the job takes a free %s on "
		    "its node, or fails at once; choose such nodes with --queue, or set "
		    "device_names in berth.json",
		    backend->name, board ? board : "card");
	}
}

int fpgas_decide(struct submission *submission, const struct backend *backend,
		 const struct needs *needs, struct error *err)
{
	const struct device_spec *spec = &submission->request->options.devices.fpgas;
	struct queued_fpgas *fpgas = &submission->fpgas;
	struct deciding_file file;

	if (find_deciding_file(submission, needs, &file, err) < 0)
		return -1;

	const char *model = needs->model ? needs->model : file.board;
	unsigned count = spec->text ? spec->count : file.need != NULL;

	*fpgas = (struct queued_fpgas){ fpgas->are_scripted ? (struct device_spec){ 0 } : *spec,
					.are_scripted = fpgas->are_scripted };
	if (spec->text || count)
		fpgas->on_node =
			model && count ? format("%s:%u", model, count) : format("%u", count);
	if (spec->model && backend == &slurm_backend)
		name_model_to_slurm(submission, needs->model);
	if (file.need && !spec->model && (file.board || !spec->text))
		ask_for_board(submission, backend, &file, count);
	return 0;
}

void fpgas_warn_if_missing(const struct submission *submission, const struct needs *needs)
{
	const struct planned_job *job = submission->job;

	if (submission->fpgas.on_node || submission->fpgas.are_scripted || needs->files.count)
		return;
	list_each (hook, &job->devices.hooks) {
		size_t count = json_array_size(hook->named_files);

		if (count && hook_is_in(hook, "fpga") && hook_knows(hook, "needs"))
			say("the job cannot see %s, so it asks for no FPGA; correct the name, bind "
			    "its directory, or give --fpgas",
			    json_text_at(json_array_get(hook->named_files, count - 1), "name"));
	}
	fpga_advice_print(job, false);
}
