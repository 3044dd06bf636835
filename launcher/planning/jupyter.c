#include "launcher/planning/jupyter.h"

#include <sched.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/quoting.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

enum { PORT_MAX = 65535 };

static int read_option(const char *word, struct jupyter *jupyter, struct error *err)
{
	const char *name = text_before(word, "="), *port = after(word, "--port=");

	if (text_matches(name, "--*.token --token --config"))
		return fail(err,
			    "%s: berth gives Jupyter a config with a new token, as ps would show "
			    "one on the command line; leave it out",
			    name);
	if (text_matches(word, "--ip --ip= --port --*.ip* --*.port --*.port=*"))
		return fail(err,
			    "%s: berth has to know where Jupyter listens; write --ip=ADDRESS or "
			    "--port=NUMBER",
			    word);
	if (port)
		return parse_count(port, &jupyter->port, err) < 0 || jupyter->port > PORT_MAX
			       ? fail(err, "%s: give a number from 1 to %d", word, PORT_MAX)
			       : 0;
	if (equal(name, "--ip"))
		jupyter->address = after(word, "--ip=");
	else
		list_add(&jupyter->options, word);
	return 0;
}

int jupyter_prepare(const struct request *request, struct jupyter *jupyter, struct error *err)
{
	const struct words *typed = &request->command;
	uint64_t random[3];

	*jupyter = (struct jupyter){ 0 };
	if (request->options.namespaces & CLONE_NEWNET)
		return fail(err, "nobody could reach Jupyter under --unshare net; leave that out");
	if (typed->count && *typed->items[0] != '-')
		return fail(err,
			    "%s follows the image, where only Jupyter's options can go; berth "
			    "finds Jupyter itself, so leave it out",
			    typed->items[0]);
	list_each (word, typed)
		if (read_option(*word, jupyter, err) < 0)
			return -1;
	if (getrandom(random, sizeof random, 0) != sizeof random)
		return fail_errno(err, "make a token for Jupyter");
	jupyter->token = format("%016jx%016jx%016jx", (uintmax_t)random[0], (uintmax_t)random[1],
				(uintmax_t)random[2]);
	return 0;
}

struct words jupyter_options(const struct jupyter *jupyter, const char *config)
{
	struct words options = { 0 };

	/* Without retries, Jupyter cannot move to a port other than the one that berth prints. */
	words_add(&options, format("--config=%s", config), "--no-browser", "--allow-root",
		  format("--ip=%s", jupyter->address), format("--port=%u", jupyter->port),
		  "--port-retries=0");
	words_append(&options, &jupyter->options);
	return options;
}

struct commands jupyter_choices(const struct words *options)
{
	struct words programs = text_split(JUPYTER_PROGRAMS, ' ');
	struct commands choices = { 0 };

	list_each (program, &programs) {
		struct words command = words_of(*program);

		words_append(&command, options);
		list_add(&choices, command);
	}
	return choices;
}

void jupyter_announce(const char *place, const struct words *tunnels, unsigned local_port,
		      const char *token)
{
	struct stat output;

	if (fstat(STDOUT_FILENO, &output) == 0 && S_ISREG(output.st_mode) &&
	    (output.st_mode & (S_IRWXG | S_IRWXO)) &&
	    fchmod(STDOUT_FILENO, output.st_mode & S_IRWXU) < 0) {
		say_error("Jupyter's token is not printed, as others can read the file that takes "
			  "the output; start it again with a terminal, or with a file of your own");
		return;
	}
	printf("\nJupyter runs on %s. Ctrl-C here ends it.\n", text_printable(place));
	list_each (tunnel, tunnels)
		printf("%s\n    %s\n",
		       tunnel == tunnels->items ? "On your own computer, open a tunnel with"
						: "or with",
		       text_printable(*tunnel));
	printf("Its address is\n    http://127.0.0.1:%u/?token=%s\n\n", local_port, token);
	fflush(stdout);
}
