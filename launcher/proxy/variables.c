#include "launcher/proxy/variables.h"

#include <fcntl.h>

#include "launcher/planning/host_software.h"
#include "launcher/planning/jupyter.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/plan/environment.h"

static const char always_hosts[] = "HOME USER LOGNAME SHELL PWD SHLVL LD_PRELOAD LD_AUDIT "
				   "JUPYTER_RUNTIME_DIR " JUPYTER_TOKEN_VARIABLE;
static const char search_lists[] = "*PATH *_DIRS PERL5LIB PERLLIB RUBYLIB R_LIBS*";

static bool stays_hosts(const char *name)
{
	return text_matches(name, always_hosts) ||
	       (host_software_is_tools_state(name) && !equal(name, "PATH"));
}

static bool locates_files(const char *name)
{
	return equal(name, "PATH") || host_software_is_path(name);
}

/* Returns NULL for a path that only the job has. One that the job lacks is meant for the host. */
static const char *entry_on_host(const struct caller *caller, const char *entry)
{
	if (*entry != '/')
		return entry;

	const char *on_host = caller_path_on_host(caller, entry);
	auto_close int in_job = on_host ? -1 : caller_open(caller, entry, O_PATH);

	return on_host ? on_host : in_job < 0 ? entry : NULL;
}

/* What the job has added to a search list goes before the host's entries. */
static void adopt_paths(const struct caller *caller, const char *name, const char *value,
			const char *inherited)
{
	struct words entries = text_split(value, ':'), old = text_split(inherited, ':');
	struct words kept = { 0 };
	bool is_list = text_matches(name, search_lists);

	list_each (entry, &entries)
		if (**entry && !(is_list && words_contain(&old, *entry)))
			words_add(&kept, entry_on_host(caller, *entry));
	if (!kept.count)
		return;
	words_add(&kept, is_list ? getenv_filled(name) : NULL);
	setenv(name, text_join(&kept, ":"), true);
}

static bool is_from_users_option(const struct plan *plan, const char *name)
{
	const struct variable *planned = environment_find(&plan->environment, name);

	return planned && planned->precedence >= FROM_ENV_FILE;
}

static void adopt(const struct caller *caller, const char *name, const char *value,
		  const char *first, bool is_exported)
{
	bool is_users = is_from_users_option(caller->plan, name);
	bool is_unchanged = first && equal(first, value);

	if (stays_hosts(name))
		return;
	if (!locates_files(name)) {
		if (is_users || is_exported || !is_unchanged)
			setenv(name, value, true);
	} else if (is_users || !is_unchanged) {
		adopt_paths(caller, name, value, first && !is_users ? first : "");
	}
}

static struct environment indexed(const struct words *assignments)
{
	struct environment environment = { 0 };

	list_each (assignment, assignments)
		if (strchr(*assignment, '='))
			environment_put(&environment, *assignment, FROM_HOST,
					origin_of(ORIGIN_NONE));
	return environment;
}

void variables_adopt(const struct caller *caller, const struct words *at_start,
		     const struct words *exported)
{
	const struct environment first = indexed(at_start), now = indexed(&caller->variables);

	list_each (variable, &now)
		adopt(caller, variable->name, variable->value,
		      environment_get(&first, variable->name),
		      words_contain(exported, variable->name));
	/* Workflow managers unset SLURM_MEM_PER_NODE, which would mislead a new job. */
	list_each (variable, &first)
		if (!environment_find(&now, variable->name) && !stays_hosts(variable->name) &&
		    !equal(variable->name, "PATH"))
			unsetenv(variable->name);
}
