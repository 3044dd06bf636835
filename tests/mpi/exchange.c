/*
 * mpi-exchange BYTES ROUNDS: ranks 0 and 1 pass a message to and fro, and check it. Rank 0 prints
 * the number of ranks, and the median of the microseconds that one way took.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCHES = 21 };

static int by_value(const void *left, const void *right)
{
	return (*(const double *)left > *(const double *)right) -
	       (*(const double *)left < *(const double *)right);
}

static double time_batch(int rank, char *message, int size, int rounds)
{
	double start = MPI_Wtime();

	for (int turn = 0; turn < 2 * rounds; turn++) {
		if (turn % 2 == rank) {
			message[size - 1] = (char)turn;
			MPI_Send(message, size, MPI_CHAR, !rank, 0, MPI_COMM_WORLD);
		} else {
			MPI_Recv(message, size, MPI_CHAR, !rank, 0, MPI_COMM_WORLD,
				 MPI_STATUS_IGNORE);
			if (message[size - 1] != (char)turn)
				MPI_Abort(MPI_COMM_WORLD, 1);
		}
	}
	return (MPI_Wtime() - start) * 1e6 / (2 * rounds);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;

	int size = (int)strtol(argv[1], NULL, 10), rounds = (int)strtol(argv[2], NULL, 10), rank,
	    ranks;
	char *message = malloc((size_t)size);
	double times[BATCHES] = { 0 };

	/* The buffer is written to, or all its pages would be the shared zero page. */
	for (int i = 0; i < size; i++)
		message[i] = (char)i;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	for (int batch = 0; rank < 2 && batch < BATCHES; batch++)
		times[batch] = time_batch(rank, message, size, rounds);
	qsort(times, BATCHES, sizeof *times, by_value);
	if (rank == 0)
		printf("%d %.4f\n", ranks, times[BATCHES / 2]);
	free(message);
	return MPI_Finalize();
}
