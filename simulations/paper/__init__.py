"""The experiments of Molo et al., with our figures beside theirs."""
