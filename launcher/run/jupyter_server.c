#include "launcher/run/jupyter_server.h"

#include <netdb.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "launcher/planning/jupyter.h"
#include "launcher/planning/native.h"
#include "launcher/run/run.h"
#include "runtime/base/clock.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/scope.h"
#include "runtime/base/spawn.h"
#include "runtime/base/text.h"

#define CONFIG_IN_JOB "/.berth/jupyter/config.py"
#define ALL_ADDRESSES "0.0.0.0"
#define POLL_SECONDS 0.1
#define ANSWER_SECONDS 120

/* The address and the port of a socket in the state LISTEN, and then its owner. */
#define LISTENER_FORMAT "%*s %*[0-9A-F]:%x %*s 0A %*s %*s %*s %u"

/* Returns the host that the job was submitted from, or NULL outside Slurm and PBS. */
static const char *login_host(void)
{
	return getenv_filled("SLURM_JOB_ID") ? getenv_filled("SLURM_SUBMIT_HOST")
	       : getenv_filled("PBS_JOBID")  ? getenv_filled("PBS_O_HOST")
					     : NULL;
}

/* Chooses a port if it is 0. Another server on a given one would be taken for Jupyter. */
static int find_free_port(unsigned *port, struct error *err)
{
	auto_close int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons((uint16_t)*port) };

	if (probe < 0 ||
	    setsockopt(probe, SOL_SOCKET, SO_REUSEADDR, &(int){ *port != 0 }, sizeof(int)) < 0 ||
	    bind(probe, (struct sockaddr *)&address, sizeof address) < 0 ||
	    getsockname(probe, (struct sockaddr *)&address, &(socklen_t){ sizeof address }) < 0) {
		error_set_errno(err, "take %s for Jupyter",
				*port ? format("port %u", *port) : "a port");
		return *port ? fail_advice(err, "leave out --port, and berth finds a free one")
			     : -1;
	}
	*port = ntohs(address.sin_port);
	return 0;
}

/* The owner counts, as the token must not be sent to another user who was quicker to the port. */
static bool user_listens(const char *table, unsigned port)
{
	auto_fclose FILE *sockets = fopen(table, "re");
	char line[512];
	unsigned its_port, owner;

	while (sockets && fgets(line, sizeof line, sockets))
		/* NOLINTNEXTLINE(cert-err34-c): the kernel's numbers fit */
		if (sscanf(line, LISTENER_FORMAT, &its_port, &owner) == 2 && its_port == port &&
		    owner == geteuid())
			return true;
	return false;
}

/* Returns the HTTP status that a request without the token gets, or 0. */
static int ask_without_token(const struct jupyter *jupyter)
{
	static const char request[] = "GET /api/kernels HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n";
	const struct timeval patience = { .tv_sec = ANSWER_SECONDS };
	struct addrinfo *found;
	char answer[sizeof "HTTP/1.1 200"] = "";

	if (getaddrinfo(jupyter->address, format("%u", jupyter->port),
			&(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found) != 0)
		return 0;
	for (const struct addrinfo *next = found; next && !*answer; next = next->ai_next) {
		auto_close int server = socket(next->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

		if (setsockopt(server, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0 &&
		    connect(server, next->ai_addr, next->ai_addrlen) == 0 &&
		    send(server, request, strlen(request), MSG_NOSIGNAL) > 0)
			recv(server, answer, sizeof answer - 1, MSG_WAITALL);
	}
	freeaddrinfo(found);
	return (int)text_number_after(answer, " ");
}

static void announce(const struct jupyter *jupyter)
{
	const char *login = login_host(), *user = getenv_filled("USER");
	const char *prefix = user ? format("%s@", user) : "";
	bool is_local = text_matches(jupyter->address, "127.* localhost");
	char node[256] = "";
	struct words tunnel = { 0 };

	gethostname(node, sizeof node - 1);
	words_add(&tunnel, "ssh", "-N", "-L",
		  format("%u:%s:%u", jupyter->port,
			 equal(jupyter->address, ALL_ADDRESSES) ? node : jupyter->address,
			 jupyter->port));
	if (login && is_local)
		words_add(&tunnel, "-J", format("%s%s", prefix, login));
	list_add(&tunnel, format("%s%s", prefix, login && !is_local ? login : node));

	const struct words tunnels = words_of(text_shell_line(&tunnel));

	jupyter_announce(node, &tunnels, jupyter->port, jupyter->token);
}

/* This runs in a process of its own, because only a berth without threads can start a job. */
static _Noreturn void watch(const struct jupyter *jupyter, pid_t berth, bool prints_token,
			    bool *is_open)
{
	die_with_parent(berth);
	prctl(PR_SET_NAME, "jupyter-watch");
	while (!user_listens("/proc/net/tcp", jupyter->port) &&
	       !user_listens("/proc/net/tcp6", jupyter->port))
		clock_sleep(POLL_SECONDS);
	*is_open = ask_without_token(jupyter) == 200;
	if (*is_open)
		kill(berth, SIGTERM);
	else if (prints_token)
		announce(jupyter);
	_exit(0);
}

static int complete_request(const struct jupyter *jupyter, struct request *request,
			    struct error *err)
{
	const struct words options = jupyter_options(jupyter, CONFIG_IN_JOB);
	struct words variables = words_of("JUPYTER_RUNTIME_DIR=/tmp/berth-jupyter");
	auto_close int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	/* Jupyter would ask a terminal whether Ctrl-C was meant. */
	if (dup2(nothing, STDIN_FILENO) < 0)
		return fail_errno(err, "open /dev/null");
	words_append(&variables, &request->options.environment.env);
	list_add(&variables, format(JUPYTER_TOKEN_VARIABLE "=%s", jupyter->token));
	request->options.environment.env = variables;
	request->command = (struct words){ 0 };
	request->choices = jupyter_choices(&options);
	list_add(&request->policy.view.binds,
		 { MOUNT_BIND, path_installed(JUPYTER_CONFIG), CONFIG_IN_JOB,
		   origin_of(ORIGIN_FEATURE, "Jupyter's settings"), .read_only = true });
	return 0;
}

int jupyter_server_run(struct request request, struct error *err)
{
	const struct front_end front_end = { .personality = &native_personality };
	const char *given_token = getenv_filled(JUPYTER_TOKEN_VARIABLE);
	bool *is_open = mmap(NULL, sizeof *is_open, PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct jupyter jupyter;
	pid_t berth = getpid();

	if (jupyter_prepare(&request, &jupyter, err) < 0 || find_free_port(&jupyter.port, err) < 0)
		return -1;
	/* Many sites let nobody log in to a node, so the tunnel has to end on the login host. */
	if (!jupyter.address)
		jupyter.address = login_host() ? ALL_ADDRESSES : JUPYTER_LOOPBACK;
	if (given_token)
		jupyter.token = text_copy(given_token);
	unsetenv(JUPYTER_TOKEN_VARIABLE);
	if (complete_request(&jupyter, &request, err) < 0)
		return -1;
	if (request.options.dry_run)
		return run_job(&request, &front_end);

	pid_t watcher = is_open == MAP_FAILED ? -1 : fork();

	if (watcher == 0)
		watch(&jupyter, berth, !given_token, is_open);
	if (watcher < 0)
		return fail_errno(err, "start to wait for Jupyter");

	int status = run_job(&request, &front_end);

	return *is_open ? fail(err,
			       "Jupyter answered a request that had no token, so berth has ended "
			       "it; take out the option or extension that turns its login off")
			: status;
}
