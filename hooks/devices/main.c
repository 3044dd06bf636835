/* The hooks that come with berth. They are one program, as each process costs a millisecond. */
#include "hooks/amdgpu/hook.h"
#include "hooks/nec/hook.h"
#include "hooks/nvidia/hook.h"
#include "hooks/rdma/hook.h"
#include "hooks/xilinx/hook.h"
#include "runtime/base/text.h"

static const struct verbs *verbs_for(const char *kind)
{
	static const struct {
		const char *kind;
		const struct verbs *verbs;
	} hooks[] = { { "amd.com/gpu", &amdgpu_verbs },
		      { "nec.com/ve", &nec_verbs },
		      { "nvidia.com/gpu", &nvidia_verbs },
		      { "rdma/hca", &rdma_verbs },
		      { "xilinx.com/fpga", &xilinx_verbs } };

	array_each (hook, hooks)
		if (kind && equal(hook->kind, kind))
			return hook->verbs;
	return NULL;
}

int main(void)
{
	return hook_main(verbs_for);
}
