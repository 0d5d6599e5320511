"""The only names that parkfed takes from outside Flower's public API."""

from flwr.supercore import privacy_accounting as accounting
from flwr.supercore.privacy_accounting.rdp_accountant import RdpAccountant
from flwr.supercore.run import Run
from flwr.supercore.task_identity import TaskIdentity

__all__ = ["Run", "allow_messages", "gaussian_epsilon"]


def allow_messages() -> None:
    """A Message needs its sender's identity, which only Flower's own runtimes set."""
    for field in ("run_id", "task_id", "node_id"):
        try:
            getattr(TaskIdentity, field)
        except RuntimeError:
            setattr(TaskIdentity, field, 1)


def gaussian_epsilon(noise_multiplier: float, rounds: int, delta: float) -> float:
    """For adding or removing one camera, with no credit taken for sampling the cameras."""
    config = accounting.PrivacyConfig(
        target_delta=delta,
        population_size=1,
        neighboring_relation=accounting.NeighboringRelation.ADD_OR_REMOVE_ONE,
        sampling_method=accounting.SamplingMethod.NO_AMPLIFICATION,
    )
    accountant = RdpAccountant(config)
    accountant.compose(accounting.GaussianPrivacyEvent(noise_multiplier, 1, 1), rounds)
    return accountant.get_epsilon(delta)
