#include "runtime/command/env_scripts.h"

#include <signal.h>
#include <sys/wait.h>

#include "runtime/base/scope.h"
#include "runtime/base/spawn.h"
#include "runtime/base/text.h"
#include "runtime/host/privileges.h"
#include "runtime/plan/apps.h"
#include "runtime/plan/environment.h"

#define SCRIPTS "/.singularity.d/env"
#define ENVIRONMENT_MAX (16 * MIB)

/*
 * The shell ends by starting a second shell, which stops itself so that we can read its
 * /proc/PID/environ. That result is exact, and needs no program from the image except the shell.
 * The aliases imitate Apptainer's built-in shell, which knows "source" and continues if the file is
 * missing; dash does neither.
 */
static const char aliases[] =
	"[ -n \"$BASH_VERSION\" ] || alias source='command .' .='command .'\n";
static const char images_part[] =
	"for berth_script in " SCRIPTS "/*.sh; do\n"
	"  [ -f \"$berth_script\" ] && \\. \"$berth_script\"\n"
	/* Apptainer extends PATH like this after the variables that came from Docker. */
	"  case $berth_script in */10-docker.sh | */10-docker2singularity.sh)\n"
	"    for berth_dir in /usr/local/sbin /usr/local/bin /usr/sbin /usr/bin /sbin /bin; do\n"
	"      case :$PATH: in *:$berth_dir:*) ;; *) PATH=$PATH:$berth_dir ;; esac\n"
	"    done\n"
	"  esac\n"
	"done\n";
/* With -p, bash does not read the file that BASH_ENV names. */
static const char ending[] = "exec \"$0\" ${BASH_VERSION:+-p} -c 'kill -STOP $$; :'\n";

static _Noreturn void exec_shell(const char *shell, const char *script,
				 const struct environment *environment)
{
	/* As under Apptainer, the host's variables are hidden from the scripts. */
	struct environment visible = { 0 };
	auto_close int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	struct error err;

	list_each (variable, environment)
		if (variable->precedence == FROM_IMAGE || variable->precedence == FROM_BERTH)
			environment_set(&visible, *variable);
	/* The scripts must not use standard input and output, which belong to the job. */
	if (dup2(nothing, STDIN_FILENO) >= 0 && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0 &&
	    privileges_drop(false, &err) == 0)
		execle(shell, shell, "-c", script, shell, NULL, environment_export(&visible));
	_exit(STATUS_CANNOT_RUN);
}

/* An image loses its script for apps when it becomes an OCI image. */
static const char *script_for(const struct plan *plan)
{
	bool with_images = plan->root.run_env_scripts;
	bool with_app = plan->app && !(with_images && access(APPS_SCRIPT_PATH, R_OK) == 0);

	return format("%s%s%s%s\n%s", with_images || with_app ? aliases : "",
		      with_images ? images_part : "", with_app ? APPS_SCRIPT : "",
		      plan->late_script ? plan->late_script : "", ending);
}

int env_scripts_run(const struct plan *plan, struct environment *environment, struct error *err)
{
	if (!plan->root.run_env_scripts && !plan->app && !plan->late_script)
		return 0;

	const char *shell = access("/bin/bash", X_OK) == 0 ? "/bin/bash" : "/bin/sh";
	struct bytes exported;
	pid_t parent = getpid();
	int status;

	if (access(shell, X_OK) < 0)
		return fail(err, "the image's scripts in " SCRIPTS " need a shell, and it has no "
				 "/bin/sh; rebuild it with one");

	pid_t child = fork();

	if (child == 0) {
		die_with_parent(parent);
		exec_shell(shell, script_for(plan), environment);
	}
	if (child < 0 || waitpid(child, &status, WUNTRACED) < 0)
		return fail_errno(err, "run the image's scripts in " SCRIPTS);
	if (!WIFSTOPPED(status) && plan->late_script)
		return fail(err, "the shell that works out the job's variables has ended; check "
				 "the quotes and backslashes in --env, or give --no-eval");
	if (!WIFSTOPPED(status))
		return fail(err,
			    "the image's scripts in " SCRIPTS " ended the shell, with status "
			    "%d; correct its %%environment or %%appenv section",
			    WIFEXITED(status) ? WEXITSTATUS(status)
					      : STATUS_SIGNAL + WTERMSIG(status));

	int result =
		file_read(AT_FDCWD, format("/proc/%d/environ", child), ENVIRONMENT_MAX, &exported);

	if (result < 0)
		error_set_errno(err, "read what the image's scripts in " SCRIPTS " export");
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);

	const struct words strings = result == 0 ? bytes_strings(&exported) : (struct words){ 0 };

	list_each (string, &strings)
		if (!text_matches(*string, "_=* SHLVL=* OLDPWD=*"))
			environment_put(environment, *string, FROM_IMAGE, origin_of(ORIGIN_IMAGE));
	return result;
}
