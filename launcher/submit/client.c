#include "launcher/submit/client.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/spawn.h"
#include "runtime/base/text.h"

#define QUESTION_SECONDS 30

static const char *on_one_line(const char *text)
{
	return text_replace(text_trimmed(text), "\n", "; ");
}

bool reply_mentions(const struct reply *reply, const char *words)
{
	return strstr(reply->error_text, words) || strstr(reply->output, words);
}

static int run_within(double seconds, const struct words *argv, const char *input,
		      struct reply *reply, struct error *err)
{
	auto_close int errors = memfd_create("errors", MFD_CLOEXEC);
	struct bytes error_text = { "", 0 };
	struct spawned child;

	*reply = (struct reply){ .output = "", .error_text = "" };
	if (errors < 0)
		return fail_errno(err, "start %s", argv->items[0]);
	say_detail("%s", text_shell_line(argv));
	if (spawn_start((struct spawn){ argv->items, .input = input, .seconds = seconds,
					.errors = errors },
			&child, err) < 0)
		return fail_advice(
			err, "load the scheduler's module, or choose another with --scheduler");
	if (spawn_finish(&child, err) < 0)
		return fail_within(err, "%s", argv->items[0]);
	if (lseek(errors, 0, SEEK_SET) == 0)
		read_to_end(errors, MIB, &error_text);
	*reply = (struct reply){ WEXITSTATUS(child.status), text_trimmed(child.answer.data),
				 on_one_line(error_text.data) };
	return 0;
}

int client_run(const struct words *argv, const char *input, struct reply *reply, struct error *err)
{
	return run_within(0, argv, input, reply, err);
}

int client_ask(const struct words *argv, struct reply *reply, struct error *err)
{
	if (run_within(QUESTION_SECONDS, argv, NULL, reply, err) == 0)
		return 0;
	return err->number == ENOENT ? fail(err, "%s cannot be run here", argv->items[0]) : -1;
}

int client_fail(const char *what, const struct reply *reply, struct error *err)
{
	const char *words = *reply->error_text ? reply->error_text : on_one_line(reply->output);

	return *words ? fail(err, "%s: %s", what, words)
		      : fail(err, "%s, with status %d and not a word", what, reply->status);
}

int client_list(const struct words *argv, struct words *lines, struct error *err)
{
	struct reply reply;

	if (client_ask(argv, &reply, err) < 0)
		return -1;
	*lines = text_split(reply.output, '\n');
	return reply.status ? client_fail(format("%s failed", argv->items[0]), &reply, err) : 0;
}

int client_submit(const struct words *argv, const char *document, struct reply *reply,
		  struct error *err)
{
	if (client_run(argv, document, reply, err) < 0)
		return -1;
	if (reply->status || !*reply->output)
		return client_fail(format("%s refused the job", path_name(argv->items[0])), reply,
				   err);
	if (*reply->error_text)
		say("%s", reply->error_text);
	return 0;
}

int client_run_in_foreground(const struct words *argv, struct error *err)
{
	static const int awaited[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGCHLD };
	sigset_t signals, before;
	siginfo_t info;
	int status = 0;

	sigemptyset(&signals);
	array_each (number, awaited)
		sigaddset(&signals, *number);
	say_detail("%s", text_shell_line(argv));
	sigprocmask(SIG_BLOCK, &signals, &before);

	pid_t client =
		spawn_program((struct spawn){ .argv = argv->items }, STDIN_FILENO, STDOUT_FILENO);

	if (client < 0)
		error_set_errno(err, "start %s", argv->items[0]);
	/* The terminal sends Ctrl-C to the client too, but a hang-up only to a session's leader. */
	while (client > 0 && waitpid(client, &status, WNOHANG) == 0)
		if (sigwaitinfo(&signals, &info) > 0 && info.si_signo != SIGCHLD &&
		    (info.si_code != SI_KERNEL || info.si_signo == SIGHUP))
			kill(client, info.si_signo);
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (client < 0)
		return fail_advice(
			err, "load the scheduler's module, or choose another with --scheduler");
	return WIFSIGNALED(status) ? STATUS_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}

int client_add_native(struct words *options, const char *native, struct error *err)
{
	size_t length = strcspn(native, " =");

	if (*native != '-' || strpbrk(native, "\r\n"))
		return fail(err,
			    "--native %s: give one option on one line, as in --native=--exclusive "
			    "or --native '-l place=scatter'",
			    native);
	if (native[length] == ' ')
		words_add(options, text_span(native, length), text_trimmed(native + length));
	else
		list_add(options, native);
	return 0;
}
