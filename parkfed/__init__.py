"""Fixed cameras learn to detect vehicles with no human labels."""

from parkfed.library_switches import switch_off_unasked_calls

switch_off_unasked_calls()
