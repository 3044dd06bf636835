/* Prints what becomes of system calls that jobs need, and of some that they must not have. */
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

/* With these arguments the kernel itself gives another error than EPERM, so that is a filter's. */
#define TRY(call, ...) report(#call, syscall(SYS_##call, __VA_ARGS__))

static void report(const char *name, long result)
{
	printf("%s %s\n", name, result < 0 && errno == EPERM ? "denied" : "allowed");
}

int main(void)
{
	TRY(clock_settime, -1, NULL);
	TRY(settimeofday, 1, NULL);
	TRY(swapon, NULL, -1);
	TRY(process_vm_readv, getpid(), NULL, 0, NULL, 0, 0);
	TRY(perf_event_open, NULL, 0, 0, 0, -1);
	TRY(get_mempolicy, NULL, NULL, 0, NULL, 0);
	TRY(mbind, NULL, 0, 0, NULL, 0, 0);
	TRY(keyctl, -1);
	TRY(io_uring_enter, -1, 0, 0, 0, NULL, 0);
	TRY(personality, 0xffffffff);
	TRY(unshare, CLONE_NEWUSER);
#if defined(__x86_64__)
	long pid = 20, set_clock = 264;

	/* As a 32-bit program makes them. */
	__asm__ volatile("int $0x80" : "+a"(pid) : : "memory");
	__asm__ volatile("int $0x80" : "+a"(set_clock) : "b"(-1), "c"(0) : "memory");
	printf("32-bit getpid %s\n", pid == getpid() ? "allowed" : "denied");
	printf("32-bit clock_settime %s\n", (int)set_clock == -EPERM ? "denied" : "allowed");
#endif
	return 0;
}
