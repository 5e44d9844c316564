# Completion of emurun's commands for bash. It needs no other script. The build adds the tables at the end:
#   _emurun_options[COMMAND]            its options
#   _emurun_values[COMMAND,OPTION,N]    for the Nth word after it: files, folders or none, and then fixed words
#   _emurun_operand[COMMAND]            program or file

_emurun_offer() {
  local word=$1 paths=${2%% *} choices=${2#"${2%% *}"}
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
  case $paths in
    none) ;;
    # Where no fixed word fits, the shell lists files itself, and knows best how to quote them.
    files) if ((${#COMPREPLY[@]})); then
      compopt -o filenames
      mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$word")
    else
      compopt -o default
    fi ;;
    folders) compopt -o dirnames ;;
    program) compopt -o filenames && mapfile -t COMPREPLY < <(compgen -c -- "$word") ;;
  esac
}

_emurun_complete() {
  local command=${1##*/} current=$2 words=() i
  # bash splits words at = and : too. Join those that touch.
  local line=${COMP_LINE:0:COMP_POINT}
  for ((i = 0; i <= COMP_CWORD; i++)); do
    if ((i == 0)) || [[ $line == [[:space:]]* ]]; then words+=(""); fi
    line=${line#"${line%%[![:space:]]*}"}
    words[-1]+=${line:0:${#COMP_WORDS[i]}}
    line=${line:${#COMP_WORDS[i]}}
  done

  local option='' position=0 word
  for word in "${words[@]:1:${#words[@]}-2}"; do
    if [[ -v _emurun_values["$command,$option,$position"] ]]; then
      # NAME=VALUE stands for both words of -genv.
      if [[ $word == *=* ]]; then option=''; else ((position += 1)); fi
    elif [[ $word == -- && $command == emusweep ]]; then
      command=emurun option=''
    elif [[ $word =~ ^-[[:alnum:]-]*$ ]]; then
      option=$word position=1
    elif [[ $word == -* ]]; then
      option=''
    elif [[ ${_emurun_operand[$command]} == program ]]; then
      compopt -o default # the rest belongs to the program
      return
    fi
  done

  if [[ -v _emurun_values["$command,$option,$position"] ]]; then
    _emurun_offer "$current" "${_emurun_values[$command,$option,$position]}"
  elif [[ ${words[-1]} =~ ^(--[[:alnum:]-]+)= ]]; then
    _emurun_offer "$current" "${_emurun_values[$command,${BASH_REMATCH[1]},1]-none}"
  elif [[ $current == -* ]]; then
    _emurun_offer "$current" "none ${_emurun_options[$command]}"
  elif [[ ${_emurun_operand[$command]} == program ]]; then
    _emurun_offer "$current" program
  else
    _emurun_offer "$current" files
  fi
}
