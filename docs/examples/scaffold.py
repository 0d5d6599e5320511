"""SCAFFOLD (Karimireddy et al., 2020): control variates cancel each camera's drift."""

import torch

from parkfed.strategies import CameraRound, Round, Strategy
from parkfed.weights import parameters_of, weighted_mean


class Scaffold(Strategy):
    """Averaging, with each camera's gradients corrected towards the fleet's."""

    strength: float = 1.0
    """Turns a difference in weights into one in gradients."""

    def fit(self, camera: CameraRound):
        fleet, own = camera.extras, camera.state
        push = {name: torch.tensor(fleet[name] - own.get(name, 0)) for name in fleet}

        def correction(parameters):  # a linear term adds a constant to the gradient
            terms = ((parameters[n] * push[n].to(parameters[n])).sum() for n in push)
            return self.strength * sum(terms)

        trained = camera.train(self.student(camera), correction)
        for name, before in parameters_of(camera.received).items():
            own[name] = own.get(name, 0) - fleet.get(name, 0) + before - trained[name]
        camera.reply_extras.update(own)
        return trained

    def aggregate(self, round: Round):
        variates = [update.extras for update in round.updates]
        round.extras.update(weighted_mean(variates, [1] * len(variates)))
        return super().aggregate(round)
