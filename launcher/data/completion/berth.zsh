#compdef berth
# Completion for zsh. berth itself says what can follow, from the tables that --help prints.

local line status_=1
local -a described
for line in "${(@f)$("$words[1]" --complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)}"; do
	if [[ $line == :files ]]; then
		_files && status_=0
	elif [[ -n $line ]]; then
		described+=("${${line%%$'\t'*}//:/\\:}:${line#*$'\t'}")
	fi
done
_describe berth described && status_=0
return status_
