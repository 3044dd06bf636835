/* Lists completion candidates for the bash and zsh completion scripts. */
#pragma once

/*
 * words follow "berth", and the last is being typed. Prints a line for each candidate, with any
 * description after a tab; and a line ":files" if a file would do too. Returns the exit status.
 */
int completion_print(char *const *words);
