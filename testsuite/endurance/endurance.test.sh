# The campaigns of this folder, at their smallest.

export TIME_LIMIT=180

the_program_survives_each_fault_under() { "$ROOT/testsuite/endurance/faults" "$1" 2; }
for_each the_program_survives_each_fault_under trace place

a_short_soak_stays_flat_under() { "$ROOT/testsuite/endurance/soak" "$1" 2; }
for_each a_short_soak_stays_flat_under trace place
