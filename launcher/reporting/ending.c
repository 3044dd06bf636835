#include "launcher/reporting/ending.h"

#include <signal.h>

#include "launcher/reporting/unseen.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

enum { LOST_NAMED_MAX = 8 };

static void explain_memory(const struct planner *planner, const struct outcome *outcome)
{
	const struct limit *limit = &planner->plan.limits.memory_bytes;

	say_error("the job was killed at its memory limit of %s, from %s, when it held %s; %s",
		  human_size((uint64_t)limit->value).text, limit->origin,
		  human_size(outcome->peak_memory_bytes).text,
		  planner->request.memory_bytes ? "allow more with --memory"
						: planner->allocation.more_memory);
}

void ending_explain(const struct planner *planner, const struct outcome *outcome)
{
	const struct plan *plan = &planner->plan;
	int signal = outcome->signal;

	if (outcome->server_died)
		say_error(
			"berth-mount, which served the image %s, died under the job; run it again, "
			"with --unpack if this recurs",
			plan->root.path);
	if (outcome->ended_by == ENDED_BY_MEMORY)
		explain_memory(planner, outcome);
	else if (outcome->ended_by == ENDED_BY_TIME)
		say_error("the job reached its time limit of %s, from %s, and was sent TERM; allow "
			  "more with --time",
			  human_duration(plan->limits.seconds.value).text,
			  plan->limits.seconds.origin);
	else if (outcome->ended_by == ENDED_BY_SIGNAL && signal != SIGINT && signal != SIGPIPE)
		say("the command was killed by signal %d (%s)", signal, strsignal(signal));
	if (outcome->stragglers_killed)
		say("processes of the job were killed, as they did not end within the grace time "
		    "of %s; "
		    "allow more with --grace",
		    human_duration(plan->limits.grace_seconds.value).text);

	bool failed_by_itself = outcome->exit_status && (outcome->ended_by == ENDED_BY_EXIT ||
							 outcome->exit_status == STATUS_NOT_FOUND);

	if (outcome->overlay_refused)
		(failed_by_itself ? say : say_detail)(
			"the root was read-only, as overlayfs is refused on this node or in %s",
			plan->scratch);
	if (failed_by_itself && planner->allocation.scheduler && planner->device_offer)
		say("%s", planner->device_offer);
	if (failed_by_itself)
		unseen_suggest_binds(planner);
}

void ending_name_lost(const struct lost_files *lost, const char *kept_in)
{
	struct words named = lost->paths;

	if (!lost->count)
		return;
	named.count = named.count < LOST_NAMED_MAX ? named.count : LOST_NAMED_MAX;

	const char *files =
		format("%zu file%s (%s) that the job wrote outside its directory", lost->count,
		       lost->count == 1 ? "" : "s", human_size(lost->bytes).text);
	const char *list = format("%s%s", text_join(&named, ", "),
				  lost->count > named.count ? " and more" : "");

	if (kept_in)
		say("kept %s, in %s: %s", files, kept_in, list);
	else
		say("lost %s: %s; write to the working directory, or use --bind or --keep DIR",
		    files, list);
}
