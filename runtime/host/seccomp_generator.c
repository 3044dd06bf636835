/*
 * seccomp-generator ARCHITECTURE prints the C source that defines seccomp_filters.h.
 *
 * The filters never vary, so libseccomp compiles them during the build, which saves 0.6 ms in
 * every start. This program runs on the build machine and is no part of berth. It refers to system
 * calls by name, because the target's numbers may differ from the build machine's.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "runtime/base/memory.h"

/* The filter must cover the 32-bit ABI too, or it kills a 32-bit program at its first call. */
static const struct target {
	const char *name;
	uint32_t abi, compat_abi;
	unsigned directory_flag; /* O_DIRECTORY; the other flags of open that we use do not vary */
} targets[] = {
	{ "x86_64", SCMP_ARCH_X86_64, SCMP_ARCH_X86, 0200000 },
	{ "aarch64", SCMP_ARCH_AARCH64, SCMP_ARCH_ARM, 040000 },
};

static const struct target *target;

/* This is a deny list, because MPI, debuggers, profilers and GPU runtimes use nearly all else. */
static const char *const denied_calls[] = {
	"init_module",	   "finit_module", "delete_module", "kexec_load",
	"kexec_file_load", "swapon",	   "swapoff",	    "reboot",
	"settimeofday",	   "stime",	   "clock_settime", "open_by_handle_at",
};

/*
 * An old libseccomp does not know these denied calls, and the filter then omits them. The kernel
 * still refuses them, because they need a capability in the host's user namespace.
 */
static const char *const newer_denied_calls[] = { "clock_settime64" };

/* Without the emulator these only seem to succeed, which is enough for most packages. */
static const char *const faked_calls[] = {
	"chown",       "fchown",     "lchown",	    "fchownat",	   "chown32",	 "fchown32",
	"lchown32",    "setuid",     "setgid",	    "setreuid",	   "setregid",	 "setresuid",
	"setresgid",   "setfsuid",   "setfsgid",    "setgroups",   "setuid32",	 "setgid32",
	"setreuid32",  "setregid32", "setresuid32", "setresgid32", "setfsuid32", "setfsgid32",
	"setgroups32", "capset",
};

/* runtime/emulation/dispatch.c has a function for each of these, and for each condition below. */
static const char *const emulated_calls[] = {
	"stat",	    "lstat",	"fstat",     "newfstatat", "statx",	 "chown",    "lchown",
	"fchown",   "fchownat", "listxattr", "llistxattr", "flistxattr", "creat",    "mkdir",
	"mkdirat",  "mknod",	"mknodat",   "symlink",	   "symlinkat",	 "getuid",   "getgid",
	"geteuid",  "getegid",	"getresuid", "getresgid",  "getgroups",	 "setuid",   "setgid",
	"setreuid", "setregid", "setresuid", "setresgid",  "setfsuid",	 "setfsgid", "setgroups",
	"capget",   "capset",	"execve",    "execveat",
};

/* An old libseccomp lacks SCMP_ACT_NOTIFY, so another action stands in for it until printing. */
#define ACTION_EMULATE SCMP_ACT_TRACE(0)
#define RETURN_USER_NOTIF 0x7fc00000U

/* The upper half of an int's register may hold anything. */
#define INT_IS(index, value) SCMP_CMP(index, SCMP_CMP_MASKED_EQ, UINT32_MAX, value)
#define HAS_FLAG(index, flag) SCMP_CMP(index, SCMP_CMP_MASKED_EQ, flag, flag)
#define IS_GIVEN(index) SCMP_CMP(index, SCMP_CMP_NE, 0, 0)

static void check(int result, const char *action)
{
	if (result < 0)
		errx(1, "%s: %s", action, strerror(-result));
}

static void add_rule_array(scmp_filter_ctx filter, uint32_t action, const char *call,
			   const struct scmp_arg_cmp *conditions, unsigned count)
{
	int number = seccomp_syscall_resolve_name(call);

	if (number == __NR_SCMP_ERROR)
		errx(1, "libseccomp does not know %s; install a newer version", call);
	check(seccomp_rule_add_array(filter, action, number, count, conditions), call);
}

static void add_rule(scmp_filter_ctx filter, uint32_t action, const char *call)
{
	add_rule_array(filter, action, call, NULL, 0);
}

/* The rule applies if all of the conditions hold. */
#define add_rule_if(filter, action, call, ...)                                                     \
	add_rule_array(filter, action, call, (struct scmp_arg_cmp[]){ __VA_ARGS__ },               \
		       COUNT(((struct scmp_arg_cmp[]){ __VA_ARGS__ })))

static void add_rule_if_known(scmp_filter_ctx filter, uint32_t action, const char *call)
{
	if (seccomp_syscall_resolve_name(call) != __NR_SCMP_ERROR)
		add_rule(filter, action, call);
}

static void deny_calls(scmp_filter_ctx filter)
{
	array_each (call, denied_calls)
		add_rule(filter, SCMP_ACT_ERRNO(EPERM), *call);
	array_each (call, newer_denied_calls)
		add_rule_if_known(filter, SCMP_ACT_ERRNO(EPERM), *call);
}

static void fake_root(scmp_filter_ctx filter)
{
	static const mode_t device_types[] = { S_IFCHR, S_IFBLK };

	array_each (call, faked_calls)
		add_rule(filter, SCMP_ACT_ERRNO(0), *call);
	array_each (type, device_types) {
		add_rule_if(filter, SCMP_ACT_ERRNO(0), "mknod",
			    SCMP_A1(SCMP_CMP_MASKED_EQ, S_IFMT, *type));
		add_rule_if(filter, SCMP_ACT_ERRNO(0), "mknodat",
			    SCMP_A2(SCMP_CMP_MASKED_EQ, S_IFMT, *type));
	}
}

/* The emulator keeps a process's credentials in this limit, and PAM resets all limits. */
static void protect_credentials(scmp_filter_ctx filter)
{
	add_rule_if(filter, SCMP_ACT_ERRNO(0), "setrlimit", INT_IS(0, RLIMIT_LOCKS));
	add_rule_if(filter, SCMP_ACT_ERRNO(0), "prlimit64", INT_IS(1, RLIMIT_LOCKS), IS_GIVEN(2));
}

/* These need CAP_SETPCAP, which root only seems to have. */
static void fake_capability_settings(scmp_filter_ctx filter)
{
	add_rule_if(filter, SCMP_ACT_ERRNO(0), "prctl", INT_IS(0, PR_CAPBSET_DROP));
	add_rule_if(filter, SCMP_ACT_ERRNO(0), "prctl", INT_IS(0, PR_SET_SECUREBITS));
	add_rule_if(filter, SCMP_ACT_ERRNO(0), "prctl", INT_IS(0, PR_CAP_AMBIENT),
		    INT_IS(1, PR_CAP_AMBIENT_RAISE));
}

static void emulate_opens_with(scmp_filter_ctx filter, unsigned flag)
{
	add_rule_if(filter, ACTION_EMULATE, "open", HAS_FLAG(1, flag));
	add_rule_if(filter, ACTION_EMULATE, "openat", HAS_FLAG(2, flag));
}

/* SIGCHLD would interrupt a call that waits for the emulator, so its handler gets SA_RESTART. */
static void emulate_renames_and_links(scmp_filter_ctx filter)
{
	add_rule(filter, ACTION_EMULATE, "link");
	add_rule(filter, ACTION_EMULATE, "linkat");
	add_rule(filter, ACTION_EMULATE, "rename");
	add_rule(filter, ACTION_EMULATE, "renameat");
	add_rule(filter, ACTION_EMULATE, "renameat2");
	add_rule_if(filter, ACTION_EMULATE, "rt_sigaction", INT_IS(0, SIGCHLD), IS_GIVEN(1));
}

static void emulate_root(scmp_filter_ctx filter)
{
	array_each (call, emulated_calls)
		add_rule(filter, ACTION_EMULATE, *call);
	emulate_opens_with(filter, O_CREAT);
	emulate_opens_with(filter, O_TRUNC);
	/* O_TMPFILE includes this flag. */
	emulate_opens_with(filter, target->directory_flag);
	add_rule_if_known(filter, ACTION_EMULATE, "openat2");
	add_rule_if(filter, ACTION_EMULATE, "ftruncate", SCMP_A1(SCMP_CMP_EQ, 0));
	add_rule_if(filter, ACTION_EMULATE, "prctl", INT_IS(0, PR_SET_KEEPCAPS));
	add_rule_if(filter, ACTION_EMULATE, "getsockopt", INT_IS(1, SOL_SOCKET),
		    INT_IS(2, SO_PEERCRED));
	emulate_renames_and_links(filter);
	fake_capability_settings(filter);
	protect_credentials(filter);
}

/* The emulator knows only the 64-bit calls. */
static void fake_root_beside_emulator(scmp_filter_ctx filter)
{
	fake_root(filter);
	protect_credentials(filter);
}

/* The function that adds rules to the denied calls may be NULL. */
static scmp_filter_ctx filter_for_abi(uint32_t abi, void (*add_rules)(scmp_filter_ctx))
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	if (!filter)
		errx(1, "libseccomp cannot create a filter");
	check(seccomp_arch_remove(filter, SCMP_ARCH_NATIVE), "remove the build machine's ABI");
	check(seccomp_arch_add(filter, abi), "add an ABI");
	deny_calls(filter);
	if (add_rules)
		add_rules(filter);
	return filter;
}

static uint32_t operand_of(const struct sock_filter *instruction)
{
	return instruction->code == (BPF_RET | BPF_K) && instruction->k == ACTION_EMULATE
		       ? RETURN_USER_NOTIF
		       : instruction->k;
}

static void print_filter(scmp_filter_ctx filter, const char *name)
{
	FILE *compiled = tmpfile();
	struct sock_filter instruction;
	unsigned count = 0;

	if (!compiled)
		err(1, "create a temporary file");
	check(seccomp_export_bpf(filter, fileno(compiled)), "compile the filter");
	if (fseek(compiled, 0, SEEK_SET) < 0)
		err(1, "read the compiled filter");
	printf("\nstatic const struct sock_filter %s[] = {\n", name);
	for (; fread(&instruction, sizeof instruction, 1, compiled) == 1; count++)
		printf("\t{ 0x%02x, %u, %u, 0x%08x },\n", instruction.code, instruction.jt,
		       instruction.jf, operand_of(&instruction));
	printf("};\nconst struct sock_fprog seccomp_filter_%s = { %u, (struct sock_filter *)%s "
	       "};\n",
	       name, count, name);
	if (count == 0 || ferror(compiled))
		errx(1, "cannot read the compiled filter");
	fclose(compiled);
}

static const struct target *target_named(const char *name)
{
	array_each (known, targets)
		if (strcmp(known->name, name) == 0)
			return known;
	errx(1, "berth has no system call filter for the architecture '%s'", name);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*rules)(scmp_filter_ctx), (*compat_rules)(scmp_filter_ctx);
	} filters[] = {
		{ "plain", NULL, NULL },
		{ "root", fake_root, fake_root },
		{ "emulated", emulate_root, fake_root_beside_emulator },
		{ "overlay", emulate_renames_and_links, NULL },
	};

	target = target_named(argc == 2 ? argv[1] : "");
	puts("/* Generated by runtime/host/seccomp_generator.c. */\n"
	     "#include \"runtime/host/seccomp_filters.h\"");
	array_each (row, filters) {
		scmp_filter_ctx filter = filter_for_abi(target->abi, row->rules);

		check(seccomp_merge(filter, filter_for_abi(target->compat_abi, row->compat_rules)),
		      "add the 32-bit ABI");
		print_filter(filter, row->name);
		seccomp_release(filter);
	}
	if (fflush(stdout) != 0 || ferror(stdout))
		err(1, "write the filters");
	return 0;
}
