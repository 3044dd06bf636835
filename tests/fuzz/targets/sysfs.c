/* Each vendor's hook on the simulated node, with the input's attributes and variables. */
#include "hooks/shared/protocol.h"
#include "tests/fuzz/harness.h"

/* The Makefile renames each hook's main. */
int amdgpu_main(void), nec_main(void), nvidia_main(void), rdma_main(void), xilinx_main(void);
__typeof__(hook_main) __wrap_hook_main;

int __wrap_hook_main(const struct verbs *verbs)
{
	json_auto_t *request = json_pack("{s[]}", "devices");
	json_auto_t *answer = json_pack("{s[] s{}}", "devices", "containerEdits");
	const json_t *device;
	struct error err;
	size_t index;

	if (verbs->list(request, answer, &err) < 0)
		return 1;
	json_array_foreach (json_object_get(answer, "devices"), index, device)
		json_array_append(json_object_get(request, "devices"),
				  json_object_get(device, "id"));
	return verbs->inject(request, answer, &err) < 0 || verbs->test(request, answer, &err) < 0;
}

void fuzz(struct bytes input)
{
	static int (*const hooks[])(void) = { amdgpu_main, nec_main, nvidia_main, rdma_main,
					      xilinx_main };
	struct words words = input_words(input);

	input_pretend(&words);
	hooks[(unsigned char)*input.data % COUNT(hooks)]();
}
