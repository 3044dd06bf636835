#include "runtime/emulation/capability_calls.h"

#include <errno.h>
#include <linux/capability.h>

#include "runtime/emulation/credentials.h"

typedef struct __user_cap_data_struct capability_words[_LINUX_CAPABILITY_U32S_3];

/* Returns the size of the call's data, or 0 if the kernel should answer the call. */
static size_t data_size(const struct call *call)
{
	struct __user_cap_header_struct header;

	if (!call->args[1] || call_read(call, call->args[0], &header, sizeof header) < 0 ||
	    (header.pid && header.pid != call->thread))
		return 0;
	switch (header.version) {
	case _LINUX_CAPABILITY_VERSION_1:
		return sizeof(struct __user_cap_data_struct);
	case _LINUX_CAPABILITY_VERSION_2:
	case _LINUX_CAPABILITY_VERSION_3:
		return sizeof(capability_words);
	default:
		return 0;
	}
}

long emulate_capget(const struct call *call)
{
	const struct capabilities own = credentials_of(call->thread).capabilities;
	size_t size = data_size(call);
	capability_words data;

	for (unsigned i = 0; i < COUNT(data); i++) {
		data[i].effective = (uint32_t)(own.effective >> 32 * i);
		data[i].permitted = (uint32_t)(own.permitted >> 32 * i);
		data[i].inheritable = (uint32_t)(own.inheritable >> 32 * i);
	}
	return size ? call_write(call, call->args[1], data, size) : CALL_CONTINUE;
}

long emulate_capset(const struct call *call)
{
	struct credentials own = credentials_of(call->thread);
	struct capabilities asked = { 0 };
	size_t size = data_size(call);
	capability_words data = { 0 };

	if (!size || call_read(call, call->args[1], data, size) < 0)
		return CALL_CONTINUE;
	for (unsigned i = 0; i < COUNT(data); i++) {
		asked.effective |= (uint64_t)data[i].effective << 32 * i;
		asked.permitted |= (uint64_t)data[i].permitted << 32 * i;
		asked.inheritable |= (uint64_t)data[i].inheritable << 32 * i;
	}
	/* A daemon assumes that root has them all, so only a process that has none is refused. */
	if ((asked.effective & ~asked.permitted) ||
	    (asked.permitted && !own.capabilities.permitted))
		return -EPERM;
	own.capabilities = asked;
	return credentials_store(call->thread, &own);
}

long emulate_prctl(const struct call *call)
{
	struct credentials own = credentials_of(call->thread);

	if (call->args[1] <= 1) {
		own.keeps_capabilities = call->args[1];
		credentials_store(call->thread, &own);
	}
	return CALL_CONTINUE;
}
