/* Maps the options and commands of Apptainer, Docker and the schedulers to berth's. */
#pragma once

/* Returns advice for an option or a command that berth lacks, or NULL if there is none. */
const char *option_hint_for(const char *word);
/* Like option_hint_for, but prefers the meaning that the word has for a scheduler. */
const char *option_hint_for_submit(const char *word);
