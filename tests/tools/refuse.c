/* refuse CALL[,CALL...] ERRNO COMMAND...: runs a command as on a host that lacks those calls. */
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	if (argc < 4)
		return 2;

	uint32_t action = SCMP_ACT_ERRNO((uint32_t)strtoul(argv[2], NULL, 10));

	seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW);
	for (char *rest = argv[1]; rest;)
		if (seccomp_rule_add(filter, action,
				     seccomp_syscall_resolve_name(strsep(&rest, ",")), 0))
			return 2;
	if (seccomp_load(filter) == 0)
		execvp(argv[3], argv + 3);
	perror(argv[3]);
	return 2;
}
