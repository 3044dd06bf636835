/* berth login and berth logout. */
#include "launcher/image/login.h"
#include "launcher/commands/commands.h"

static int run(const char *verb, const struct command_line *line, struct error *err)
{
	return login_run(&(struct login_request){ verb, line->operands.items[0],
						  line->options.login,
						  .json = line->options.common.json },
			 err);
}

int command_login(const struct command_line *line, struct error *err)
{
	return run("login", line, err);
}

int command_logout(const struct command_line *line, struct error *err)
{
	return run("logout", line, err);
}
