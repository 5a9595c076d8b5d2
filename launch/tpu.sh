#!/usr/bin/env bash
# Runs nc-doc-mt on a Cloud TPU VM or pod slice. Written for bash 3.2, which macOS ships.
set -euo pipefail

helper=nc-doc-mt-worker.sh # worker.sh, as it is called in each worker's home folder

usage() {
  cat <<'END'
usage: launch/tpu.sh COMMAND NAME [OPTIONS] [-- ARGUMENTS]

  create NAME --zone ZONE --type v3-32 [--spot] [--queued] [--runtime VERSION] [-- GCLOUD_FLAGS]
  setup  NAME                 install Python and this code on every worker
  run    NAME -- ARGUMENTS    set up, then start `nc-doc-mt ARGUMENTS` on every worker
  status NAME                 the state of the TPU, and of the job on each worker
  logs   NAME [--worker N]    print the leading worker's log, or N's, and follow it while it runs
  stop   NAME                 stop the job; the TPU stays, and is still billed
  resume NAME                 start the last job again; a preempted or broken NAME is made anew
  watch  NAME                 resume after every preemption, until the job ends
  delete NAME                 delete the TPU; nothing in a bucket is touched

  --zone ZONE, --project ID   needed once for each NAME, then remembered
  --internal-ip               reach the workers by their internal addresses; remembered
  --poll SECONDS              how often to ask about a queued TPU or a watched job (default 60)
  --patience POLLS            how long `watch` goes on while it cannot run the job (default 1440)
  --dry-run                   print the gcloud commands, and run none
END
}

say() { printf 'tpu.sh: %s\n' "$*" >&2; }
fail() { say "error: $1"; exit "${2:-1}"; }
misuse() { fail "$1 (see --help)" 2; }

# ---- Calling gcloud

show() {
  local word line="" quote="'\\''"
  for word; do
    [[ $word =~ ^[A-Za-z0-9_@%+=:,./-]+$ ]] || word="'${word//\'/$quote}'"
    line+="${line:+ }$word"
  done
  printf '%s\n' "$line"
}

tpus() {
  set -- gcloud compute tpus "$@" "--zone=$zone" ${project:+"--project=$project"}
  if [[ $dry_run ]]; then show "$@" >&3; else "$@"; fi
}

# Without the key in an agent, gcloud refuses to copy to a pod, or stalls on every worker's prompt
# for the passphrase. It gets by only with a key that has none, and no other key in an agent.
check_agent() {
  [[ ! $dry_run && $type != *-[148] && ! $agent_checked ]] || return 0
  agent_checked=1
  local key=$HOME/.ssh/google_compute_engine held steps="" status=0
  held=$(ssh-add -L 2>/dev/null) || status=$?
  [[ $status == 0 && -s $key.pub && $held == *"$(cut -d ' ' -f 2 "$key.pub")"* ]] && return
  [[ -e $key ]] || steps="ssh-keygen -t rsa -f $key; "
  [[ $status -le 1 ]] || steps+="eval \"\$(ssh-agent)\"; "
  local advice="to reach a pod's workers, gcloud needs its key in an ssh agent: ${steps}ssh-add $key"
  [[ $status != 0 ]] || fail "$advice"
  [[ ! -e $key ]] || ssh-keygen -y -P "" -f "$key" >/dev/null 2>&1 || fail "$advice"
  say "warning: $advice"
}

ssh_to() { tpus tpu-vm ssh "$name" "--worker=$1" ${internal_ip:+--internal-ip} "--command=$2"; }

# Calls worker.sh. The worker's shell parses the command again, so each word is quoted for it.
on_workers() {
  local workers=$1
  shift
  ssh_to "$workers" "bash $helper$(printf ' %q' "$@")"
}

# Prints one field of a resource, or MISSING. A dry run prints the answer that it assumes.
describe() {
  local resource=$1 field=$2 assumed=$3 errors status=0
  { errors=$(tpus "$resource" describe "$name" "--format=value($field)" 2>&1 >&4); } 4>&1 || status=$?
  if [[ $dry_run ]]; then
    echo "$assumed"
  elif [[ $status != 0 && $errors == *NOT_FOUND* ]]; then
    echo MISSING
  elif [[ $status != 0 ]]; then
    printf '%s\n' "$errors" >&2
    return "$status"
  fi
}

# A queued TPU has no node while it waits, nor after it is preempted.
tpu_state() {
  local state
  if [[ $queued ]]; then
    state=$(describe queued-resources state.state ACTIVE) || return
    [[ $state == ACTIVE ]] || { echo "$state"; return; }
  fi
  state=$(describe tpu-vm state "$1") || return
  [[ $queued && $state == MISSING ]] && state=TERMINATED # its request is left, and must go first
  echo "${state:-STATE_UNSPECIFIED}"
}

# Sorts the states that the API documents for a node and for a queued resource. Prints nothing for
# HIDDEN, from which no way back is documented, nor for a state that is newer than this script.
outlook() {
  case $1 in
    READY) echo ready ;;
    STOPPED) echo stopped ;;
    PREEMPTED | TERMINATED | SUSPENDED | FAILED | MISSING) echo lost ;;
    UNKNOWN) echo lost ;; # a repair has failed
    ACCEPTED | WAITING_FOR_RESOURCES | PROVISIONING) echo queued ;;
    CREATING | STARTING | RESTARTING | REIMAGING | REPAIRING | HIDING | UNHIDING) echo changing ;;
    STOPPING | SUSPENDING | DELETING | STATE_UNSPECIFIED) echo changing ;;
  esac
}

job_states() {
  ssh_to all "if [ -e $helper ]; then bash $helper status; else echo \"\$HOSTNAME: no job\"; fi"
}

is_pod() { [[ $(grep -c ': ' <<<"$1") -gt 1 ]]; } # given the job's states

# ---- What is remembered about NAME, on this machine

remember() {
  [[ $dry_run ]] && return
  mkdir -p "$memory"
  {
    local variable
    for variable in zone project internal_ip type runtime spot queued; do
      printf '%s=%q\n' "$variable" "${!variable}"
    done
    echo "create_flags=($([[ ${#create_flags[@]} == 0 ]] || printf '%q ' "${create_flags[@]}"))"
  } >"$memory/settings.new"
  mv "$memory/settings.new" "$memory/settings"
}

recall() {
  local given_zone=$zone given_project=$project given_internal_ip=$internal_ip
  [[ -e $memory/settings ]] || return 0
  eval "$(<"$memory/settings")"
  if [[ ${given_zone:-$zone} != "$zone" || ${given_project:-$project} != "$project" ]]; then
    misuse "$name is already the name of a TPU in $zone${project:+, project $project}"
  fi
  internal_ip=${given_internal_ip:-$internal_ip}
}

# ---- Steps

default_runtime() {
  case $type in
    v2-* | v3-* | v4-*) echo tpu-ubuntu2204-base ;;
    v5litepod-*) echo v2-alpha-tpuv5-lite ;;
    v5p-*) echo v2-alpha-tpuv5 ;;
    v6e-*) echo v2-alpha-tpuv6e ;;
    *) misuse "--type $type is not like v3-8, v4-32, v5e-16, v5p-8 or v6e-8; give --runtime too" ;;
  esac
}

request_tpu() {
  set -- "--accelerator-type=$type" ${spot:+--spot} ${create_flags[@]+"${create_flags[@]}"}
  if [[ $queued ]]; then
    tpus queued-resources create "$name" "--node-id=$name" "--runtime-version=$runtime" "$@"
  else
    tpus tpu-vm create "$name" "--version=$runtime" "$@"
  fi
}

wait_in_queue() {
  local state
  while [[ $queued ]]; do
    state=$(describe queued-resources state.state ACTIVE) || return
    [[ $state != ACTIVE ]] || return 0
    [[ $state == CREATING || $(outlook "$state") == queued ]] ||
      { say "the request for $name is $state"; return 1; }
    say "$name is $state"
    sleep "$poll"
  done
}

delete_tpu() {
  if [[ $queued ]]; then
    tpus queued-resources delete "$name" --force --quiet
  else
    tpus tpu-vm delete "$name" --quiet
  fi
}

pack_code() {
  [[ $dry_run ]] && return
  local parts=() part
  for part in setup.py pyproject.toml README.md LICENSE nc_doc_mt gin_configs examples; do
    [[ ! -e $checkout/$part ]] || parts+=("$part")
  done
  mkdir -p "$1"
  COPYFILE_DISABLE=1 tar -czf "$1/nc-doc-mt-code.tgz" --exclude=__pycache__ -C "$checkout" "${parts[@]}"
  cp "$checkout/launch/worker.sh" "$1/$helper"
}

install_code() {
  tpus tpu-vm scp "$1/nc-doc-mt-code.tgz" "$1/$helper" "$name:" --worker=all \
    ${internal_ip:+--internal-ip} && on_workers all install
}

# gcloud repeats a command whose connection broke; the id lets a worker start it only once.
start_job() { on_workers all start "$(date -u +%Y%m%dT%H%M%SZ)-$RANDOM" "${job[@]}"; }

recall_job() {
  [[ -e $memory/job/arguments ]] || misuse "no job has been run on $name from this machine"
  local word
  job=()
  while IFS= read -r -d '' word; do job+=("$word"); done <"$memory/job/arguments"
}

# Every step is checked by hand: `watch` calls this as a condition, where `set -e` is off.
revive() {
  local state=$1
  case $(outlook "$state") in
    ready) ssh_to all "[ ! -e $helper ] || bash $helper stop" || return ;;
    stopped) tpus tpu-vm start "$name" || return ;;
    lost)
      [[ $type ]] || fail "$name is $state, and was not made by \`create\`: make it again yourself"
      say "$name is $state; making it anew"
      [[ $state == MISSING ]] || delete_tpu || return
      request_tpu && wait_in_queue || return
      ;;
    queued | changing) fail "$name is $state; \`watch $name\` waits for it" ;;
    *) fail "$name is $state, and cannot be used; delete it, and create it again" ;;
  esac
  install_code "$memory/job" && start_job
}

# Sums up the workers' states as: interrupted, failed, running, skipped or finished.
verdict() {
  case $1 in
    *": stopped"*) echo failed ;;
    *": no job"* | *": lost"* | *": interrupted"*) echo interrupted ;;
    *": failed"*) echo failed ;;
    *": running"*) echo running ;;
    *": finished, with skipped"*) echo skipped ;;
    *": finished"*) echo finished ;;
  esac
}

# ---- Commands

do_create() {
  [[ $type ]] || misuse "create needs --type, such as v3-8"
  [[ ! -e $memory/settings ]] || misuse "$name has been created before: resume it or delete it"
  type=${type/#v5e-/v5litepod-}
  [[ $runtime ]] || runtime=$(default_runtime)
  create_flags=(${arguments[@]+"${arguments[@]}"})
  request_tpu
  remember
  wait_in_queue
}

do_setup() {
  check_agent
  pack_code "$memory/next"
  install_code "$memory/next"
  remember
}

do_run() {
  [[ ${#arguments[@]} != 0 ]] || misuse "run needs a command, as in: run $name -- train --gin_file FILE"
  job=("${arguments[@]}")
  local states
  check_agent
  states=$(job_states)
  [[ $states != *": running"* ]] || fail "a job is running on $name; stop it first"
  if is_pod "$states"; then
    [[ ${job[0]} =~ ^(train|batch|experiment)$ && " ${job[*]} " != *" --merge "* ]] ||
      misuse "every worker of a pod would do all of this; only train, batch and experiment share their work"
  fi
  do_setup
  if [[ ! $dry_run ]]; then
    printf '%s\0' "${job[@]}" >"$memory/next/arguments"
    rm -rf "$memory/job"
    mv "$memory/next" "$memory/job"
  fi
  start_job
}

do_status() {
  local state
  state=$(tpu_state READY)
  [[ $dry_run ]] || echo "$name: $state"
  [[ $state == READY ]] || return 0
  check_agent
  job_states
}

# JAX numbers a pod's hosts by where their chips lie, so its first need not be gcloud's worker 0.
do_logs() {
  local states=""
  if [[ ! $worker ]]; then
    check_agent
    states=$(job_states)
  fi
  if is_pod "$states"; then on_workers all logs leading; else on_workers "${worker:-0}" logs; fi
}

do_stop() {
  check_agent
  on_workers all stop
}

do_resume() {
  local state states
  recall_job
  check_agent
  state=$(tpu_state PREEMPTED)
  if [[ $state == READY ]]; then
    states=$(job_states)
    case $(verdict "$states") in
      running) say "the job is still running"; return ;;
      finished | skipped) say "the job has finished"; return ;;
    esac
  fi
  revive "$state"
}

do_watch() {
  [[ ! $dry_run ]] || { do_resume; return; }
  local state states failures=0 idle=0 remaking=""
  recall_job
  check_agent
  while [[ -e $memory/settings ]]; do
    if ! state=$(tpu_state READY); then
      state=unreachable
      say "cannot reach $name; trying again"
    # Whoever stops or deletes a TPU does not want it back, and billed.
    elif [[ $state == STOPPED ]]; then
      fail "$name has been stopped; \`resume $name\` starts it again"
    elif [[ $state == DELETING && ! $queued || $state == MISSING && ! $spot ]] && [[ ! $remaking ]]; then
      fail "$name has been deleted"
    elif [[ $(outlook "$state") =~ queued|changing ]]; then
      say "$name is $state; waiting"
      [[ $(outlook "$state") != queued ]] || idle=0
    elif [[ $state != READY ]]; then
      failures=0 remaking=1
      if revive "$state"; then idle=0 remaking=""; else say "trying again"; fi
    elif states=$(job_states); then
      remaking=""
      case $(verdict "$states") in
        running) failures=0 idle=0 ;;
        finished) say "the job has finished"; return ;;
        skipped) say "the job has finished, and skipped documents"; return 3 ;;
        interrupted) failures=0; revive READY || say "trying again" ;;
        # A preemption ends the job a little before the TPU's state shows it.
        failed) ((++failures < 3)) || fail "the job has ended; see: logs $name"$'\n'"$states" ;;
      esac
    fi
    ((idle++ < patience)) || fail "the job has not run for $patience polls, and $name is $state"
    sleep "$poll"
  done
  fail "$name has been deleted"
}

do_delete() {
  local state
  if [[ $queued ]]; then
    state=$(describe queued-resources state.state ACTIVE)
  else
    state=$(describe tpu-vm state READY)
  fi
  [[ $state != MISSING || -e $memory/settings ]] || fail "there is no TPU named $name in $zone"
  [[ $state == MISSING ]] || delete_tpu
  [[ $dry_run ]] || rm -rf "$memory"
}

# ---- Options

command="" name="" zone="" project="" internal_ip="" type="" runtime="" spot="" queued=""
worker="" poll=60 patience=1440 dry_run="" agent_checked="" arguments=() create_flags=() job=()
while [[ $# != 0 ]]; do
  case $1 in
    -h | --help) usage; exit ;;
    --) shift; arguments=("$@"); break ;;
    --dry-run) dry_run=1 ;;
    --spot) spot=1 ;;
    --queued) queued=1 ;;
    --internal-ip) internal_ip=1 ;;
    --zone=* | --project=* | --type=* | --runtime=* | --worker=* | --poll=* | --patience=*)
      set -- "${1%%=*}" "${1#*=}" "${@:2}"
      continue
      ;;
    --zone | --project | --type | --runtime | --worker | --poll | --patience)
      [[ ${2:-} && $2 != -* ]] || misuse "$1 needs a value"
      printf -v "${1#--}" %s "$2"
      shift
      ;;
    -*) misuse "unknown option $1; a job's own options go after --" ;;
    *)
      [[ ! $name ]] || misuse "unexpected argument $1; a job's own arguments go after --"
      if [[ $command ]]; then name=$1; else command=$1; fi
      ;;
  esac
  shift
done

[[ $command ]] || { usage >&2; exit 2; }
[[ $(type -t "do_$command") == function ]] || misuse "unknown command $command"
[[ $name =~ ^[a-z]([a-z0-9-]*[a-z0-9])?$ ]] ||
  misuse "$command needs one TPU's name, of lower-case letters, digits and hyphens"
[[ $poll =~ ^[0-9]+(\.[0-9]+)?$ ]] || misuse "--poll needs a number of seconds"
[[ $patience =~ ^[1-9][0-9]*$ ]] || misuse "--patience needs a number of polls"
[[ ${#arguments[@]} == 0 || $command == create || $command == run ]] ||
  misuse "$command takes nothing after --"

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
memory=${XDG_STATE_HOME:-$HOME/.local/state}/nc-doc-mt/tpus/$name
[[ $command == create ]] || recall
[[ $zone ]] || misuse "give --zone: $name is not known on this machine"
[[ $dry_run ]] || command -v gcloud >/dev/null || fail "gcloud is not installed"
exec 3>&1 # where a dry run prints, even from inside $(...)
"do_$command"
