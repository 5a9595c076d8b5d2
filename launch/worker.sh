#!/usr/bin/env bash
# The half of tpu.sh that runs on each worker. It keeps everything in ~/nc-doc-mt.
set -euo pipefail

script=$(realpath "${BASH_SOURCE[0]}")
root=$HOME/nc-doc-mt
mkdir -p "$root"
cd "$root"

# A job holds this lock for as long as it lives, so a reboot leaves no false sign of life.
running() { ! flock --shared --nonblock job.lock true; }

claim() {
  exec 9>job.lock
  flock --wait 1 9 || { echo "$HOSTNAME: a job is running; stop it first" >&2; exit 1; }
}

do_install() {
  claim
  rm -rf code
  mkdir code
  tar -xzf "$HOME/nc-doc-mt-code.tgz" -C code
  cmp --silent code/setup.py venv/installed && return
  # The system's Python is too old. uv fetches its own.
  export PATH=$PATH:$root/tools/bin
  command -v uv >/dev/null || python3 -m pip install --quiet --target tools uv
  rm -rf venv
  uv venv --quiet --python 3.11 venv
  uv pip install --quiet --python venv/bin/python --editable './code[tpu,train]'
  cp code/setup.py venv/installed
}

do_start() {
  local id=$1
  shift
  [[ -e job.id && $(<job.id) == "$id" ]] && return
  claim
  rm -f job.status job.stopped job.pid
  echo "$id" >job.id
  # In a session of its own, with no tie to the connection; it inherits the lock.
  setsid --fork bash "$script" supervise "$@" </dev/null >>job.log 2>&1
  until [[ -s job.pid ]]; do sleep 0.05; done
  echo "$HOSTNAME: started"
}

do_supervise() {
  local status=0
  trap : TERM # the job gets the signal too, and may take its time to save
  echo "== $(date -u +%FT%TZ) nc-doc-mt$(printf ' %q' "$@")"
  echo $$ >job.pid
  (cd code && PYTHONUNBUFFERED=1 exec "$root/venv/bin/nc-doc-mt" "$@" 9>&-) || status=$?
  echo "== $(date -u +%FT%TZ) exit status $status"
  echo "$status" >job.status
}

do_status() {
  local state
  if running; then
    state=running
  elif [[ ! -e job.id ]]; then
    state="no job"
  elif [[ -e job.stopped ]]; then
    state=stopped
  elif [[ ! -s job.status ]]; then
    state="lost, as after a reboot"
  else
    case $(<job.status) in
      0) state=finished ;;
      3) state="finished, with skipped documents" ;;
      130 | 143) state="interrupted by a signal" ;; # as before a preemption or maintenance
      *) state="failed with exit status $(<job.status)" ;;
    esac
  fi
  echo "$HOSTNAME: $state"
}

# This host's number among the last job's processes, once the job has announced it.
process_index() {
  grep --text -E '^(== [^ ]+ nc-doc-mt |nc-doc-mt: this is process )' job.log | tail -n 1 |
    sed -n 's/^nc-doc-mt: this is process \([0-9]*\) of .*/\1/p'
}

# With `leading`, only JAX's first process answers. If the hosts never met, each says why.
do_logs() {
  [[ -e job.log ]] || { echo "$HOSTNAME: no job has run" >&2; exit 1; }
  if [[ ${1:-} == leading ]]; then
    while running && [[ ! $(process_index) ]]; do sleep 0.5; done
    case $(process_index) in
      0) ;;
      "") tail -n 20 job.log | sed "s/^/$HOSTNAME: /"; return ;;
      *) return ;;
    esac
  fi
  if running; then exec tail --lines=+1 --follow --pid="$(<job.pid)" job.log; fi
  cat job.log
}

do_stop() {
  running && [[ -s job.pid && ! -e job.status ]] || return 0
  touch job.stopped
  kill -TERM -- "-$(<job.pid)"
  flock --shared --wait 300 job.lock true || kill -KILL -- "-$(<job.pid)"
  echo "$HOSTNAME: stopped"
}

"do_$1" "${@:2}"
