"""A car park drawn in perspective, with exact ground truth and nothing to download."""

from parkfed.simulations.datasets.rendered.car_park import RenderedCarPark

__all__ = ["RenderedCarPark"]
