#!/bin/sh
# Trains and runs each kind of net, and writes every result into the directory $1. It runs on the host and in the guest.
set -eu
output_directory=$1
mkdir "$output_directory"

# run_model MODEL TABLE
run_model() {
  name=$output_directory/$(basename "$1")
  sand run "$1" "$2" -o "$name.csv" --json >report.json
  grep -oE '"(cycles|saturations|mcps)":[0-9.]+' report.json >"$name.counters"
}

# train_model NET [FLAG...]
train_model() {
  sand train short.csv --epochs 2 -o "$output_directory/$1.sand" --net "$@" >/dev/null
  run_model "$output_directory/$1.sand" short.csv
}

head -n 101 digits.csv >short.csv
./xor >"$output_directory/xor.txt"
run_model digits.onnx digits.csv
train_model mlp --hidden 16 --boards 2
train_model rbf --hidden 12
train_model kohonen --hidden 3,3
