#!/bin/sh
# The tests inside the guest. /dev/sand0 has the fast engine, and /dev/sand1 the cycle engine and two chips.
set -u
failure_count=0

run_test() {
  if ("$1") >test.log 2>&1; then
    echo "ok: $1"
  else
    echo "FAILED: $1"
    cat test.log
    failure_count=$((failure_count + 1))
  fi
}

get_pci_directory() { realpath "/sys/class/misc/$1/device"; }

run_xor() { ./xor | cmp - expected-4/xor.txt; }

test_fast_engine_gives_the_hosts_bits_and_cycles() { sh workload.sh actual-4 && diff -r expected-4 actual-4; }

test_cycle_engine_gives_the_hosts_bits_and_cycles() {
  SAND_DEVICE=/dev/sand1 sh workload.sh actual-2 && diff -r expected-2 actual-2
}

test_a_bare_driver_runs() { SAND_DEVICE=/dev/sand1 ./bare_board | grep "outputs 2.75 and 0, fault 0"; }

test_threads_share_a_board() { ./threads; }

test_two_processes_take_turns_while_a_third_uses_another_board() {
  sand run digits.onnx digits.csv -o first.csv &
  first_pid=$!
  SAND_DEVICE=/dev/sand1 sand run digits.onnx digits.csv -o third.csv &
  third_pid=$!
  run_xor && wait $first_pid && wait $third_pid &&
    cmp first.csv expected-4/digits.onnx.csv && cmp third.csv expected-4/digits.onnx.csv
}

test_the_device_file_isolates_users_and_survives_faults() { ./device_file /dev/sand0 && ./device_file /dev/sand1; }

test_removal_of_an_open_device_is_an_error_and_a_rescan_restores_it() {
  ./device_file /dev/sand0 "$(get_pci_directory sand0)/remove" && echo 1 >/sys/bus/pci/rescan && run_xor
}

test_the_module_reloads_and_works_with_intx() {
  echo 0 >"$(get_pci_directory sand1)/msi_bus" &&
    rmmod sand && [ ! -e /dev/sand0 ] && insmod /lib/sand.ko && grep "APIC.*sand" /proc/interrupts &&
    ./device_file /dev/sand1 && SAND_DEVICE=/dev/sand1 ./xor | cmp - expected-2/xor.txt
}

# The host kills the server when it reads the message. A process that is in poll(2) has a command running.
test_a_server_killed_in_mid_command_is_an_error() {
  SAND_DEVICE=/dev/sand2 sand run digits.onnx digits.csv 2>error.txt &
  until grep -q poll /proc/$!/task/*/wchan; do
    kill -0 $! || return 1
    sleep 0.1
  done
  echo "Kill the third server" >/dev/console
  wait $!
  [ $? = 1 ] && grep disconnected error.txt && ! SAND_DEVICE=/dev/sand2 ./xor && rmmod sand && insmod /lib/sand.ko && run_xor
}

test_the_kernel_reports_no_bug() { ! dmesg | grep -E "BUG|WARNING|Oops|nobody cared"; }

run_test test_fast_engine_gives_the_hosts_bits_and_cycles
run_test test_cycle_engine_gives_the_hosts_bits_and_cycles
run_test test_a_bare_driver_runs
run_test test_threads_share_a_board
run_test test_two_processes_take_turns_while_a_third_uses_another_board
run_test test_the_device_file_isolates_users_and_survives_faults
run_test test_the_module_reloads_and_works_with_intx
run_test test_a_server_killed_in_mid_command_is_an_error
# After every reload of the module, because a rescan changes the order in which a reload numbers the boards.
run_test test_removal_of_an_open_device_is_an_error_and_a_rescan_restores_it
run_test test_the_kernel_reports_no_bug
[ $failure_count = 0 ]
