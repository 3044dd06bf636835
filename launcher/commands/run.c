/* berth run, berth shell and berth jupyter start a job on this node. */
#include <stdio.h>
#include <unistd.h>

#include "launcher/commands/commands.h"
#include "launcher/planning/native.h"
#include "launcher/request/options.h"
#include "launcher/request/request.h"
#include "launcher/request/verb_options.h"
#include "launcher/run/detach.h"
#include "launcher/run/jupyter_server.h"
#include "launcher/run/run.h"
#include "runtime/base/json.h"
#include "runtime/base/say.h"

static int finish_announcement(const struct detached_job *job)
{
	if (isatty(STDERR_FILENO))
		say("its output goes to %s", job->log);
	return fflush(stdout) == 0 ? 0 : STATUS_FAILED;
}

static int announce_id(const struct detached_job *job, const void *settings)
{
	(void)settings;
	puts(job->id);
	return finish_announcement(job);
}

static int announce_in_json(const struct detached_job *job, const void *settings)
{
	(void)settings;
	json_print(json_permanent(json_pack("{ss ss? si so}", "id", job->id, "name", job->name,
					    "pid", job->pid, "output", json_from_text(job->log))));
	return finish_announcement(job);
}

static int run(const struct command_line *line, bool is_shell, const struct pins *pins,
	       struct error *err)
{
	const struct run_options *options = &line->options.run;
	const struct front_end front_end = {
		.personality = &native_personality,
		.check = request_check_operands,
		.announce = line->options.common.json ? announce_in_json : announce_id,
	};
	struct request request = request_from_operands(&options->job, &line->operands);

	if (options->detach.log && !options->detach.is_detached)
		return fail(err, "--log is for --detach; redirect the output with > instead");
	request.is_shell = is_shell;
	request.detach = options->detach;
	request.typed = &line->typed;
	if (pins)
		request.pins = *pins;
	return submitted_job_take(&request.submitted, &request.pins, err) < 0
		       ? -1
		       : run_job(&request, &front_end);
}

int command_run(const struct command_line *line, struct error *err)
{
	return run(line, false, NULL, err);
}

int command_shell(const struct command_line *line, struct error *err)
{
	return run(line, true, NULL, err);
}

int run_with_pins(const struct command_line *line, const struct pins *pins, struct error *err)
{
	return run(line, false, pins, err);
}

int command_jupyter(const struct command_line *line, struct error *err)
{
	return jupyter_server_run(request_from_operands(&line->options.run.job, &line->operands),
				  err);
}
