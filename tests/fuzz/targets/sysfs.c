/* Each vendor's hook on the simulated node, with the input's attributes and variables. */
#include "hooks/amdgpu/hook.h"
#include "hooks/nec/hook.h"
#include "hooks/nvidia/hook.h"
#include "hooks/rdma/hook.h"
#include "hooks/xilinx/hook.h"
#include "tests/fuzz/harness.h"

static int ask(const struct verbs *verbs)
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
	static const struct verbs *const hooks[] = { &amdgpu_verbs, &nec_verbs, &nvidia_verbs,
						     &rdma_verbs, &xilinx_verbs };
	struct words words = input_words(input);

	input_pretend(&words);
	ask(hooks[(unsigned char)*input.data % COUNT(hooks)]);
}
