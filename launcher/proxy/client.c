/*
 * berth-proxy runs in a job under the name of a scheduler's command, and has the berth outside run
 * that command; see protocol.h. It uses no C library, because an image may have any or none, and
 * many hosts lack a static one to link it with.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "launcher/proxy/protocol.h"
#include "runtime/base/error.h"
#include "runtime/base/memory.h"

/* stack holds the number of arguments, then the arguments and the variables, each with a NULL. */
_Noreturn void proxy_main(long *stack);

#if defined(__x86_64__)
__asm__(".text\n.globl _start\n_start: mov %rsp, %rdi\n call proxy_main\n");

static long system_call(long number, long a, long b, long c, long d)
{
	register long fourth __asm__("r10") = d;
	register long fifth __asm__("r8") = 0;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth)
			 : "rcx", "r11", "memory");
	return number;
}
#elif defined(__aarch64__)
__asm__(".text\n.globl _start\n_start: mov x0, sp\n bl proxy_main\n");

static long system_call(long number, long a, long b, long c, long d)
{
	register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
	register long x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = 0;

	__asm__ volatile("svc 0"
			 : "+r"(x0)
			 : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4)
			 : "memory");
	return x0;
}
#else
#error "berth supports x86-64 and AArch64"
#endif

/* Takes up to four arguments, and the fifth is 0. A failure is a negative errno. */
#define call(...) call_padded(__VA_ARGS__, 0, 0, 0, 0)
#define call_padded(name, a, b, c, d, ...)                                                         \
	system_call(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d))

/* These are the kernel's forms, which differ from the C library's. */
typedef uint64_t signal_set;

struct signal_action {
	uintptr_t handler, flags, restorer;
	signal_set mask;
};

#define SIGNAL_BIT(number) ((signal_set)1 << ((number)-1))

/* A berth that is stopped, or still starts the job, does not accept a call. */
enum { ACCEPT_SECONDS = 60 };

static const int forwarded_signals[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGUSR1, SIGUSR2,
					 SIGALRM, SIGTERM, SIGTSTP, SIGCONT };

static size_t size_with_nul(const char *text)
{
	size_t size = 1;

	while (*text++)
		size++;
	return size;
}

static _Noreturn void leave(int status)
{
	for (;;)
		call(exit_group, status);
}

static _Noreturn void give_up(const char *message)
{
	call(write, 2, message, size_with_nul(message) - 1);
	leave(STATUS_FAILED);
}

static _Noreturn void lose_berth(void)
{
	give_up("berth: the berth outside the job broke off a command of the scheduler, which may "
		"have taken effect; check that before you repeat it\n");
}

static bool receive(long channel, void *data, size_t size)
{
	for (char *next = data; size > 0;) {
		long got = call(read, channel, next, size);

		if (got <= 0)
			return false;
		next += got;
		size -= (size_t)got;
	}
	return true;
}

/* fd goes along unless it is negative. A failure shows when the next order is read. */
static void send_with(long channel, const void *data, size_t size, long fd)
{
	static union {
		struct cmsghdr header;
		int numbers[CMSG_SPACE(sizeof(int)) / sizeof(int)];
	} control = { { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	static struct iovec body;
	static struct msghdr message = { .msg_iov = &body, .msg_iovlen = 1 };

	control.numbers[CMSG_LEN(0) / sizeof(int)] = (int)fd;
	message.msg_control = fd < 0 ? NULL : &control;
	message.msg_controllen = fd < 0 ? 0 : sizeof control;
	for (const char *next = data; size > 0;) {
		body = (struct iovec){ (void *)next, size };

		long sent = call(sendmsg, channel, &message, MSG_NOSIGNAL);

		if (sent <= 0)
			return;
		next += sent;
		size -= (size_t)sent;
	}
}

/* A berth that is ending does not accept the call, so nothing has been run yet. */
static long connect_to(const char *name)
{
	static struct sockaddr_un address = { AF_UNIX, PROXY_SOCKETS "/" };
	static struct proxy_order order;
	size_t size = size_with_nul(name);

	if (sizeof PROXY_SOCKETS + size > sizeof address.sun_path)
		return -1;
	for (size_t i = 0; i < size; i++)
		address.sun_path[sizeof PROXY_SOCKETS + i] = name[i];

	long channel = call(socket, AF_UNIX, SOCK_STREAM);
	struct pollfd answer = { (int)channel, POLLIN, 0 };
	struct timespec patience = { .tv_sec = ACCEPT_SECONDS };

	if (call(connect, channel, &address, sizeof address) == 0 &&
	    call(ppoll, &answer, 1, &patience) > 0 && receive(channel, &order, sizeof order))
		return channel;
	call(close, channel);
	return -1;
}

static long connect_to_berth(void)
{
	static _Alignas(struct dirent64) char entries[4096];
	long directory = call(openat, AT_FDCWD, PROXY_SOCKETS, O_RDONLY | O_DIRECTORY), size;

	while ((size = call(getdents64, directory, entries, sizeof entries)) > 0) {
		for (long at = 0; at < size;) {
			const struct dirent64 *entry = (const void *)(entries + at);
			long channel = *entry->d_name == '.' ? -1 : connect_to(entry->d_name);

			if (channel >= 0)
				return channel;
			at += entry->d_reclen;
		}
	}
	give_up("berth: no berth outside the job answers in " PROXY_SOCKETS ", so the scheduler's "
		"command was not run; it works only while the job runs\n");
}

static void send_call(long channel, long count, char **words)
{
	static char directory[PROXY_PATH_MAX];
	struct proxy_call header = { (uint32_t)call(umask, 0), (uint32_t)count, 0 };
	long end = count + 1;

	/* The directory stays empty if it has been removed. */
	call(getcwd, directory, sizeof directory);
	while (words[end])
		end++;
	header.bytes = (uint32_t)size_with_nul(directory);
	for (long i = 0; i < end; i++)
		header.bytes += words[i] ? (uint32_t)size_with_nul(words[i]) : 0;
	send_with(channel, &header, sizeof header, -1);
	send_with(channel, directory, size_with_nul(directory), -1);
	for (long i = 0; i < end; i++)
		if (words[i])
			send_with(channel, words[i], size_with_nul(words[i]), -1);
	for (int fd = 0; fd <= 2; fd++)
		send_with(channel, "", 1, fd);
}

static void open_for_berth(long channel, const struct proxy_order *order)
{
	static char path[PROXY_PATH_MAX];

	if (order->path_bytes > sizeof path || !receive(channel, path, order->path_bytes))
		lose_berth();

	long fd = call(openat, AT_FDCWD, path, order->value);

	send_with(channel, "", 1, fd);
	call(close, fd);
}

/* A signal that the caller ignores, as under nohup, is not forwarded. */
static long catch_signals(void)
{
	static struct signal_action action;
	signal_set wanted = 0;

	array_each (number, forwarded_signals)
		if (call(rt_sigaction, *number, NULL, &action, sizeof wanted) == 0 &&
		    action.handler != (uintptr_t)SIG_IGN)
			wanted |= SIGNAL_BIT(*number);

	long signals = call(signalfd4, -1, &wanted, sizeof wanted);

	if (signals >= 0)
		call(rt_sigprocmask, SIG_BLOCK, &wanted, NULL, sizeof wanted);
	return signals;
}

/* Lets the signal have its default effect, which is to stop or end this process. */
static void take_signal(int number)
{
	signal_set only = SIGNAL_BIT(number);

	call(kill, call(getpid), number);
	call(rt_sigprocmask, SIG_UNBLOCK, &only, NULL, sizeof only);
	call(rt_sigprocmask, SIG_BLOCK, &only, NULL, sizeof only);
}

/* Returns when berth has something to say. */
static void forward_signals(long channel, long signals)
{
	static struct signalfd_siginfo info;
	struct pollfd sources[] = { { (int)channel, POLLIN, 0 }, { (int)signals, POLLIN, 0 } };

	send_with(channel, "", 1, -1);
	while (call(ppoll, sources, COUNT(sources), NULL) > 0 && !sources[0].revents &&
	       receive(signals, &info, sizeof info)) {
		char number = (char)info.ssi_signo;

		send_with(channel, &number, 1, -1);
		if (number != SIGTSTP)
			continue;
		/* The kernel may not stop this process, and the command must then go on too. */
		take_signal(SIGTSTP);
		send_with(channel, &(char){ SIGCONT }, 1, -1);
	}
}

_Noreturn void proxy_main(long *stack)
{
	static struct proxy_order order;

	for (int fd = 0; fd <= 2; fd++)
		if (call(fcntl, fd, F_GETFD) == -EBADF)
			call(openat, AT_FDCWD, "/dev/null", O_RDWR);

	long channel = connect_to_berth();

	send_call(channel, stack[0], (char **)(stack + 1));
	while (receive(channel, &order, sizeof order)) {
		if (order.kind == PROXY_OPEN) {
			open_for_berth(channel, &order);
		} else if (order.kind == PROXY_STARTING) {
			forward_signals(channel, catch_signals());
		} else if (WIFSIGNALED(order.value)) {
			take_signal(WTERMSIG(order.value));
			leave(STATUS_SIGNAL + WTERMSIG(order.value));
		} else {
			leave(WEXITSTATUS(order.value));
		}
	}
	lose_berth();
}
