#include "runtime/host/terminal.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <termios.h>

#include "runtime/base/descriptor.h"
#include "runtime/base/file.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"

bool terminal_is_ours(void)
{
	return isatty(STDOUT_FILENO) && tcgetpgrp(STDIN_FILENO) == getpgrp();
}

static void copy_size(int master)
{
	struct winsize size;

	if (ioctl(STDIN_FILENO, TIOCGWINSZ, &size) == 0)
		ioctl(master, TIOCSWINSZ, &size);
}

/* This avoids openpty, which in older versions of glibc tries to give the terminal to group tty. */
int terminal_open_inside(int socket)
{
	auto_close int master = open("/dev/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC);
	auto_close int own = master < 0 || unlockpt(master) < 0
				     ? -1
				     : ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
	struct termios modes;

	if (own < 0 || tcgetattr(STDIN_FILENO, &modes) < 0 || tcsetattr(own, TCSANOW, &modes) < 0)
		return -1;
	copy_size(master);
	if (setsid() < 0 || ioctl(own, TIOCSCTTY, 0) < 0)
		return -1;
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (isatty(fd) && dup2(own, fd) < 0)
			return -1;
	return descriptor_send(socket, master);
}

struct relay {
	int master;
	/*
	 * Input that the job has not read yet. It is buffered so that it cannot block the job's
	 * output.
	 */
	char typed[4096];
	size_t waiting;
};

static bool show_output(const struct relay *self)
{
	char text[16384];
	ssize_t size = read(self->master, text, sizeof text);

	return size > 0 && write_all(STDOUT_FILENO, text, (size_t)size) == 0;
}

static bool read_input(struct relay *self)
{
	ssize_t size = read(STDIN_FILENO, self->typed, sizeof self->typed);

	self->waiting = size > 0 ? (size_t)size : 0;
	return size > 0;
}

static void write_input(struct relay *self)
{
	ssize_t size = write(self->master, self->typed, self->waiting);

	if (size > 0)
		memmove(self->typed, self->typed + size, self->waiting -= (size_t)size);
}

static void handle_signal(const struct relay *self, int signals, pid_t child)
{
	struct signalfd_siginfo info;

	if (read(signals, &info, sizeof info) != sizeof info || info.ssi_signo == SIGCHLD)
		return;
	if (info.ssi_signo == SIGWINCH)
		copy_size(self->master);
	else
		kill(child, (int)info.ssi_signo);
}

static int run_relay(struct relay *self, int signals, pid_t child)
{
	enum { SIGNALS, INPUT, MASTER };
	bool has_input = true, has_master = true;
	int status = 0;

	while (waitpid(child, &status, WNOHANG) == 0) {
		struct pollfd events[] = {
			[SIGNALS] = { .fd = signals, .events = POLLIN },
			[INPUT] = { .fd = has_input && !self->waiting ? STDIN_FILENO : -1,
				    .events = POLLIN },
			[MASTER] = { .fd = has_master ? self->master : -1,
				     .events = POLLIN | (self->waiting ? POLLOUT : 0) },
		};

		poll(events, COUNT(events), signals < 0 ? 100 : -1);
		if (events[SIGNALS].revents)
			handle_signal(self, signals, child);
		if (events[INPUT].revents && !(has_input = read_input(self)))
			kill(child, SIGHUP);
		if (events[MASTER].revents & POLLOUT)
			write_input(self);
		if ((events[MASTER].revents & ~POLLOUT) && !show_output(self))
			has_master = errno == EAGAIN;
	}
	while (show_output(self))
		continue;
	return status;
}

int terminal_relay(int master, pid_t child)
{
	struct relay self = { .master = master };
	struct termios before, raw;
	sigset_t all;

	sigfillset(&all);
	fcntl(master, F_SETFL, O_NONBLOCK);
	tcgetattr(STDIN_FILENO, &before);
	raw = before;
	cfmakeraw(&raw);
	tcsetattr(STDIN_FILENO, TCSANOW, &raw);

	auto_close int signals = signalfd(-1, &all, SFD_CLOEXEC);
	int status = run_relay(&self, signals, child);

	tcsetattr(STDIN_FILENO, TCSADRAIN, &before);
	return status;
}

static bool wait_for_key(int seconds)
{
	return poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, 1000 * seconds) >
	       0;
}

int terminal_ask_for_key(const char *situation, const char *question, int seconds)
{
	struct termios before, unbuffered;
	char key = 0;

	if (!terminal_is_ours() || !isatty(STDERR_FILENO) || tcgetattr(STDIN_FILENO, &before) < 0)
		return 0;
	unbuffered = before;
	unbuffered.c_lflag &= ~(tcflag_t)(ICANON | ECHO | ISIG);
	unbuffered.c_cc[VMIN] = 1;
	tcsetattr(STDIN_FILENO, TCSANOW, &unbuffered);
	/* Keys that were typed ahead are meant for the user's shell, so they are left unread. */
	if (!wait_for_key(0)) {
		say("%s", situation);
		say("%s", question);
		if (wait_for_key(seconds) && read(STDIN_FILENO, &key, 1) != 1)
			key = 0;
	}
	tcsetattr(STDIN_FILENO, TCSANOW, &before);
	return key;
}
