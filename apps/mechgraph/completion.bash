# shellcheck shell=bash
# `mechgraph completion` fills these tables: the options by command, and the values by command and option.
declare -gA _mechgraph_options _mechgraph_choices

# Where this offers nothing, bash completes a path.
_mechgraph() {
  local current=${COMP_WORDS[COMP_CWORD]} typed=() word
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    # `submit` has another command after --. bash makes the = of --option=value a word of its own.
    case $word in
      --) typed=() ;;
      =) ;;
      *) typed+=("$word") ;;
    esac
  done
  [[ $current != = ]] || current=

  local command='' offers='' name start="${typed[*]}${typed:+ }"
  for name in "${!_mechgraph_options[@]}"; do
    [[ $start != "$name "* || ${#name} -lt ${#command} ]] || command=$name
    if [[ $name == "$start"* ]]; then
      name=${name#"$start"}
      offers+=" ${name%% *}"
    fi
  done
  if [[ -z $command ]]; then
    [[ -n $start ]] || offers+=' --help --version'
  elif [[ $current == -* ]]; then
    offers=${_mechgraph_options[$command]}
  elif [[ ${typed[-1]} == --* ]]; then
    offers=${_mechgraph_choices[$command ${typed[-1]}]:-}
  elif [[ $start != 'study ' ]]; then # whose first operand is a folder
    offers+=" ${_mechgraph_choices[$command]:-}"
  fi
  mapfile -t COMPREPLY < <(compgen -W "$offers" -- "$current" | sort -u)
}
complete -o default -F _mechgraph mechgraph
