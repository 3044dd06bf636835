#include "launcher/reporting/lost_files.h"

#include <poll.h>
#include <termios.h>

#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"
#include "runtime/terminal.h"

enum { PATIENCE_SECONDS = 10, NAMED_MAX = 8 };

static const char *count_lost(const struct lost_files *lost)
{
	return format("%s (%s) that the job wrote outside its directory",
		      human_count(lost->count, "file").text, human_size(lost->bytes).text);
}

static const char *list_lost(const struct lost_files *lost)
{
	struct words named = lost->paths;

	named.count = named.count < NAMED_MAX ? named.count : NAMED_MAX;
	return format("%s%s", text_join(&named, ", "),
		      lost->count > named.count ? " and more" : "");
}

static bool key_comes(int seconds)
{
	return poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, 1000 * seconds) >
	       0;
}

/* The directory to keep them in; NULL to let them go, and where nobody is there to ask. */
static const char *offer_to_keep(const struct planner *planner, const struct lost_files *lost)
{
	const char *keep = path_join(planner->workdir, format("berth-kept-%s", planner->job_id));
	struct termios before, keywise;
	char key = 0;

	if (!lost->count || verbosity == QUIET || !terminal_is_ours() || !isatty(STDERR_FILENO) ||
	    tcgetattr(STDIN_FILENO, &before) < 0)
		return NULL;
	keywise = before;
	keywise.c_lflag &= ~(tcflag_t)(ICANON | ECHO | ISIG);
	keywise.c_cc[VMIN] = 1;
	tcsetattr(STDIN_FILENO, TCSANOW, &keywise);
	/* What was typed ahead is for the user's own shell. */
	if (!key_comes(0)) {
		say("you are about to lose %s: %s", count_lost(lost), list_lost(lost));
		say("press k within %d seconds to keep them in %s, or another key to let them go",
		    PATIENCE_SECONDS, keep);
		if (key_comes(PATIENCE_SECONDS) && read(STDIN_FILENO, &key, 1) != 1)
			key = 0;
	}
	tcsetattr(STDIN_FILENO, TCSANOW, &before);
	if (key != 'k' && key != 'K')
		return NULL;
	make_directories(AT_FDCWD, keep, 0777);
	return keep;
}

void lost_files_settle(const struct planner *planner, struct scratch *scratch,
		       struct lost_files *lost, struct outcome *outcome)
{
	const char *keep = planner->request.keep;
	struct error err;
	int result = lost_files_collect(&planner->plan, scratch, keep, lost, &err);

	if (!keep && planner->request.is_shell && (keep = offer_to_keep(planner, lost)))
		result = lost_files_collect(&planner->plan, scratch, keep, lost, &err);
	if (result < 0) {
		const char *place = scratch_preserve(scratch);

		say_error("%s; the job's files are still in %s on this node: take them from there, "
			  "and remove it",
			  err.text, place ? place : scratch->path);
		if (!outcome->exit_status)
			outcome->exit_status = STATUS_FAILED;
	} else if (lost->count && keep) {
		say("kept %s, in %s: %s", count_lost(lost), keep, list_lost(lost));
	} else if (lost->count) {
		say("lost %s: %s; write to the working directory, or use --bind or --keep DIR",
		    count_lost(lost), list_lost(lost));
	}
}
