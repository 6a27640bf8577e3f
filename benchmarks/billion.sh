#!/usr/bin/env bash
# Over a billion checked decisions, in all games at all player counts. It stops at a failure.
set -euo pipefail

soak() { # game, players, games on the shipped files, games with everything else varied
  echo "$1, $2 players"
  kiddfly fuzz "$1" -o players="$2" --checked --games "$3" --seed 1 "${extra[@]}" | tail -n 1
  kiddfly fuzz "$1" -o players="$2" --checked --games "$4" --seed 2 --vary "${extra[@]}" | tail -n 1
}

extra=("$@")
soak loyal_captain_v0 2 3000000 200000
soak quedah_merchant_v0 2 600000 100000
soak madagascar_v0 2 800000 100000
soak madagascar_v0 3 700000 100000
for players in 2 3 4; do
  soak freshwater_fly_v1 "$players" 20000 10000
done
soak freshwater_fly_solo_v0 1 200000 100000
