"""From a recipe's `data` section to its dataset."""

from collections.abc import Mapping
from dataclasses import dataclass

from parkfed.config.recipe import DataConfig
from parkfed.simulations.datasets.cnrpark import CnrPark
from parkfed.simulations.datasets.dataset import Dataset, Split, Truth
from parkfed.simulations.datasets.folders import Folders
from parkfed.simulations.datasets.names import check_camera_count, choose_cameras
from parkfed.simulations.datasets.ndispark import NdisPark
from parkfed.simulations.datasets.pklot import PkLot
from parkfed.storage.labels import Classes


@dataclass(frozen=True)
class _ChosenCameras:
    whole: Dataset
    cameras: Mapping[str, Split]

    def truth(self, camera: str) -> Truth:
        return self.whole.truth(camera)


def load_dataset(config: DataConfig, classes: Classes) -> Dataset:
    """The dataset, cut down to `config.cameras`. A fault in its layout is raised here."""
    whole = _open(config, classes)
    cameras = whole.cameras
    names = choose_cameras(cameras, config.cameras)
    return _ChosenCameras(whole, {name: cameras[name] for name in names})


def _open(config: DataConfig, classes: Classes) -> Dataset:
    match config.kind:
        case "folders":
            return Folders(config, classes)
        case "cnrpark":
            return CnrPark(config, classes)
        case "pklot":
            return PkLot(config)
        case "ndispark":
            return NdisPark(config, classes)
        case "rendered":
            from parkfed.simulations.datasets.rendered import RenderedCarPark

            check_camera_count(config.rendered.cameras, "Lower data.rendered.cameras.")
            return RenderedCarPark(config.rendered)
