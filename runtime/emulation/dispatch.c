#include "runtime/emulation/dispatch.h"

#include <fcntl.h>

#include "runtime/base/memory.h"
#include "runtime/base/new_calls.h"
#include "runtime/emulation/capability_calls.h"
#include "runtime/emulation/creation_calls.h"
#include "runtime/emulation/id_calls.h"
#include "runtime/emulation/link_call.h"
#include "runtime/emulation/old_directory.h"
#include "runtime/emulation/open_call.h"
#include "runtime/emulation/owner_calls.h"
#include "runtime/emulation/process_calls.h"
#include "runtime/emulation/rename_call.h"
#include "runtime/emulation/truncation.h"

/* An argument is either one of the call's own, counted from 0, or a constant. */
struct argument {
	bool is_own;
	int value;
};

/* clang-format off */
#define ARG(index) { true, index }
#define CONSTANT(value) { false, value }
/* clang-format on */
#define CWD CONSTANT(AT_FDCWD)
#define NO_PATH CONSTANT(0)
#define EMPTY_PATH CONSTANT(AT_EMPTY_PATH)
#define NO_FOLLOW CONSTANT(AT_SYMLINK_NOFOLLOW)

/* A call that is a special case of a newer call lists the arguments that the newer call gets. */
static const struct emulation {
	int number;
	long (*emulate)(const struct call *call);
	bool is_special_case;
	struct argument arguments[5];
} emulations[] = {
#define SAME(name, function)                                                                       \
	{                                                                                          \
		SYS_##name, .emulate = function                                                    \
	}
#define LIKE(name, function, ...)                                                                  \
	{                                                                                          \
		SYS_##name, function, true,                                                        \
		{                                                                                  \
			__VA_ARGS__                                                                \
		}                                                                                  \
	}
	SAME(newfstatat, emulate_fstatat),
	SAME(statx, emulate_statx),
	LIKE(fstat, emulate_fstatat, ARG(0), NO_PATH, ARG(1), EMPTY_PATH),
	SAME(fchownat, emulate_fchownat),
	LIKE(fchown, emulate_fchownat, ARG(0), NO_PATH, ARG(1), ARG(2), EMPTY_PATH),
	SAME(listxattr, emulate_listxattr),
	SAME(llistxattr, emulate_listxattr),
	SAME(flistxattr, emulate_listxattr),

	SAME(openat, emulate_openat),
	{ CALL_OPENAT2, .emulate = emulate_openat2 },
	SAME(ftruncate, emulate_ftruncate),
	SAME(mkdirat, emulate_mkdirat),
	SAME(mknodat, emulate_mknodat),
	SAME(symlinkat, emulate_symlinkat),
	SAME(linkat, emulate_linkat),
	SAME(renameat2, emulate_renameat2),
	LIKE(renameat, emulate_renameat2, ARG(0), ARG(1), ARG(2), ARG(3)),

	SAME(getuid, emulate_getid),
	SAME(getgid, emulate_getid),
	SAME(geteuid, emulate_geteid),
	SAME(getegid, emulate_geteid),
	SAME(getresuid, emulate_getresid),
	SAME(getresgid, emulate_getresid),
	SAME(getgroups, emulate_getgroups),
	SAME(setuid, emulate_setid),
	SAME(setgid, emulate_setid),
	SAME(setreuid, emulate_setreid),
	SAME(setregid, emulate_setreid),
	SAME(setresuid, emulate_setresid),
	SAME(setresgid, emulate_setresid),
	SAME(setfsuid, emulate_setfsid),
	SAME(setfsgid, emulate_setfsid),
	SAME(setgroups, emulate_setgroups),
	SAME(capget, emulate_capget),
	SAME(capset, emulate_capset),
	SAME(prctl, emulate_prctl),

	SAME(execveat, emulate_execveat),
	LIKE(execve, emulate_execveat, CWD, ARG(0)),
	SAME(getsockopt, emulate_getsockopt),
	SAME(rt_sigaction, emulate_sigaction),

#ifdef __x86_64__
	LIKE(stat, emulate_fstatat, CWD, ARG(0), ARG(1)),
	LIKE(lstat, emulate_fstatat, CWD, ARG(0), ARG(1), NO_FOLLOW),
	LIKE(chown, emulate_fchownat, CWD, ARG(0), ARG(1), ARG(2)),
	LIKE(lchown, emulate_fchownat, CWD, ARG(0), ARG(1), ARG(2), NO_FOLLOW),
	LIKE(open, emulate_openat, CWD, ARG(0), ARG(1), ARG(2)),
	LIKE(creat, emulate_openat, CWD, ARG(0), CONSTANT(O_CREAT | O_WRONLY | O_TRUNC), ARG(1)),
	LIKE(mkdir, emulate_mkdirat, CWD, ARG(0), ARG(1)),
	LIKE(mknod, emulate_mknodat, CWD, ARG(0), ARG(1), ARG(2)),
	LIKE(symlink, emulate_symlinkat, ARG(0), CWD, ARG(1)),
	LIKE(link, emulate_linkat, CWD, ARG(0), CWD, ARG(1)),
	LIKE(rename, emulate_renameat2, CWD, ARG(0), CWD, ARG(1)),
#endif
};

static long emulate(const struct emulation *emulation, const struct call *call)
{
	struct call general = *call;

	for (size_t i = 0; emulation->is_special_case && i < COUNT(emulation->arguments); i++) {
		const struct argument *argument = &emulation->arguments[i];

		general.args[i] =
			argument->is_own ? call->args[argument->value] : (uint64_t)argument->value;
	}
	return emulation->emulate(&general);
}

void dispatch(const struct call *call)
{
	long result = CALL_CONTINUE;

	if (call->emulates_root)
		old_directory_await();
	array_each (emulation, emulations)
		if (emulation->number == call->number)
			result = emulate(emulation, call);
	if (result != CALL_ANSWERED)
		call_answer(call, result);
}
