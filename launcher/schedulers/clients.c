#include "launcher/schedulers/clients.h"

#include <unistd.h>

#include "runtime/base/path.h"
#include "runtime/base/text.h"

#define PBS_CLIENTS "qsub qstat qdel qalter qhold qrls qrerun pbsnodes"
/* A job may have no PATH, and under PBS it has a bare one. */
#define USUAL_DIRECTORIES "/usr/local/bin:/usr/bin:/bin"
#define PBS_DIRECTORY "/opt/pbs/bin"

/*
 * The scheduler's own commands are offered without a search, which could hang on a file server that
 * the job does not need. The optional ones are offered only if the node has the first of them,
 * because scripts look for qsub or kubectl to learn which scheduler there is.
 */
static const struct {
	const char *scheduler, *own, *optional;
} clients[] = {
	{ "slurm", "sbatch squeue scancel scontrol sacct sacctmgr sinfo sstat sprio sshare sreport",
	  PBS_CLIENTS },
	{ "pbs", PBS_CLIENTS " qsig qselect qmove qmsg qorder", NULL },
	{ "kubernetes", NULL, "kubectl" },
};

/* Only the directories that match the patterns are searched. */
static const char *search(const char *name, const char *patterns)
{
	struct words lists = { 0 };

	words_add(&lists, getenv_filled("PATH"), getenv_filled("PBS_O_PATH"), USUAL_DIRECTORIES,
		  PBS_DIRECTORY);

	struct words directories = text_split(text_join(&lists, ":"), ':');

	list_each (directory, &directories)
		if (text_matches(*directory, patterns) &&
		    access(path_join(*directory, name), X_OK) == 0)
			return path_join(*directory, name);
	return NULL;
}

struct words scheduler_clients(const char *scheduler)
{
	struct words lists = { 0 };

	array_each (row, clients) {
		if (!equal(row->scheduler, scheduler))
			continue;
		words_add(&lists, row->own);
		if (row->optional &&
		    search(text_before(row->optional, " "),
			   format("/bin /usr/bin /usr/local/bin /*%s*", scheduler)))
			list_add(&lists, row->optional);
	}
	return lists.count ? text_split(text_join(&lists, " "), ' ') : lists;
}

const char *scheduler_client_find(const char *name)
{
	return search(name, "/*");
}
