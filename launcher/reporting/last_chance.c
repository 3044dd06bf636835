#include "launcher/reporting/last_chance.h"

#include <poll.h>
#include <termios.h>

#include "launcher/reporting/ending.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/terminal.h"

enum { PATIENCE_SECONDS = 10 };

static bool key_comes(int seconds)
{
	return poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, 1000 * seconds) >
	       0;
}

const char *last_chance_offer(const struct planner *planner, const struct lost_files *lost)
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
		say("you are about to lose %s", ending_describe_lost(lost));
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
