# CNRPark-EXT again, with each camera going on alone for the last third of the rounds.
extends: cnrpark
strategy: finetune
