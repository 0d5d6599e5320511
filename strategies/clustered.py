from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np
from pydantic import NonNegativeInt, PositiveInt
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist

from parkfed.strategies.base import Round, Strategy, Update, average
from parkfed.weights import Weights, flatten, parameters_of


class Clustered(Strategy):
    """Cameras whose updates point the same way are averaged with each other."""

    groups: PositiveInt = 3
    """The most groups that are formed."""
    warm_up: NonNegativeInt = 2
    """Rounds in which all are averaged, while every camera is still learning the same."""

    def aggregate(self, round: Round) -> Mapping[str, Weights]:
        if round.number <= self.warm_up:
            return super().aggregate(round)
        models: dict[str, Weights] = {}
        for group in group_by_direction(round.updates, self.groups):
            models |= dict.fromkeys((update.camera for update in group), average(group))
        return models


def group_by_direction(updates: Sequence[Update], groups: int) -> list[list[Update]]:
    """Average-linkage clustering on the angle between the cameras' offsets from their mean."""
    if len(updates) == 1:
        return [list(updates)]
    vectors = np.stack([flatten(parameters_of(update.weights)) for update in updates])
    distances = np.nan_to_num(pdist(vectors - vectors.mean(axis=0), "cosine"))
    labels = fcluster(linkage(distances.clip(0), "average"), groups, "maxclust")
    return [list(compress(updates, labels == label)) for label in np.unique(labels)]
