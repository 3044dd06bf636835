# Completion for bash. berth itself says what can follow, from the tables that --help prints.
# shellcheck shell=bash

_berth() {
	local words line typed
	# Not COMP_WORDS, which is split at the colons of images' names.
	read -r -a words <<<"${COMP_LINE:0:COMP_POINT}"
	[[ ${COMP_LINE:COMP_POINT-1:1} != [[:space:]] ]] || words+=('')
	typed=${words[-1]}
	COMPREPLY=()
	while IFS= read -r line; do
		if [[ $line == :files ]]; then
			compopt -o filenames 2>/dev/null
			mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$typed")
		else
			COMPREPLY+=("${line%%$'\t'*}")
		fi
	done < <("$1" --complete "${words[@]:1}" 2>/dev/null)
	[[ $typed != *:* ]] || COMPREPLY=("${COMPREPLY[@]#"${typed%"$2"}"}")
}

complete -F _berth berth
