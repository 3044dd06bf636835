/* Each rank publishes a word through PMI2, and prints the next rank's word. */
#include <slurm/pmi2.h>
#include <stdio.h>

int main(void)
{
	char key[32], word[PMI2_MAX_VALLEN];
	int spawned, ranks, rank, application, length;

	if (PMI2_Init(&spawned, &ranks, &rank, &application) != PMI2_SUCCESS)
		return 1;
	snprintf(key, sizeof key, "rank%d", rank);
	if (PMI2_KVS_Put(key, key) != PMI2_SUCCESS || PMI2_KVS_Fence() != PMI2_SUCCESS)
		return 1;
	snprintf(key, sizeof key, "rank%d", (rank + 1) % ranks);
	if (PMI2_KVS_Get(NULL, PMI2_ID_NULL, key, word, sizeof word, &length) != PMI2_SUCCESS)
		return 1;
	printf("%d heard %s\n", rank, word);
	return PMI2_Finalize();
}
