"""From a stream of frames to steady counts and slot states."""
