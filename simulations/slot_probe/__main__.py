"""`make probe`: rewrites the probe's file."""

from parkfed.config.recipe import OracleConfig
from parkfed.hardware import choose_device
from parkfed.orchestrator.oracle.slot_features import SlotFeatures
from parkfed.orchestrator.oracle.slot_teacher import PROBE_FILE
from parkfed.simulations.slot_probe.fitting import fit_probe

EXAMPLES = 16_000

if __name__ == "__main__":
    config = OracleConfig()
    features = SlotFeatures(str(config.slot_teacher), choose_device(config.device))
    PROBE_FILE.write_text(fit_probe(features, EXAMPLES).model_dump_json() + "\n")
