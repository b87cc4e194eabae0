# shellcheck shell=bash
# Completion for coretap. Commands, options and their choices come from the program's own --help,
# so they are always those of the installed build.

# Each of these answers for $word, from the caller.
_coretap_offer() {
	mapfile -t COMPREPLY < <(compgen "$@" -- "$word")
}

_coretap_offer_paths() {
	compopt -o filenames 2>/dev/null
	_coretap_offer "$1"
}

# Prints a line for each spelling of each of a command's options: the option, and its value's name.
_coretap_options() {
	"$1" "$2" --help 2>/dev/null | sed -nE \
		-e 's/^  (-.), (--[^ ]+)( [^ ]+)?.*/\1\3\n\2\3/p' \
		-e 's/^      (--[^ ]+)( [^ ]+)?.*/\1\2/p'
}

_coretap_offer_value() {
	case $1 in
	DIR) _coretap_offer_paths -d ;;
	*FILE* | PATH) _coretap_offer_paths -f ;;
	ADDRESS) _coretap_offer -W default ;;
	PID*) _coretap_offer -W "$(cd /proc && echo [0-9]*)" ;;
	*'|'*) _coretap_offer -W "${1//|/ }" ;;
	esac
}

# What follows "run ... --" or "mark ... --" is another program's command line.
_coretap_offer_workload() {
	if declare -F _command_offset >/dev/null; then
		_command_offset "$1"
	elif [ "$COMP_CWORD" = "$1" ]; then
		_coretap_offer -c
	else
		_coretap_offer_paths -f
	fi
}

_coretap() {
	local program=${COMP_WORDS[0]/#\~/$HOME} command=${COMP_WORDS[1]}
	local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
	local option value options=() i
	COMPREPLY=()

	if [ "$COMP_CWORD" = 1 ] || [[ $command == help && $COMP_CWORD == 2 ]]; then
		_coretap_offer -W "help --help --version $("$program" --help 2>/dev/null |
			sed -n -e '/not in this build/d' -e 's/^  \([a-z]*\)  .*/\1/p')"
		return
	fi
	for ((i = 2; i < COMP_CWORD; i++)); do
		if [[ $command =~ ^(run|mark)$ && ${COMP_WORDS[i]} == -- ]]; then
			_coretap_offer_workload $((i + 1))
			return
		fi
	done

	# Bash makes three words of --name=value.
	[ "$word" != = ] || word=''
	[ "$previous" != = ] || previous=${COMP_WORDS[COMP_CWORD - 2]}
	while read -r option value; do
		if [[ $option == "$previous" && $value ]]; then
			_coretap_offer_value "$value"
			return
		fi
		options+=("$option")
	done < <(_coretap_options "$program" "$command")

	if [[ $word == -* ]]; then
		_coretap_offer -W "${options[*]}"
	else
		_coretap_offer_paths -f
	fi
}

complete -F _coretap coretap
