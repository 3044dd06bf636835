#include "runtime/emulation/process_calls.h"

#include <signal.h>
#include <sys/socket.h>

#include "runtime/base/scope.h"
#include "runtime/emulation/credentials.h"
#include "runtime/emulation/ownership.h"

/* The kernel ignores the setuid bit of a script. */
static bool is_script(const struct file *program)
{
	auto_close int fd = open(file_path(program).text, O_RDONLY | O_CLOEXEC);
	char start[2];

	return read(fd, start, sizeof start) == sizeof start && start[0] == '#' && start[1] == '!';
}

static void apply_mode(const struct call *call, const struct file *program, struct credentials *own)
{
	mode_t mode = program->status.mode;

	if (!(mode & (S_ISUID | S_ISGID)) || !file_is_the_jobs(program) || is_script(program))
		return;

	struct owner owner = ownership_of(call, program);

	if (mode & S_ISUID)
		own->user.effective = owner.uid;
	if ((mode & S_ISGID) && (mode & S_IXGRP))
		own->group.effective = owner.gid;
}

/* The emulator does not learn the outcome, so it takes an exec of a program to succeed. */
long emulate_execveat(const struct call *call)
{
	auto_file struct file program = FILE_NONE;

	if (lookup(call, call->args[0], call->args[1], (int)call->args[4], &program) < 0 ||
	    !S_ISREG(program.status.mode) || !(program.status.mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
		return CALL_CONTINUE;

	struct credentials own = credentials_of(call->thread);

	apply_mode(call, &program, &own);
	credentials_apply_exec(&own);
	credentials_store(call->thread, &own);
	return CALL_CONTINUE;
}

long emulate_getsockopt(const struct call *call)
{
	auto_close int process =
		(int)syscall(CALL_PIDFD_OPEN, (pid_t)call_read_status(call, "\nTgid:", 10), 0);
	auto_close int connection = (int)syscall(CALL_PIDFD_GETFD, process, (int)call->args[0], 0);
	struct ucred peer;
	socklen_t size;

	if (call_read(call, call->args[4], &size, sizeof size) < 0 || size != sizeof peer ||
	    getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 || peer.uid != 0 ||
	    peer.pid == 0)
		return CALL_CONTINUE;

	struct owner ids = credentials_effective_ids(peer.pid);

	peer.uid = ids.uid;
	peer.gid = ids.gid;
	return call_write(call, call->args[3], &peer, sizeof peer);
}

long emulate_sigaction(const struct call *call)
{
	/* The kernel's struct sigaction starts like this on x86-64 and AArch64. */
	struct {
		void (*handler)(int);
		unsigned long flags;
	} action;

	if (call_read(call, call->args[1], &action, sizeof action) == 0 &&
	    action.handler != SIG_DFL && action.handler != SIG_IGN &&
	    !(action.flags & SA_RESTART)) {
		action.flags |= SA_RESTART;
		call_write(call, call->args[1], &action, sizeof action);
	}
	return CALL_CONTINUE;
}
